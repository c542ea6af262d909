//! One run of the command against a throwaway node, from the node's boot to its end.

use super::{
    Request,
    command::{Endpoint, Running},
    given::Given,
    notes::Notes,
};
use crate::{
    broker::{
        Access,
        node::Node,
        recorder::{Port, Recorder, Vhosts},
    },
    error::ErrorKind,
    progress::{say, spinner},
    report::record::Incomplete,
    text::some_of,
    unix::{self, Process},
};
use anyhow::Result;
use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::time::sleep;

/// How often it is looked whether the last process and the last connection have ended.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The proxy, and the notes that its events go to.
struct Session<'a> {
    recorder: Recorder,
    notes: Notes<'a>,
}

pub async fn run<'a>(request: &'a Request, given: &'a Given) -> Result<Notes<'a>> {
    let port = Port::open(request.port).await?;
    let endpoint = Endpoint {
        port: port.number,
        vhost: &given.vhost,
        further_variables: &request.variables,
    };
    let stop = unix::stop_signal()?;
    let (_node, vhosts) = tokio::select! {
        prepared = prepare_node(given, request.timeout) => prepared?,
        signal = stop => return Err(ErrorKind::Signal(signal).because("stopped by a signal")),
    };
    let mut session = Session {
        recorder: Recorder::start(port, vhosts.clone()),
        notes: Notes::new(given, &request.kept_headers),
    };

    let mut command = Running::start(&request.command, &endpoint)?;
    if let Some(reason) = session.take_notes_during(command.wait()).await? {
        session.notes.mark_incomplete(reason);
    }
    session
        .wait_for_the_rest(&mut command, request.timeout)
        .await;
    if vhosts.require_running().await.is_err() {
        session.notes.mark_incomplete(Incomplete::NodeLost);
    }
    Ok(session.notes)
}

/// The node is always a throwaway, whatever broker is named or up.
async fn prepare_node(given: &Given, timeout: Duration) -> Result<(Node, Arc<Vhosts>)> {
    let access = Access {
        named: None,
        series: given.series,
        timeout,
    };
    let (broker, node) = access.throwaway(&given.plugins()).await?;
    let vhosts = Vhosts::of(&broker).await?;
    for (name, topology) in &given.topologies {
        let _spinner = spinner("importing the definitions");
        vhosts.import(name, topology).await?;
    }
    Ok((node, Arc::new(vhosts)))
}

impl Session<'_> {
    async fn take_notes_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                Some(event) = self.recorder.events.recv() => self.notes.add(event),
            }
        }
    }

    /// The barrier. Once no process is left and every connection has been read to its end, nothing
    /// can be missing, even of a client that exited without closing.
    async fn wait_for_the_rest(&mut self, command: &mut Running, patience: Duration) {
        let deadline = Instant::now() + patience;
        loop {
            let processes = command.left_behind();
            let pause = async {
                tokio::select! {
                    () = sleep(POLL_INTERVAL) => None,
                    signal = command.next_signal() => Some(signal),
                }
            };
            let signal = self.take_notes_during(pause).await;
            let is_all_read = self.notes.open_connections() == 0 && self.recorder.events.is_empty();
            if processes.is_empty() && is_all_read {
                return;
            }
            if signal.is_some() || Instant::now() > deadline {
                return self.give_up_on(&command.left_behind());
            }
        }
    }

    /// A daemon, such as a build server, is meant to outlive the command, and counts only if it is
    /// connected. Any other process may still have had something to send, and is told to stop.
    fn give_up_on(&mut self, processes: &[Process]) {
        while let Ok(event) = self.recorder.events.try_recv() {
            self.notes.add(event);
        }
        let mut daemons = BTreeSet::new();
        let mut others = BTreeSet::new();
        for process in processes {
            if process.is_daemon {
                daemons.insert(process.name.clone());
            } else {
                others.insert(process.name.clone());
                unix::send_signal(process.id, unix::TERMINATE);
            }
        }
        if !daemons.is_empty() {
            let names = some_of(&Vec::from_iter(daemons));
            say(&format!(
                "note: left running as a daemon, and recorded no further: {names}"
            ));
        }
        if !others.is_empty() {
            let names = Vec::from_iter(others);
            self.notes.mark_incomplete(Incomplete::StillRunning(names));
        } else if self.notes.open_connections() > 0 {
            self.notes.mark_incomplete(Incomplete::StillConnected);
        }
    }
}

//! Runs cases on a real broker, and writes down what happens. Verdicts are the judge's.
//!
//! `gate` sorts cases into stages. Each `stage` gets a `clone` of the topology in a sandbox. There
//! `publish` sends the probes, `journey` takes the `then` steps, and the `observer` reads every
//! queue. A `drill` uses the same parts, with a fault injected.

mod clone;
pub mod drill;
pub mod gate;
mod journey;
mod observer;
pub mod publish;
mod stage;

use crate::{
    broker::{Access, Broker, sandbox::Cleanup},
    contract::Case,
    error::ErrorKind,
    evidence::Journal,
    exit::Exit,
    history::Record,
    progress::say,
    rabbitmq::Series,
    unix,
};
use anyhow::Result;
use std::time::Duration;

/// How long clean-up ignores signals. One Ctrl-C can arrive twice, through a wrapper, so only a
/// later signal gives up on a stalled broker.
const CLEANUP_GRACE: Duration = Duration::from_secs(5);

/// A case, with the index by which the records of its run refer to it.
#[derive(Clone, Copy)]
pub struct IndexedCase<'a> {
    pub index: usize,
    pub case: &'a Case,
}

/// One run that uses sandboxes.
pub struct Session<'a> {
    pub journal: &'a Journal,
    pub access: Access,
    /// An empty vhost to use in place of new ones.
    lent_vhost: Option<String>,
    cleanup: Cleanup,
}

impl<'a> Session<'a> {
    pub fn new(journal: &'a Journal, access: Access, lent_vhost: Option<String>) -> Session<'a> {
        Session {
            journal,
            access,
            lent_vhost,
            cleanup: Cleanup::default(),
        }
    }

    /// Runs `work` until it ends, fails or is signalled, and then cleans up. An error of `work` is
    /// recorded as a problem of the run, so this fails only if the evidence cannot be written.
    pub async fn run_and_clean_up(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.journal.sync()?;
        if let Err(error) = until_signalled(work).await {
            self.record_problem(&error);
        }
        let closed = self
            .journal
            .close_unresolved("the run stopped before an answer came");
        self.clean_up_unless_signalled().await;
        closed?;
        self.journal.sync()
    }

    /// Records which broker this is, and gives its series.
    pub async fn record_broker(&self, broker: &Broker) -> Result<Series> {
        let info = broker.info().await?;
        self.access.require_series(&info)?;
        let series = Series::of_version(&info.rabbitmq_version).unwrap_or(Series::DEFAULT);
        self.journal.record(Record::Broker(info));
        Ok(series)
    }

    fn record_problem(&self, error: &anyhow::Error) {
        let exit = Exit::from(ErrorKind::of(error));
        self.journal.problem(exit, format!("{error:#}"));
    }

    async fn clean_up_unless_signalled(&self) {
        let later_signal = async {
            tokio::time::sleep(CLEANUP_GRACE).await;
            until_signalled(std::future::pending::<Result<()>>()).await
        };
        let warning = "warning: clean-up was abandoned; \
                       `routeproof broker sweep` removes what is left";
        tokio::select! {
            () = self.clean_up() => {}
            _ = later_signal => say(warning),
        }
    }

    async fn clean_up(&self) {
        for failure in self.cleanup.run().await {
            say(&format!("warning: {failure}"));
            self.journal.note(failure);
        }
    }
}

/// Abandons `work` at the first SIGINT or SIGTERM. From then on neither ends the process.
pub async fn until_signalled<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let signal = unix::stop_signal()?;
    let stopped = |number| ErrorKind::Signal(number).because(format!("stopped by signal {number}"));
    tokio::select! {
        biased;
        number = signal => Err(stopped(number)),
        done = work => done,
    }
}

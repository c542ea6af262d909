//! Runs cases on a real broker, and writes down what happens. Verdicts are the judge's.
//!
//! `gate` sorts cases into stages. Each `stage` gets a `clone` of the topology in a sandbox. There
//! `publish` sends the probes, `journey` takes the `then` steps, and the `observer` reads every
//! queue. For cases that cross `links`, a clone has several vhosts. A `drill` uses the same parts,
//! with a fault injected.

mod clone;
pub mod drill;
pub mod gate;
mod journey;
mod links;
mod observer;
mod policies;
pub mod publish;
mod stage;
mod zero_limit;

use crate::{
    broker::{Access, Broker, sandbox::Cleanup, users::TestUsers},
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
use std::{cell::RefCell, collections::HashSet, time::Duration};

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
    users: TestUsers,
    /// The warnings so far. Each stage would give the same ones again.
    warnings: RefCell<HashSet<String>>,
}

impl<'a> Session<'a> {
    pub fn new(journal: &'a Journal, access: Access, lent_vhost: Option<String>) -> Session<'a> {
        Session {
            journal,
            access,
            lent_vhost,
            cleanup: Cleanup::default(),
            users: TestUsers::default(),
            warnings: RefCell::default(),
        }
    }

    /// Runs `work` until it ends, fails or is signalled, and then cleans up. An error of `work` is
    /// recorded as a problem of the run, so this fails only if the evidence cannot be written.
    ///
    /// Afterwards a signal ends the process, so this must be the command's last use of a broker.
    pub async fn run_and_clean_up(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.journal.sync()?;
        let mut grace = Duration::ZERO;
        if let Err(error) = until_signalled(work).await {
            if matches!(ErrorKind::of(&error), ErrorKind::Signal(_)) {
                grace = CLEANUP_GRACE;
            }
            self.record_problem(&error);
        }
        let closed = self
            .journal
            .close_unresolved("the run stopped before an answer came");
        self.clean_up_unless_signalled().await;
        closed?;
        self.journal.sync()?;
        self.exit_on_signal_after(grace);
        Ok(())
    }

    /// Judging and reporting never wait, so they cannot be abandoned as `work` is. A task on the
    /// runtime's other thread ends the process in their place.
    fn exit_on_signal_after(&self, grace: Duration) {
        let folder = self.journal.folder().display().to_string();
        tokio::spawn(async move {
            tokio::time::sleep(grace).await;
            if let Ok(signal) = unix::stop_signal() {
                let number = signal.await;
                say(&format!(
                    "stopped by signal {number}; {folder} may not be sealed"
                ));
                std::process::exit(Exit::Signal(number).code().into());
            }
        });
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
            self.warn(failure);
        }
        // This releases the lock on the node, so it comes after the sandboxes and their links.
        for failure in self.users.remove().await {
            self.warn(failure);
        }
    }

    /// Tells the user, and notes it in the evidence.
    fn warn(&self, warning: String) {
        if self.warnings.borrow_mut().insert(warning.clone()) {
            say(&format!("warning: {warning}"));
            self.journal.note(warning);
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

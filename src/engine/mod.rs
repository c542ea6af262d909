//! Runs plans on a real broker, and writes down what happens. Verdicts are the judge's.

pub mod drill;
pub mod gate;
mod journey;
pub mod publish;
mod replica;
mod shedding;
mod stage;
mod watch;

use crate::{
    broker::{Access, Broker, sandbox::Cleanup},
    evidence::Journal,
    exit::Exit,
    history::Record,
    progress::say,
    rabbitmq::Series,
    unix,
};
use anyhow::Result;
use std::time::Duration;

/// One run that uses sandboxes.
pub struct Session<'a> {
    pub journal: &'a Journal,
    pub access: Access,
    /// An empty vhost to use in place of new ones.
    lent: Option<String>,
    cleanup: Cleanup,
}

impl<'a> Session<'a> {
    pub fn new(journal: &'a Journal, access: Access, lent: Option<String>) -> Session<'a> {
        Session {
            journal,
            access,
            lent,
            cleanup: Cleanup::default(),
        }
    }

    /// Runs `work` until it ends, fails or is signalled, and cleans up. It fails only if the evidence cannot be written.
    pub async fn run_and_clean_up(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.journal.sync()?;
        if let Err(error) = until_signalled(work).await {
            self.journal.problem(Exit::of(&error), format!("{error:#}"));
        }
        let closed = self
            .journal
            .close_unresolved("the run stopped before an answer came");
        // One Ctrl-C can arrive twice, through a wrapper, so only a later signal gives up on a stalled broker.
        let impatience = async {
            tokio::time::sleep(Duration::from_secs(5)).await;
            until_signalled(std::future::pending::<Result<()>>()).await
        };
        tokio::select! {
            () = self.clean_up() => {}
            _ = impatience => say("warning: clean-up was abandoned; `routeproof broker sweep` removes what is left"),
        }
        closed.and_then(|_| self.journal.sync())
    }

    /// Records which broker this is, and gives its series.
    pub async fn record_broker(&self, broker: &Broker) -> Result<Series> {
        let info = broker.info().await?;
        self.access.require_series(&info)?;
        let series = Series::of_version(&info.rabbitmq_version).unwrap_or(Series::DEFAULT);
        self.journal.record(Record::Broker(info));
        Ok(series)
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
    tokio::select! {
        biased;
        number = signal => Err(crate::error::ErrorKind::Signal(number).because(format!("stopped by signal {number}"))),
        done = work => done,
    }
}

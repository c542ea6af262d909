//! Which messages go somewhere else under a new topology.
//!
//! A message can be routed differently only if it takes an edge that one side lacks (`delta`). So the search follows
//! each way from a publisher to such an edge and on to a queue (`walk`), and tries the plainest messages that take it
//! on both sides (`probe`). Every example is routed by the ordinary model before it is believed, and `group` files it
//! under its cause.

mod cause;
mod delta;
mod group;
mod notes;
mod probe;
#[cfg(test)]
mod tests;
mod walk;

use crate::{
    contract::Case,
    history::Located,
    model::{Model, search::Search},
    rabbitmq::{Fate, Outcome, Series},
    topology::Topology,
};
use std::collections::BTreeSet;

pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// Of the id of a change, in hexadecimal digits.
pub const ID_LENGTH: usize = 12;

pub struct Comparison {
    /// Losses first, and of those the silent ones.
    pub changes: Vec<Change>,
    /// What could not be compared. While there is any, the absence of changes proves nothing.
    pub left_out: Vec<String>,
    /// What would not take effect if the new topology were imported over the old, each with its side.
    pub not_imported: Vec<(usize, Located)>,
    /// Differences in limits, which do not change a route but can change how often it is taken.
    pub remarks: Vec<(usize, Located)>,
}

/// Everything that follows from one cause.
pub struct Change {
    /// The same for the same causes and effects, wherever they stand in the files.
    pub id: String,
    /// Each with its side.
    pub causes: Vec<(usize, Located)>,
    pub lost: BTreeSet<String>,
    pub gained: BTreeSet<String>,
    /// Never empty. Every queue that loses or gains is in one.
    pub examples: Vec<Example>,
}

/// One message with the same steps on both sides.
pub struct Example {
    /// What each side is predicted to do. They differ in the last hop.
    pub cases: [Case; 2],
    /// Of the last hop. A contract cannot expect [`Fate::Stayed`], so a case that ends in it cannot pass as written.
    pub fates: [Fate; 2],
}

pub fn compare(old: &Topology, new: &Topology, series: Series) -> Comparison {
    let models = [&Model::new(old, series), &Model::new(new, series)];
    let delta = delta::Delta::new(models);
    let mut left_out = notes::unpredictable(&delta);
    let mut changes = Vec::new();
    if !delta.is_empty() {
        let search = Search::new(&models);
        let mut prober = probe::Prober::new(&delta, &search);
        walk::walk(&delta, &search, &mut prober);
        left_out.extend(prober.left_out);
        changes = prober.groups.finish(&delta);
    }
    changes.sort_by_key(|change| (!change.is_silent(), !change.is_loss()));
    Comparison {
        changes,
        left_out,
        not_imported: notes::not_imported(&delta),
        remarks: notes::limits(&delta),
    }
}

impl Change {
    pub fn is_loss(&self) -> bool {
        self.examples.iter().any(Example::is_loss)
    }

    pub fn is_silent(&self) -> bool {
        self.examples.iter().any(Example::is_silent)
    }
}

impl Example {
    /// Where the message, or the copy that the last step acts on, ends up. Sorted, with a name for each copy.
    pub fn queues(&self, side: usize) -> &[String] {
        match self.cases[side].then.last() {
            Some(step) if self.fates[side] == Fate::Stayed => std::slice::from_ref(&step.queue),
            Some(step) => &step.queues,
            None => &self.cases[side].queues,
        }
    }

    /// The queues that get more copies on `side` than on the other.
    pub fn only(&self, side: usize) -> Vec<&str> {
        let others = self.queues(1 - side);
        let copies = |name| {
            others.partition_point(|other| other <= name)
                - others.partition_point(|other| other < name)
        };
        let runs = self.queues(side).chunk_by(|a, b| a == b);
        runs.filter(|run| run.len() > copies(&run[0]))
            .map(|run| run[0].as_str())
            .collect()
    }

    fn outcome_differs(&self) -> bool {
        self.cases[OLD].then.is_empty() && self.cases[OLD].outcome != self.cases[NEW].outcome
    }

    fn differs(&self) -> bool {
        self.outcome_differs() || self.queues(OLD) != self.queues(NEW)
    }

    /// A queue loses the message, or a publish that was possible has a new outcome other than delivery.
    pub fn is_loss(&self) -> bool {
        let [old, new] = &self.cases;
        let is_delivered = new.outcome == Outcome::Confirmed && !new.queues.is_empty();
        !self.only(OLD).is_empty()
            || self.outcome_differs() && old.outcome != Outcome::ChannelError && !is_delivered
    }

    /// A loss of which the publisher is not told.
    pub fn is_silent(&self) -> bool {
        self.is_loss()
            && (self.cases[NEW].outcome == Outcome::Confirmed || !self.cases[NEW].then.is_empty())
    }
}

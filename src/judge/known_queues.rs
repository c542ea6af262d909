//! The queues of the tested topology, as its history names them.

use crate::topology::{QueueGlob, QueueName};
use std::{cell::RefCell, collections::HashMap};

/// A history that names none has no match for anything, so a missing record cannot pass a case.
#[derive(Default)]
pub struct KnownQueues<'a> {
    /// By the `vhost` of the cases that name the queues so.
    by_vhost: Vec<(Option<&'a str>, SeenFromVhost<'a>)>,
}

struct SeenFromVhost<'a> {
    names: &'a [QueueName],
    /// The answers so far, since many cases share an entry.
    answers: RefCell<HashMap<QueueName, bool>>,
}

impl<'a> KnownQueues<'a> {
    pub fn add(&mut self, vhost: Option<&'a str>, names: &'a [QueueName]) {
        let answers = RefCell::default();
        self.by_vhost
            .push((vhost, SeenFromVhost { names, answers }));
    }

    /// Whether this name or glob, in a case with this `vhost`, matches some queue.
    pub fn has_match_for(&self, vhost: Option<&str>, entry: &QueueName) -> bool {
        let Some((_, seen)) = self.by_vhost.iter().find(|(name, _)| *name == vhost) else {
            return false;
        };
        let mut answers = seen.answers.borrow_mut();
        *answers.entry(entry.clone()).or_insert_with(|| {
            let glob = QueueGlob::new(entry);
            seen.names.iter().any(|name| glob.matches(name))
        })
    }
}

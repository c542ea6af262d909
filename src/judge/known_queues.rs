//! The queues of the tested topology, as its history names them.

use crate::glob::NameGlob;
use std::{cell::RefCell, collections::HashMap};

/// A history that names none has no match for anything, so a missing record cannot pass a case.
#[derive(Default)]
pub struct KnownQueues<'a> {
    names: &'a [String],
    /// The answers so far, since many cases share an entry.
    answers: RefCell<HashMap<String, bool>>,
}

impl<'a> KnownQueues<'a> {
    pub fn new(names: &'a [String]) -> KnownQueues<'a> {
        KnownQueues {
            names,
            ..KnownQueues::default()
        }
    }

    /// Whether this name or glob matches some queue.
    pub fn has_match_for(&self, entry: &str) -> bool {
        *self
            .answers
            .borrow_mut()
            .entry(entry.to_owned())
            .or_insert_with(|| {
                let glob = NameGlob::new(entry);
                self.names.iter().any(|name| glob.matches(name))
            })
    }
}

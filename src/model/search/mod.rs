//! Reasons about all messages at once.
//!
//! A [`Shape`] is the set of messages that some bindings all select. Its plainest members fill each
//! wildcard with a word that no binding mentions, and carry no header that is not asked for.
//! Whatever else a message of that shape has can only make more bindings match. So if any member
//! misses a set of bindings, one of the plainest does, and there are only a few of those to try.
//!
//! Overlapping patterns can make the number of shapes explode, so a [`Search`] has a budget. It is
//! counted in steps and not in time, so that every machine gives the same answer.

mod paths;
mod shape;

pub use paths::{Path, Start};
pub use shape::Shape;

use super::{
    Model,
    pattern::{self, Word},
};
use crate::{contract::Message, rabbitmq::MAX_NAME};
use std::{cell::Cell, collections::HashSet};

const BASE_BUDGET: usize = 3_000_000;
const BUDGET_PER_BINDING_OR_QUEUE: usize = 200;

/// What fills a wildcard in an example. It gets a number if the topology uses this word.
const FILLER: &str = "any";
/// What fills a wildcard where the key would otherwise be too long for AMQP.
const SHORT_FILLER: &str = "_";

/// What examples are made of, and how much work is left.
#[derive(Clone)]
pub struct Search {
    /// A word that is in no binding key and no queue name.
    filler: String,
    /// No pattern can tell a longer run of filler words from one of this length.
    longest_run: usize,
    /// What matching one word can cost. Each `#` multiplies the places at which a pattern may be.
    word_cost: usize,
    budget: Cell<usize>,
    /// Whether some paths were left out so that the budget would last.
    has_skipped_paths: Cell<bool>,
}

impl Search {
    /// A search whose examples serve for all of `models`.
    pub fn new(models: &[&Model]) -> Search {
        let binding_keys = || {
            let bindings = models.iter().flat_map(|model| &model.bindings);
            bindings.map(|binding| binding.declared.routing_key.as_str())
        };
        let queue_names = || {
            models
                .iter()
                .flat_map(|model| &model.queues)
                .map(|queue| queue.name)
        };
        let most_in_one_key = |wildcard: char| {
            binding_keys()
                .map(|key| key.matches(wildcard).count())
                .max()
                .unwrap_or(0)
        };
        let size = binding_keys().count() + queue_names().count();
        Search {
            filler: unused_word(binding_keys().chain(queue_names())),
            longest_run: 1 + most_in_one_key('*'),
            word_cost: 1 + most_in_one_key('#').pow(2) / 8,
            budget: Cell::new(BASE_BUDGET + BUDGET_PER_BINDING_OR_QUEUE * size),
            has_skipped_paths: Cell::new(false),
        }
    }

    /// A search of its own, with one of `parts` equal shares of what is left of this budget.
    pub fn share(&self, parts: usize) -> Search {
        Search {
            budget: Cell::new(self.budget.get() / parts.max(1)),
            ..self.clone()
        }
    }

    /// Takes `work` from the budget, and says whether the search may go on. Once it may not,
    /// whatever was not found may still exist.
    pub fn spend(&self, work: usize) -> bool {
        self.budget.set(self.budget.get().saturating_sub(work));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.budget.get() == 0
    }

    /// Whether nothing has been skipped for want of budget.
    pub fn is_complete(&self) -> bool {
        !self.is_spent() && !self.has_skipped_paths.get()
    }

    /// The plainest messages of `shape`, most natural first. A key can come out too long for AMQP.
    pub fn examples<'a>(
        &'a self,
        exchange: &'a str,
        shape: &'a Shape,
    ) -> impl Iterator<Item = Message> + 'a {
        let hashes = shape.key.iter().filter(|word| **word == Word::Any).count();
        let count = self
            .lengths_per_hash()
            .saturating_pow(u32::try_from(hashes).unwrap_or(u32::MAX));
        let cost = 1 + shape.key.len() * self.word_cost / 2;
        (0..count)
            .take_while(move |_| self.spend(cost))
            .map(move |number| Message {
                headers: shape.table(),
                ..Message::new(exchange, &self.example_key(&shape.key, number))
            })
    }

    /// A `#` is filled with anything from no word up to the longest run.
    fn lengths_per_hash(&self) -> usize {
        self.longest_run + 1
    }

    /// The key with this `number`, whose digits say how many words fill each `#` of `pattern`.
    fn example_key(&self, pattern: &[Word], mut number: usize) -> String {
        let mut words = Vec::new();
        for word in pattern {
            match word {
                Word::Literal(text) => words.push(*text),
                Word::One => words.push(self.filler.as_str()),
                Word::Any => {
                    // One word reads more naturally than none, so that is tried first.
                    let length = match number % self.lengths_per_hash() {
                        0 => 1,
                        1 => 0,
                        digit => digit,
                    };
                    number /= self.lengths_per_hash();
                    words.extend(std::iter::repeat_n(self.filler.as_str(), length));
                }
            }
        }
        let key = words.join(".");
        if key.len() <= MAX_NAME {
            return key;
        }
        for word in words.iter_mut().filter(|word| **word == self.filler) {
            *word = SHORT_FILLER;
        }
        words.join(".")
    }
}

/// `any`, or else `any2`, `any3` and so on: the first that is a word of none of `keys`.
fn unused_word<'t>(keys: impl Iterator<Item = &'t str>) -> String {
    let used: HashSet<_> = keys
        .flat_map(pattern::words)
        .filter(|word| word.starts_with(FILLER))
        .collect();
    let mut word = FILLER.to_owned();
    let mut number = 1;
    while used.contains(word.as_str()) {
        number += 1;
        word = format!("{FILLER}{number}");
    }
    word
}

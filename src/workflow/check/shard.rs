//! The share of a contract's cases that one of several parallel jobs tests.

use crate::{contract::Case, error};
use anyhow::Result;
use std::fmt;

/// Every `total`th case, starting with the `number`th.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// From 1 to `total`.
    number: usize,
    total: usize,
}

impl Shard {
    /// Every case.
    pub const WHOLE: Shard = Shard {
        number: 1,
        total: 1,
    };

    /// `None` unless `number` is from 1 to `total`.
    pub fn new(number: usize, total: usize) -> Option<Shard> {
        (1..=total)
            .contains(&number)
            .then_some(Shard { number, total })
    }

    /// Its cases, each with its index in `cases`.
    pub(super) fn select(self, cases: &[Case]) -> Vec<(usize, &Case)> {
        let indexed = cases.iter().enumerate();
        indexed.skip(self.number - 1).step_by(self.total).collect()
    }

    pub(super) fn require_a_case(self, cases: &[Case]) -> Result<()> {
        if cases.len() < self.number {
            return Err(error::bad_input(format!(
                "shard {self} has no case; use fewer shards"
            )));
        }
        Ok(())
    }
}

/// `2/4`
impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.total)
    }
}

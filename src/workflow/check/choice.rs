//! Which of a contract's cases a check tests: by name, by owner, and by shard.

use crate::{contract::Case, error, glob::NameGlob, history::Selection, text::some_of};
use anyhow::Result;
use std::{collections::BTreeSet, fmt};

/// A case is tested if it fits each kind of choice that the user made.
#[derive(Default)]
pub struct Choice {
    /// Names or globs, of which a case must match one.
    pub names: Vec<String>,
    pub owners: Vec<String>,
    /// It divides the cases that the names and owners leave.
    pub shard: Option<Shard>,
}

/// The share of the cases that one of several parallel jobs tests: every `total`th, starting with
/// the `number`th.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// From 1 to `total`.
    number: usize,
    total: usize,
}

impl Shard {
    /// `None` unless `number` is from 1 to `total`.
    pub fn new(number: usize, total: usize) -> Option<Shard> {
        (1..=total)
            .contains(&number)
            .then_some(Shard { number, total })
    }
}

/// `2/4`
impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.total)
    }
}

impl Choice {
    /// The positions in `cases` of those to test. A name or an owner that fits no case is a mistake,
    /// but a shard may be empty, since CI sets the number of jobs.
    pub(super) fn select(&self, cases: &[Case]) -> Result<Vec<usize>> {
        let globs: Vec<_> = self.names.iter().map(|name| NameGlob::new(name)).collect();
        require_known_names(&globs, cases)?;
        require_known_owners(&self.owners, cases)?;
        let is_named =
            |case: &Case| globs.is_empty() || globs.iter().any(|glob| glob.matches(&case.name));
        let is_owned = |case: &Case| {
            self.owners.is_empty()
                || case
                    .owner
                    .as_ref()
                    .is_some_and(|owner| self.owners.contains(owner))
        };
        let chosen: Vec<_> = (0..cases.len())
            .filter(|&index| is_named(&cases[index]) && is_owned(&cases[index]))
            .collect();
        if chosen.is_empty() {
            return Err(error::bad_input("no case fits both --case and --owner"));
        }
        Ok(match self.shard {
            Some(Shard { number, total }) => {
                chosen.into_iter().skip(number - 1).step_by(total).collect()
            }
            None => chosen,
        })
    }

    /// What the history says of this choice. `None` if the user made none.
    pub(super) fn record(&self, tested: usize, in_contract: usize) -> Option<Selection> {
        let is_made = !self.names.is_empty() || !self.owners.is_empty() || self.shard.is_some();
        is_made.then(|| Selection {
            tested,
            in_contract,
            case_globs: self.names.clone(),
            owners: self.owners.clone(),
            shard: self.shard.map(|shard| shard.to_string()),
        })
    }
}

fn require_known_names(globs: &[NameGlob], cases: &[Case]) -> Result<()> {
    for glob in globs {
        if !cases.iter().any(|case| glob.matches(&case.name)) {
            return Err(error::bad_input(format!(
                "no case has a name that matches --case `{}`; `*` stands for any text",
                glob.as_str()
            )));
        }
    }
    Ok(())
}

fn require_known_owners(owners: &[String], cases: &[Case]) -> Result<()> {
    let known: BTreeSet<_> = cases
        .iter()
        .filter_map(|case| case.owner.as_ref())
        .collect();
    let Some(unknown) = owners.iter().find(|owner| !known.contains(owner)) else {
        return Ok(());
    };
    let hint = if known.is_empty() {
        "the contract names no `owner`".to_owned()
    } else {
        format!("the owners are {}", some_of(&Vec::from_iter(known)))
    };
    Err(error::bad_input(format!(
        "no case has the owner `{unknown}`; {hint}"
    )))
}

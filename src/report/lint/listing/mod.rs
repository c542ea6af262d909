//! A list of findings, and its layouts for a terminal, a pull request and a program.

mod closing;
mod entry;
mod machine;
mod people;

use crate::{
    analysis::lint::{
        Finding, Severity,
        grouping::{self, Fingerprint, Group},
    },
    rabbitmq::Series,
    source::Location,
};
use entry::Entry;

/// The findings that are left after `--allow` and the baseline.
pub struct Listing {
    /// Gravest first.
    pub listed: Vec<Listed>,
    /// How many findings `--allow` hides.
    pub allowed: usize,
    pub unused_allowances: Vec<UnusedAllowance>,
    pub baselined: Baselined,
    pub series: Series,
}

pub struct Listed {
    pub finding: Finding,
    /// That of its code, unless `--deny` has raised it.
    pub severity: Severity,
}

/// An allowance that matches no finding.
pub struct UnusedAllowance {
    /// As the user wrote it.
    pub text: String,
    /// Where a contract has it. `None` for a flag.
    pub location: Option<Location>,
}

/// What the baseline did.
#[derive(Default)]
pub struct Baselined {
    /// How many findings it hides.
    pub findings: usize,
    /// How many of those say that something could not be told.
    pub unknown: usize,
    /// Its entries that match no finding.
    pub stale: Vec<Fingerprint>,
}

/// How much of a listing is shown.
#[derive(Clone, Copy)]
pub struct View {
    pub notes: Notes,
    pub grouping: Grouping,
}

/// How findings with the severity of a note are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notes {
    Listed,
    Counted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    ByCause,
    EachFinding,
}

impl View {
    pub const EVERYTHING: View = View {
        notes: Notes::Listed,
        grouping: Grouping::EachFinding,
    };
}

impl Listing {
    /// What `view` shows, gravest first.
    fn entries(&self, view: View) -> Vec<Entry<'_>> {
        let mut entries: Vec<_> = match view.grouping {
            Grouping::EachFinding => self.listed.iter().map(Entry::alone).collect(),
            Grouping::ByCause => self
                .groups()
                .iter()
                .map(|group| Entry::of_group(group, &self.listed))
                .collect(),
        };
        if view.notes == Notes::Counted {
            entries.retain(|entry| entry.first.severity != Severity::Note);
        }
        entries
    }

    fn groups(&self) -> Vec<Group> {
        let findings: Vec<_> = self.listed.iter().map(|listed| &listed.finding).collect();
        grouping::group(&findings)
    }
}

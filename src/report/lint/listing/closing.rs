//! The lines that end a listing: what was left out of it, and the totals.

use super::{Grouping, Listing, Notes, UnusedAllowance, View};
use crate::{
    analysis::lint::{Severity, grouping::Fingerprint},
    text::count,
};
use std::collections::BTreeMap;

/// More stale entries than this are only counted, unless each finding is asked for.
const MAX_STALE_SHOWN: usize = 5;

impl Listing {
    /// A line for each allowance and each entry of the baseline that can be removed.
    pub(super) fn remarks(&self, view: View) -> Vec<String> {
        let mut lines: Vec<_> = self.unused_allowances.iter().map(unused).collect();
        let most = match view.grouping {
            Grouping::ByCause => MAX_STALE_SHOWN,
            Grouping::EachFinding => usize::MAX,
        };
        lines.extend(self.baselined.stale.iter().take(most).map(stale));
        lines
    }

    /// A few short lines, which hold none of the user's text.
    pub(super) fn summary(&self, view: View) -> Vec<String> {
        let mut lines = Vec::new();
        match self.baselined.stale.len() {
            0 => {}
            1 => lines.push("1 baseline entry is stale; --write-baseline drops it.".to_owned()),
            stale => lines.push(format!(
                "{stale} baseline entries are stale; --write-baseline drops them."
            )),
        }
        if self.baselined.unknown > 0 {
            lines.push(format!(
                "The baseline hides {} of something that could not be checked.",
                count(self.baselined.unknown, "finding")
            ));
        }
        if self
            .entries(view)
            .iter()
            .any(|entry| !entry.others.is_empty())
        {
            lines.push("Findings are grouped; --all lists each.".to_owned());
        }
        if view.notes == Notes::Counted
            && let Some(line) = self.count_of_notes()
        {
            lines.push(line);
        }
        lines.push(self.totals());
        lines
    }

    /// `3 notes (1 exchange-unbound, 2 queue-unbound); --notes lists them.`
    fn count_of_notes(&self) -> Option<String> {
        let mut by_code = BTreeMap::<&str, usize>::new();
        for listed in &self.listed {
            if listed.severity == Severity::Note {
                *by_code.entry(listed.finding.code.name()).or_default() += 1;
            }
        }
        if by_code.is_empty() {
            return None;
        }
        let total = count(by_code.values().sum(), "note");
        let parts: Vec<_> = by_code
            .iter()
            .map(|(code, number)| format!("{number} {code}"))
            .collect();
        Some(format!(
            "{total} ({}); --notes lists them.",
            parts.join(", ")
        ))
    }

    /// `1 error (3 findings), 2 warnings, 3 allowed for RabbitMQ 4.1.`
    fn totals(&self) -> String {
        let mut parts = vec![self.total(Severity::Error), self.total(Severity::Warning)];
        if self.allowed > 0 {
            parts.push(format!("{} allowed", self.allowed));
        }
        if self.baselined.findings > 0 {
            parts.push(format!("{} in the baseline", self.baselined.findings));
        }
        format!("{} for RabbitMQ {}.", parts.join(", "), self.series)
    }

    /// Each cause counts once.
    fn total(&self, severity: Severity) -> String {
        let mut causes = 0;
        let mut findings = 0;
        for group in self.groups() {
            if self.listed[group.members[0]].severity == severity {
                causes += group.causes;
                findings += group.members.len();
            }
        }
        let total = count(causes, severity.name());
        if findings == causes {
            total
        } else {
            format!("{total} ({findings} findings)")
        }
    }
}

fn unused(UnusedAllowance { text, location }: &UnusedAllowance) -> String {
    match location {
        Some(location) => format!("{location}: allow {text} is unused: no finding matches it."),
        None => format!("--allow {text} is unused: no finding matches it."),
    }
}

/// `No longer found: dead-letter-lost for queue billing (vhost shop).`
fn stale(entry: &Fingerprint) -> String {
    let object = entry.object.join(" ");
    let vhost = match entry.vhost.as_str() {
        "/" => String::new(),
        vhost => format!(" (vhost {vhost})"),
    };
    format!("No longer found: {} for {object}{vhost}.", entry.code)
}

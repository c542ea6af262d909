//! One entry of a listing: a finding, and the others that it stands for.

use super::Listed;
use crate::{
    analysis::lint::{Example, Finding, Problem, grouping::Group, recordings::RecordingProblem},
    text::{shown, some_of},
    topology::VhostName,
};
use std::collections::HashSet;

pub struct Entry<'l> {
    /// The finding that is shown in full.
    pub first: &'l Listed,
    pub others: Vec<&'l Finding>,
    /// With more than one cause, the findings are only of the same kind.
    pub causes: usize,
}

impl<'l> Entry<'l> {
    pub fn alone(listed: &'l Listed) -> Entry<'l> {
        Entry {
            first: listed,
            others: Vec::new(),
            causes: 1,
        }
    }

    pub fn of_group(group: &Group, listed: &'l [Listed]) -> Entry<'l> {
        let others = group.members[1..].iter();
        Entry {
            first: &listed[group.members[0]],
            others: others.map(|&position| &listed[position].finding).collect(),
            causes: group.causes,
        }
    }

    /// `definitions.json:12 (vhost shop)`. The default vhost is not named.
    pub fn place(&self) -> String {
        let finding = &self.first.finding;
        match finding.vhost.as_deref() {
            None | Some("/") => finding.location.to_string(),
            Some(vhost) => format!("{} (vhost {vhost})", finding.location),
        }
    }

    /// `orders <- order.any.created, then reject billing`
    pub fn example(&self) -> Option<String> {
        let Example {
            vhost,
            message,
            steps,
        } = self.first.finding.example.as_ref()?;
        let mut text = message.to_string();
        if let Some(VhostName { host, vhost }) = vhost {
            text += &format!(" in vhost {vhost}");
            if let Some(host) = host {
                text += &format!(" on {host}");
            }
        }
        for (action, queue) in steps {
            text += &format!(", then {} {queue}", action.name());
        }
        Some(text)
    }

    /// `3 findings have this cause: a, b, c`. `None` for a finding that stands alone.
    pub fn extent(&self) -> Option<String> {
        if self.others.is_empty() {
            return None;
        }
        let mut subjects = vec![self.subject_of(&self.first.finding)];
        subjects.extend(self.others.iter().map(|other| self.subject_of(other)));
        let findings = subjects.len();
        let mut seen = HashSet::new();
        subjects.retain(|subject| seen.insert(subject.clone()));
        let relation = match self.causes {
            1 => "have this cause",
            _ => "are of this kind",
        };
        Some(format!(
            "{findings} findings {relation}: {}",
            some_of(&subjects)
        ))
    }

    /// The vhost and the file are named where they are not those of the first finding.
    fn subject_of(&self, finding: &Finding) -> String {
        let first = &self.first.finding;
        let mut subject = shown(&finding.subject).to_owned();
        if let Problem::Recording(
            RecordingProblem::Unroutable { sent, .. } | RecordingProblem::RouteUnknown { sent, .. },
        ) = &finding.problem
        {
            subject += &format!(" <- {}", shown(&sent.key));
        }
        if let Some(vhost) = &finding.vhost
            && finding.vhost != first.vhost
        {
            subject += &format!(" (vhost {vhost})");
        }
        if finding.location.file != first.location.file {
            subject += &format!(" at {}", finding.location);
        }
        subject
    }
}

//! Ways in which a topology loses messages, or does not do what it appears to.

pub mod audit;
mod code;
mod dead_letters;
mod exchanges;
mod import;
mod queues;

pub use code::{Code, Severity};

use crate::{
    contract::Message,
    model::{Model, search::Search},
    rabbitmq::Series,
    topology::{Definitions, Topology},
};

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    /// The name of a queue, an exchange or a policy, or `source->destination` for a binding.
    pub subject: String,
    pub message: String,
    pub fix: String,
    pub example: Option<Example>,
    pub source: String,
    pub vhost: Option<String>,
    pub location: crate::source::Location,
    /// 0 for none.
    pub line: usize,
}

/// A message, and what must then happen to it, that shows a finding.
#[derive(Clone, Debug)]
pub struct Example {
    pub message: Message,
    pub steps: Vec<(crate::rabbitmq::Action, String)>,
}

impl Finding {
    pub fn new(
        topology: &Topology,
        code: Code,
        subject: &str,
        line: usize,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        let (source, vhost) = (topology.source.clone(), topology.vhost.clone());
        let (subject, message, fix) = (subject.to_owned(), message.into(), fix.into());
        Finding {
            code,
            subject,
            message,
            fix,
            example: None,
            location: if line == 0 {
                topology.location()
            } else {
                topology.location().at_line(line)
            },
            source,
            vhost,
            line,
        }
    }
}

struct Linter<'m, 't> {
    model: &'m Model<'t>,
    findings: Vec<Finding>,
    /// The positions of the findings about objects that an import silently goes without.
    lost: Vec<usize>,
}

impl Linter<'_, '_> {
    fn report(
        &mut self,
        code: Code,
        subject: &str,
        line: usize,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> &mut Finding {
        let position = self.findings.len();
        self.findings.push(Finding::new(
            self.model.topology,
            code,
            subject,
            line,
            message,
            fix,
        ));
        &mut self.findings[position]
    }
}

pub fn lint(topology: &Topology, series: Series) -> Vec<Finding> {
    let model = &Model::new(topology, series);
    let search = Search::new(&[model]);
    let mut linter = Linter {
        model,
        findings: Vec::new(),
        lost: Vec::new(),
    };
    linter.objects();
    linter.deviations();
    linter.exchanges(&search);
    linter.queues();
    linter.dead_letters(&search);
    if !search.is_complete() {
        let message = "there are too many overlapping patterns to try every key, so dead letters may be lost unseen";
        linter.report(
            Code::NotChecked,
            "dead-letters",
            0,
            message,
            "cover the dead-letter routes with a contract",
        );
    }
    linter.findings
}

/// Findings about the file as a whole, which belong to no vhost.
pub fn lint_syntax(definitions: &Definitions) -> Vec<Finding> {
    let file = Topology {
        source: definitions.source.clone(),
        ..Topology::default()
    };
    let finding = |&(line, what): &(usize, &str)| {
        let message = format!("the HTTP import refuses the file, since JSON allows no {what}");
        Finding::new(
            &file,
            Code::ImportRefused,
            "json",
            line,
            message,
            "remove this one and any later ones",
        )
    };
    definitions.not_json.iter().map(finding).collect()
}

/// Why this series would refuse the topology, even with the fields that the file omits filled in.
pub fn import_refusals(model: &Model) -> Vec<Finding> {
    let mut linter = Linter {
        model,
        findings: Vec::new(),
        lost: Vec::new(),
    };
    linter.objects();
    let refusals = linter
        .findings
        .into_iter()
        .enumerate()
        .filter_map(|(position, finding)| {
            (finding.code.severity() == Severity::Error
                || linter.lost.binary_search(&position).is_ok())
            .then_some(finding)
        });
    refusals.collect()
}

impl Finding {
    /// Equal for two findings that say the same, wherever they stand in their files.
    pub fn identity(&self) -> impl Eq + std::hash::Hash + '_ {
        &self.message
    }
}

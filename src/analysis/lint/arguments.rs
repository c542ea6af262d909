//! Arguments that look like settings, and that RabbitMQ does not know.
//!
//! The broker stores any argument, and shows it beside those that work. `import/` reports the ones
//! that are a slip of the pen away from a real one.

use super::{Code, Finding, Problem};
use crate::{
    model::{ExchangeId, Model, QueueId, Target},
    rabbitmq::{Series, exchange_types, settings},
    text,
    topology::Table,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentProblem {
    /// These start with `x-`, and nothing in this series reads them.
    Unknown { series: Series, keys: Vec<String> },
}

impl ArgumentProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Unknown { .. } => Code::ArgumentUnknown,
        }
    }
}

/// A plugin's type of exchange may read any argument.
pub(super) fn check_exchange(model: &Model, exchange: ExchangeId, findings: &mut Vec<Finding>) {
    if let Some(declared) = model.exchanges[exchange].declared
        && !exchange_types::is_named_like_a_plugin(&declared.kind)
    {
        let mut keys = unknown_keys(&declared.arguments, model.series);
        keys.retain(|key| text::nearest(key, ["alternate-exchange"]).is_none());
        report(model, Target::Exchange(exchange), keys, findings);
    }
}

/// A plugin's type of queue may read any argument.
pub(super) fn check_queue(model: &Model, queue: QueueId, findings: &mut Vec<Finding>) {
    let node = &model.queues[queue];
    if node.kind.is_some() {
        let mut keys = unknown_keys(&node.declared.arguments, model.series);
        let is_known = |name: &&str| settings::queue_argument(name, model.series).is_some();
        let known = || settings::queue_argument_names().filter(is_known);
        keys.retain(|key| text::nearest(key, known()).is_none());
        report(model, Target::Queue(queue), keys, findings);
    }
}

fn unknown_keys(arguments: &Table, series: Series) -> Vec<String> {
    arguments
        .keys()
        .filter(|key| key.starts_with("x-") && !settings::may_be_read(key, series))
        .cloned()
        .collect()
}

fn report(model: &Model, node: Target, keys: Vec<String>, findings: &mut Vec<Finding>) {
    if !keys.is_empty() {
        let series = model.series;
        let problem = Problem::Argument(ArgumentProblem::Unknown { series, keys });
        findings.push(Finding::of_node(model, node, problem));
    }
}

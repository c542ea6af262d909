//! Problems of exchanges and their alternate exchanges.

use super::{Code, Example, Finding, Problem};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, Model, Target,
        route::{Edge, RoutePart},
        search::{Search, Shape, Start},
        settings::Alternate,
    },
};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExchangeProblem {
    /// It has no bindings and no alternate.
    Unbound,
    /// Its alternate does not exist, or is the default exchange, which then delivers nothing.
    AlternateMissing {
        alternate: String,
        /// The policy that names the alternate. `None` if an argument does.
        policy: Option<String>,
        similar: Option<String>,
    },
    /// Some message that goes to its alternate reaches no queue from there.
    AlternateLeaks { alternate: String },
}

impl ExchangeProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Unbound => Code::ExchangeUnbound,
            Self::AlternateMissing { .. } => Code::AlternateExchangeMissing,
            Self::AlternateLeaks { .. } => Code::AlternateExchangeLeaks,
        }
    }
}

/// The exchanges that are worth checking. The default exchange takes no bindings and no policy.
pub(super) fn in_use(model: &Model) -> impl Iterator<Item = ExchangeId> {
    (0..model.exchanges.len())
        .filter(|&id| id != DEFAULT_EXCHANGE && model.exchanges[id].is_in_use())
}

pub(super) fn check(
    model: &Model,
    search: &Search,
    exchange: ExchangeId,
    findings: &mut Vec<Finding>,
) {
    let mut check = ExchangeCheck {
        model,
        search,
        exchange,
        findings,
    };
    check.alternates();
    check.unbound();
}

/// The checks of one exchange.
struct ExchangeCheck<'a, 't> {
    model: &'a Model<'t>,
    search: &'a Search,
    exchange: ExchangeId,
    findings: &'a mut Vec<Finding>,
}

impl ExchangeCheck<'_, '_> {
    fn finding(&self, problem: ExchangeProblem) -> Finding {
        let node = Target::Exchange(self.exchange);
        Finding::of_node(self.model, node, Problem::Exchange(problem))
    }

    fn unbound(&mut self) {
        let mut alternates = self.model.alternates(self.exchange).options();
        let has_bindings = !self.model.exchanges[self.exchange].outgoing.is_empty();
        if !has_bindings && alternates.all(Option::is_none) {
            self.findings.push(self.finding(ExchangeProblem::Unbound));
        }
    }

    /// There are several alternates where policies tie.
    fn alternates(&mut self) {
        let model = self.model;
        let mut seen = HashSet::new();
        for alternate in model.alternates(self.exchange).options().flatten() {
            if !seen.insert(alternate.exchange) {
                continue;
            }
            match model.exchange(alternate.exchange) {
                None | Some(DEFAULT_EXCHANGE) => self.report_missing(alternate),
                Some(id) if id == self.exchange => {}
                Some(_) => self.leak(alternate),
            }
        }
    }

    fn report_missing(&mut self, alternate: &Alternate) {
        let similar = self.model.similar_exchange(alternate.exchange);
        let problem = ExchangeProblem::AlternateMissing {
            alternate: alternate.exchange.to_owned(),
            policy: alternate.origin.policy_name(),
            similar: similar.map(str::to_owned),
        };
        let example = self
            .search
            .examples(self.name(), &Shape::everything())
            .find(|message| self.matches_no_binding(message))
            .map(Example::publish);
        let finding = self.finding(problem).at(alternate.origin.location);
        self.findings.push(finding.with_example(example));
    }

    fn leak(&mut self, alternate: &Alternate) {
        let Some(lost) = self.message_lost_behind_alternate() else {
            return;
        };
        let problem = ExchangeProblem::AlternateLeaks {
            alternate: alternate.exchange.to_owned(),
        };
        let example = Some(Example::publish(lost));
        let finding = self.finding(problem).at(alternate.origin.location);
        self.findings.push(finding.with_example(example));
    }

    /// A message is also lost if it matches a binding to an exchange that then has no use for it,
    /// so messages are tried for every path from the alternate to another exchange.
    fn message_lost_behind_alternate(&self) -> Option<Message> {
        let to_alternate = Some(RoutePart::Alternate(self.exchange));
        let follow = |is_behind_alternate: bool, edge: &Edge| {
            let is_behind_alternate = is_behind_alternate || edge.part() == to_alternate;
            (is_behind_alternate && edge.to.queue().is_none()).then_some(true)
        };
        let start = Start::publish(self.exchange);
        self.model
            .marked_paths(self.search, start, &Shape::everything(), follow)
            .iter()
            .flat_map(|path| self.search.examples(self.name(), &path.shape))
            .find(|message| self.matches_no_binding(message) && self.reaches_no_queue(message))
    }

    fn matches_no_binding(&self, message: &Message) -> bool {
        self.model
            .matching(self.exchange, &[&message.key], &message.headers)
            .is_empty()
    }

    fn reaches_no_queue(&self, message: &Message) -> bool {
        let route = self
            .model
            .route(self.exchange, &[&message.key], &message.headers, None);
        route.queues.is_empty() && route.uncertainty.is_none()
    }

    fn name(&self) -> &str {
        self.model.exchanges[self.exchange].name
    }
}

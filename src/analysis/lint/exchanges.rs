//! Problems of exchanges and their alternate exchanges.

use super::{Code, EDGES_PER_UNIT_OF_WORK, Example, Finding, Problem, roles::Roles};
use crate::{
    analysis::recorded::is_declared_elsewhere,
    contract::Message,
    model::{
        BindingId, DEFAULT_EXCHANGE, ExchangeId, ExchangeKind, Model, Target,
        route::{Edge, RoutePart},
        search::{Search, Shape, Start},
        settings::Alternate,
    },
};
use std::collections::{BTreeMap, BTreeSet, HashSet};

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
        /// Whether the file is of a form that leaves out internal exchanges.
        may_be_internal: bool,
    },
    /// Some message that goes to its alternate reaches no queue from there.
    AlternateLeaks { alternate: String },
    /// A binding to the exchange `dead_end` keeps messages from the alternate, and leads to no queue.
    AlternateSilenced { alternate: String, dead_end: String },
    /// It delays messages, and to the broker a delayed message is unroutable when it is published.
    DelayedWithAlternate { alternate: String },
    /// It is a fanout exchange, and binds these destinations with different keys.
    KeysOnFanout { destinations: Vec<String> },
}

impl ExchangeProblem {
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Unbound => Code::ExchangeUnbound,
            Self::AlternateMissing { .. } => Code::AlternateExchangeMissing,
            Self::AlternateLeaks { .. } | Self::AlternateSilenced { .. } => {
                Code::AlternateExchangeLeaks
            }
            Self::DelayedWithAlternate { .. } => Code::AlternateGetsDelayed,
            Self::KeysOnFanout { .. } => Code::KeysOnFanout,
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
    roles: &Roles,
    search: &Search,
    exchange: ExchangeId,
    findings: &mut Vec<Finding>,
) {
    if is_declared_elsewhere(model, model.exchanges[exchange].name) {
        return;
    }
    let mut check = ExchangeCheck {
        model,
        search,
        exchange,
        findings,
    };
    check.alternates();
    check.unbound();
    // `dead_letters` has a finding of its own for keys on a dead-letter exchange.
    if !roles.dead_letter_exchanges.contains(&exchange) {
        check.keys_on_fanout();
    }
}

/// The checks of one exchange.
struct ExchangeCheck<'a, 't> {
    model: &'a Model<'t>,
    search: &'a Search,
    exchange: ExchangeId,
    findings: &'a mut Vec<Finding>,
}

impl<'t> ExchangeCheck<'_, 't> {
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

    /// Client libraries fill in a key where none is given, often the name of the queue. Such keys,
    /// and one key that all bindings share, are no attempt to choose.
    fn keys_on_fanout(&mut self) {
        let model = self.model;
        let node = &model.exchanges[self.exchange];
        if node.kind != ExchangeKind::Fanout {
            return;
        }
        let mut keys_by_destination = BTreeMap::<_, BTreeSet<_>>::new();
        for &binding in &node.outgoing {
            let destination = model.name(model.bindings[binding].to);
            let key = model.bindings[binding].declared.routing_key.as_str();
            if !["", "#", "*", destination, node.name].contains(&key) {
                keys_by_destination
                    .entry(destination)
                    .or_default()
                    .insert(key);
            }
        }
        let different_keys: HashSet<_> = keys_by_destination.values().collect();
        if different_keys.len() > 1 {
            let destinations = keys_by_destination.into_keys().map(str::to_owned).collect();
            self.findings
                .push(self.finding(ExchangeProblem::KeysOnFanout { destinations }));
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
                Some(_) if model.exchanges[self.exchange].is_delayed => {
                    self.report_delayed(alternate)
                }
                Some(_) => {
                    self.leak(alternate);
                    self.silenced(alternate);
                }
            }
        }
    }

    fn report_missing(&mut self, alternate: &Alternate) {
        let similar = self.model.similar_exchange(alternate.exchange);
        let problem = ExchangeProblem::AlternateMissing {
            alternate: alternate.exchange.to_owned(),
            policy: alternate.origin.policy_name(),
            similar: similar.map(str::to_owned),
            may_be_internal: self.model.topology.omits_internal_exchanges
                && !alternate.exchange.is_empty(),
        };
        let example = self
            .search
            .examples(self.name(), &Shape::everything())
            .find(|message| self.matches_no_binding(message))
            .map(Example::publish);
        let finding = self.finding(problem).at(alternate.origin.location);
        self.findings.push(finding.with_example(example));
    }

    fn report_delayed(&mut self, alternate: &Alternate) {
        let problem = ExchangeProblem::DelayedWithAlternate {
            alternate: alternate.exchange.to_owned(),
        };
        self.findings
            .push(self.finding(problem).at(alternate.origin.location));
    }

    /// The alternate gets only what matches no binding, even one that leads nowhere.
    fn silenced(&mut self, alternate: &Alternate) {
        let model = self.model;
        let mut delivered = HashSet::new();
        for &binding in &model.exchanges[self.exchange].outgoing {
            if let Some(lost) = self.message_lost_in_dead_end(binding, &mut delivered) {
                let problem = ExchangeProblem::AlternateSilenced {
                    alternate: alternate.exchange.to_owned(),
                    dead_end: model.name(model.bindings[binding].to).to_owned(),
                };
                let finding = self
                    .finding(problem)
                    .at(&model.bindings[binding].declared.location);
                self.findings
                    .push(finding.with_example(Some(Example::publish(lost))));
                return;
            }
        }
    }

    /// A lost message, if `binding` leads to an exchange that routes none of the binding's messages
    /// to a queue. An exchange that routes some of them is a filter, and is meant to drop the rest.
    ///
    /// `delivered` keeps the shapes whose example reaches a queue, since many bindings share one.
    fn message_lost_in_dead_end(
        &self,
        binding: BindingId,
        delivered: &mut HashSet<Shape<'t>>,
    ) -> Option<Message> {
        let Self { model, search, .. } = *self;
        let edge = model.edge(binding);
        let Target::Exchange(next) = edge.to else {
            return None;
        };
        let is_fanout = model.exchanges[next].kind == ExchangeKind::Fanout;
        if is_fanout
            && model
                .successors(next)
                .any(|target| target.queue().is_some())
        {
            return None;
        }
        let start = Start::publish(self.exchange);
        let shapes = model.narrow(search, &Shape::everything(), &edge, start);
        let shape = shapes.first().filter(|shape| !delivered.contains(*shape))?;
        let message = search.examples(self.name(), shape).next()?;
        if !self.reaches_no_queue(&message) {
            delivered.insert(shape.clone());
            return None;
        }
        let leads_to_a_queue = shapes
            .iter()
            .flat_map(|shape| model.paths(search, Start::publish(next), shape, |_| true))
            .any(|path| path.end.queue().is_some());
        (!leads_to_a_queue).then_some(message)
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
        self.search
            .spend(route.edges.len() / EDGES_PER_UNIT_OF_WORK);
        route.queues.is_empty() && route.uncertainty.is_none()
    }

    fn name(&self) -> &str {
        self.model.exchanges[self.exchange].name
    }
}

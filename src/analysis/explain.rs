//! A message's route as a tree, and the reasons why a case found other queues than it expected.

use crate::{
    contract::{Case, Message},
    history::{Located, at},
    model::{
        DEFAULT_EXCHANGE, ExchangeKind, Model, Target,
        envelope::Envelope,
        journey::{Hop, Leg},
        route::{Edge, Via},
    },
    rabbitmq::{Action, Fate, Outcome},
    text::{shown, some_of},
};
use std::collections::HashSet;

/// Of a failed case, this many queues get a reason and this many lines of the route are kept.
const MAX_REASONS: usize = 20;
const MAX_CASE_LINES: usize = 60;
const MAX_DEPTH: usize = 40;

/// Where one message goes.
pub struct Explained {
    /// `None` if it is unpredictable.
    pub outcome: Option<Outcome>,
    /// Sorted, with a name for each copy. Empty if it is unpredictable.
    pub queues: Vec<String>,
    /// Why it is unpredictable, or else what the prediction depends on.
    pub caveat: Option<String>,
    pub route: Vec<(usize, Located)>,
}

struct Tree<'m, 't> {
    model: &'m Model<'t>,
    lines: Vec<(usize, Located)>,
    limit: usize,
    /// Whether to say what could happen to a copy next.
    looks_ahead: bool,
}

impl Model<'_> {
    pub fn explain(&self, message: &Message) -> Explained {
        let journey = self.travel(message, [], None);
        let hop = &journey.hops[0];
        let mut tree = Tree {
            model: self,
            lines: Vec::new(),
            limit: usize::MAX,
            looks_ahead: true,
        };
        tree.hop(hop, 0);
        tree.lines.extend(self.refusal(message).map(|why| (0, why)));
        let known = hop.uncertainty_when_alone().is_none();
        Explained {
            outcome: known.then_some(journey.outcome),
            queues: if known {
                self.predicted_hop(hop).queues()
            } else {
                Vec::new()
            },
            caveat: hop
                .uncertainty
                .as_ref()
                .map(|uncertainty| self.old_placed(uncertainty)),
            route: tree.lines,
        }
    }

    /// Reasons for what `hop` of a case lacks and has too many of, and the route up to that hop with each line's depth.
    pub fn explain_case(
        &self,
        case: &Case,
        hop: usize,
        missing: &[String],
        unexpected: &[String],
    ) -> (Vec<Located>, Vec<(usize, Located)>) {
        let journey = self.travel(&case.message, case.actions().take(hop), None);
        let mut tree = Tree {
            model: self,
            lines: Vec::new(),
            limit: MAX_CASE_LINES,
            looks_ahead: false,
        };
        let mut stop = self.refusal(&case.message);
        tree.lines.extend(stop.clone().map(|why| (0, why)));
        tree.hop(&journey.hops[0], 0);
        for (step, taken) in case.then.iter().zip(&journey.hops[1..]) {
            let (line, what) = match self.queue(&step.queue) {
                Some(queue) if taken.fate != Fate::NoCopy => {
                    self.old_departure_text(queue, step.action)
                }
                Some(_) => (0, "holds no copy".into()),
                None => (0, "does not exist".into()),
            };
            tree.add(0, line, format!("{step}: the queue {what}"));
            tree.hop(taken, 1);
            stop = taken
                .legs
                .is_empty()
                .then(|| at(line, format!("{} {what}", step.queue)));
        }
        let last = &journey.hops[journey.hops.len() - 1];
        if let Some(uncertainty) = last.uncertainty_when_alone() {
            return (
                vec![at(uncertainty.old_line(), uncertainty.old_reason().clone())],
                tree.lines,
            );
        }
        let mut reasons = Vec::new();
        for name in missing.iter().take(MAX_REASONS) {
            let why = stop.clone().unwrap_or_else(|| self.why_missing(last, name));
            reasons.push(at(why.line, format!("{name} is missing: {}", why.text)));
        }
        for name in unexpected.iter().take(MAX_REASONS) {
            let why = self.why_reached(last, name);
            reasons.push(at(why.line, format!("{name} is unexpected: {}", why.text)));
        }
        if missing.is_empty() {
            reasons.extend(stop.filter(|_| hop == 0));
            let reached = last
                .legs
                .first()
                .filter(|_| hop == 0)
                .into_iter()
                .flat_map(|leg| &leg.route.queues);
            let full = reached.filter(|&&queue| {
                self.on_arrival(queue)
                    .is_ok_and(|on_arrival| on_arrival.nacks)
            });
            reasons.extend(full.take(MAX_REASONS).map(|&queue| {
                at(
                    self.queues[queue].declared.line,
                    format!("{} has a limit of 0 and nacks", self.queues[queue].name),
                )
            }));
        }
        (reasons, tree.lines)
    }

    /// Why the broker would close the channel on this publish.
    fn refusal(&self, message: &Message) -> Option<Located> {
        let name = &message.exchange;
        let Some(exchange) = self.exchange(name).map(|id| &self.exchanges[id]) else {
            return Some(at(
                0,
                format!(
                    "there is no exchange {name}{}",
                    self.old_exchange_hint(name)
                ),
            ));
        };
        if exchange.internal {
            return Some(at(
                exchange.old_line(),
                format!("the exchange {name} is internal, so nobody may publish to it"),
            ));
        }
        let malformed = ["CC", "BCC"]
            .into_iter()
            .find(|name| message.headers.get(*name).is_some_and(|v| !v.is_array()));
        malformed.map(|name| at(0, format!("the header {name} must be an array")))
    }

    /// What a binding asks of a message.
    pub fn condition_text(&self, binding: usize) -> String {
        let link = &self.bindings[binding];
        match self.exchanges[link.from].kind {
            ExchangeKind::Headers => {
                serde_json::Value::Object(link.declared.arguments.clone()).to_string()
            }
            ExchangeKind::Fanout | ExchangeKind::OneOf => "(any key)".into(),
            _ => shown(&link.declared.routing_key).into(),
        }
    }

    fn why_reached(&self, hop: &Hop, name: &str) -> Located {
        let into = |leg: &Leg, target| {
            leg.route
                .edges
                .iter()
                .find(|edge| edge.to == target)
                .copied()
        };
        let target = self.queue(name).map(Target::Queue);
        let Some((leg, edge)) = hop
            .legs
            .iter()
            .find_map(|leg| Some((leg, into(leg, target?)?)))
        else {
            return at(0, "the model does not predict this copy");
        };
        let from = self.exchanges[edge.from].name;
        let Via::Binding(binding) = edge.via else {
            return at(0, "the default exchange delivers to it by name");
        };
        let mut text = format!(
            "it is bound to {from} with {}",
            self.condition_text(binding)
        );
        match into(leg, Target::Exchange(edge.from)).filter(|_| leg.route.exchanges[0] != edge.from)
        {
            Some(Edge {
                from,
                via: Via::Alternate,
                ..
            }) => {
                text += &format!(
                    ", the alternate of {}, where no binding matches",
                    self.exchanges[from].name
                );
            }
            Some(Edge { from, .. }) => {
                text += &format!(", which is bound to {}", self.exchanges[from].name)
            }
            None => {}
        }
        at(self.bindings[binding].declared.line, text)
    }
}

impl Tree<'_, '_> {
    fn add(&mut self, depth: usize, line: usize, text: String) {
        match self.lines.len().cmp(&self.limit) {
            std::cmp::Ordering::Less => self.lines.push((depth, at(line, text))),
            std::cmp::Ordering::Equal => self
                .lines
                .push((0, at(0, "(the rest of the route is left out)"))),
            std::cmp::Ordering::Greater => {}
        }
    }

    fn hop(&mut self, hop: &Hop, depth: usize) {
        if !hop.legs.is_empty() {
            self.leg(hop, 0, depth);
        }
    }

    fn leg(&mut self, hop: &Hop, leg: usize, depth: usize) {
        let Leg {
            envelope, route, ..
        } = &hop.legs[leg];
        match route.exchanges.first() {
            Some(&start) => self.node(
                hop,
                leg,
                Target::Exchange(start),
                at(0, ""),
                depth,
                &mut HashSet::new(),
            ),
            None => {
                let hint = self.model.old_exchange_hint(envelope.exchange);
                self.add(
                    depth,
                    0,
                    format!(
                        "there is no exchange {}{hint}: the message is lost",
                        envelope.exchange
                    ),
                );
            }
        }
    }

    /// `way` is the edge that led here.
    fn node(
        &mut self,
        hop: &Hop,
        leg: usize,
        target: Target,
        way: Located,
        depth: usize,
        seen: &mut HashSet<Target>,
    ) {
        let model = self.model;
        let (title, line) = match target {
            Target::Exchange(DEFAULT_EXCHANGE) => ("the default exchange".to_owned(), 0),
            Target::Exchange(id) => {
                let node = &model.exchanges[id];
                (
                    format!("exchange {} ({})", node.name, node.type_name),
                    node.old_line(),
                )
            }
            Target::Queue(id) => {
                let queue = model.queues[id].declared;
                (
                    format!("{queue} ({})", model.topology.queue_type(queue)),
                    queue.line,
                )
            }
        };
        let remark = match seen.insert(target) {
            false => ", already reached",
            true if depth >= MAX_DEPTH => ", and so on",
            true => "",
        };
        self.add(
            depth,
            if way.line == 0 { line } else { way.line },
            format!("{}{title}{remark}", way.text),
        );
        match target {
            _ if !remark.is_empty() || self.lines.len() > self.limit => {}
            Target::Exchange(exchange) => self.exchange(hop, leg, exchange, depth + 1, seen),
            Target::Queue(queue) => self.queue(hop, leg, queue, depth + 1),
        }
    }

    fn exchange(
        &mut self,
        hop: &Hop,
        leg: usize,
        exchange: usize,
        depth: usize,
        seen: &mut HashSet<Target>,
    ) {
        let model = self.model;
        let Leg {
            envelope, route, ..
        } = &hop.legs[leg];
        if let Some(uncertainty) = model.exchange_uncertainty(exchange) {
            return self.add(
                depth,
                uncertainty.old_line(),
                format!("unpredictable: {}", uncertainty.old_reason()),
            );
        }
        let edges = route
            .edges
            .iter()
            .skip_while(|edge| edge.from != exchange)
            .take_while(|edge| edge.from == exchange);
        let edges: Vec<_> = edges.take(self.limit).collect();
        let mut alternate = at(0, "");
        if exchange == DEFAULT_EXCHANGE
            && route.exchanges[0] == DEFAULT_EXCHANGE
            && edges.is_empty()
        {
            let key = envelope.keys[0];
            self.add(
                depth,
                0,
                format!(
                    "there is no queue {}{}",
                    shown(key),
                    model.old_queue_hint(key)
                ),
            );
        } else if edges.iter().all(|edge| edge.via == Via::Alternate) {
            let bindings = &model.exchanges[exchange].outgoing;
            let what = if bindings.is_empty() {
                "it has no bindings"
            } else {
                "no binding matches"
            };
            self.add(depth, 0, what.into());
            let (tried, shown_misses) = if self.looks_ahead {
                (usize::MAX, 3)
            } else {
                (100, 1)
            };
            for (binding, difference) in
                model.nearest(bindings.iter().copied().take(tried), envelope, shown_misses)
            {
                let (link, condition) = (&model.bindings[binding], model.condition_text(binding));
                let text = format!("near: {condition} -> {}, {difference}", model.name(link.to));
                self.add(depth + 1, link.declared.line, text);
            }
            match model.alternate(exchange) {
                Err(uncertainty) => self.add(
                    depth,
                    uncertainty.old_line(),
                    format!("unpredictable: {}", uncertainty.old_reason()),
                ),
                Ok(Some(found)) if edges.is_empty() => {
                    self.add(
                        depth,
                        found.origin.old_line(),
                        format!("its alternate {} does not exist", found.exchange),
                    );
                }
                Ok(Some(found)) => {
                    alternate = at(
                        found.origin.old_line(),
                        format!("alternate{} -> ", found.origin.old_clause()),
                    )
                }
                Ok(None) => {}
            }
        }
        for edge in edges {
            let way = match edge.via {
                Via::Binding(id) => at(
                    model.bindings[id].declared.line,
                    format!("{} -> ", model.condition_text(id)),
                ),
                Via::Alternate => alternate.clone(),
                Via::Name => at(0, "by name -> "),
            };
            self.node(hop, leg, edge.to, way, depth, seen);
        }
    }

    fn queue(&mut self, hop: &Hop, leg: usize, queue: usize, depth: usize) {
        let model = self.model;
        let envelope = &hop.legs[leg].envelope;
        if envelope.barred.contains(&queue) {
            return self.add(
                depth,
                0,
                "dropped: it has been here before, and was not rejected since".into(),
            );
        }
        let resolved = model.settings(queue);
        for (kind, selection) in [("", &resolved.selection), ("operator ", &resolved.operator)] {
            for policy in &selection.winners {
                let verb = if selection.winners.len() > 1 {
                    "ties"
                } else {
                    "applies"
                };
                let losers: Vec<_> = selection
                    .shadowed
                    .iter()
                    .map(|policy| &policy.name)
                    .collect();
                let over = if losers.is_empty() {
                    String::new()
                } else {
                    format!(", in place of {}", some_of(&losers))
                };
                self.add(depth, policy.line, format!("{kind}{policy} {verb}{over}"));
            }
            for (policy, key) in &selection.disqualified {
                self.add(
                    depth,
                    policy.line,
                    format!("{kind}{policy} is passed over: this type of queue has no {key}"),
                );
            }
        }
        let on_arrival = match model.on_arrival(queue) {
            Ok(on_arrival) => on_arrival,
            Err(uncertainty) => {
                return self.add(
                    depth,
                    uncertainty.old_line(),
                    format!("unpredictable: {}", uncertainty.old_reason()),
                );
            }
        };
        if on_arrival.nacks {
            self.add(depth, 0, "refused: its length limit is 0".into());
        }
        if let Some((action, route)) = on_arrival.old_sheds() {
            let why = if action == Action::Expire {
                "TTL"
            } else {
                "length limit"
            };
            let next = route.map_or("is lost".into(), |route| {
                format!("goes to {}", model.old_route_text(route))
            });
            self.add(
                depth,
                route.map_or(0, |route| route.origin.old_line()),
                format!("its {why} is 0: the message {next}"),
            );
            let follows =
                |next: &Leg| next.parent == Some(leg) && next.source == Some((queue, action));
            if let Some(next) = hop.legs.iter().position(follows) {
                self.leg(hop, next, depth + 1);
            }
        }
        if on_arrival.keeps() && self.looks_ahead {
            self.look_ahead(queue, envelope, depth);
        }
    }

    fn look_ahead(&mut self, queue: usize, envelope: &Envelope, depth: usize) {
        let model = self.model;
        let mut futures: Vec<(Vec<&str>, Located)> = Vec::new();
        for action in Action::ALL {
            let hop = model.depart(queue, envelope, action, None);
            let (line, what) = model.old_departure_text(queue, action);
            let text = match (hop.fate, hop.uncertainty_when_alone()) {
                (Fate::Stayed, _) => continue,
                (_, Some(uncertainty)) => format!("unpredictable: {}", uncertainty.old_reason()),
                _ if hop.copies.is_empty() && hop.legs.is_empty() => {
                    format!("lost; the queue {what}")
                }
                _ if hop.copies.is_empty() => {
                    format!("lost; the queue {what}, and no queue takes it there")
                }
                _ => format!(
                    "goes to {}; the queue {what}",
                    some_of(&model.predicted_hop(&hop).queues())
                ),
            };
            match futures.iter_mut().find(|(_, known)| known.text == text) {
                Some((actions, _)) => actions.push(action.name()),
                None => futures.push((vec![action.name()], at(line, text))),
            }
        }
        for (actions, future) in futures {
            self.add(
                depth,
                future.line,
                format!("on {}: {}", actions.join(" or "), future.text),
            );
        }
    }
}

//! A difference in structure, in words and with its lines.

use super::{NEW, OLD, delta::Delta};
use crate::{
    history::{Located, at},
    model::{Model, Target},
    rabbitmq::Action,
    text::shown,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause<'t> {
    /// One side lacks it, or does not let anyone publish to it.
    Exchange(&'t str),
    /// One side lacks it, or it treats messages differently.
    Queue(&'t str),
    /// This side has it, and the other does not.
    Binding(usize, usize),
    /// Of this exchange.
    Alternate(&'t str),
}

/// Causes with the same theme read as one change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Theme<'t> {
    Exchange(&'t str),
    Queue(&'t str),
    /// Bindings from this source to this destination.
    Link(&'t str, &'t str),
    /// The policy that wins on each side.
    Policies([Option<&'t str>; 2]),
}

impl<'t> Cause<'t> {
    pub fn theme(self, delta: &Delta<'_, 't>) -> Theme<'t> {
        match self {
            Cause::Exchange(name) | Cause::Alternate(name) => Theme::Exchange(name),
            Cause::Queue(name) => {
                let both = delta.models.map(|model| Some((model, model.queue(name)?)));
                let [Some(old), Some(new)] = both else {
                    return Theme::Queue(name);
                };
                let [before, after] =
                    [old, new].map(|(model, queue)| &model.queues[queue].declared.arguments);
                let winners = [old, new]
                    .map(|(model, queue)| model.settings(queue).selection.winners.first().copied());
                match before == after {
                    true => Theme::Policies(
                        winners.map(|winner| winner.map(|policy| policy.name.as_str())),
                    ),
                    false => Theme::Queue(name),
                }
            }
            Cause::Binding(side, binding) => {
                let (model, other) = (delta.models[side], delta.models[1 - side]);
                let link = &model.bindings[binding];
                let (source, destination) = (&model.exchanges[link.from], model.name(link.to));
                let twin = other
                    .exchange(source.name)
                    .map(|id| other.exchanges[id].kind);
                match (link.to, other.target(link.declared)) {
                    _ if twin != Some(source.kind) => Theme::Exchange(source.name),
                    (Target::Queue(_), None) => Theme::Queue(destination),
                    (Target::Exchange(_), None) => Theme::Exchange(destination),
                    _ => Theme::Link(source.name, destination),
                }
            }
        }
    }

    /// What each side has, where it has anything.
    pub fn lines(self, delta: &Delta<'_, 't>) -> Vec<(usize, Located)> {
        let describe = |side: usize| {
            let model = delta.models[side];
            match self {
                Cause::Binding(owner, binding) => {
                    (owner == side).then(|| binding_line(delta, side, binding))
                }
                Cause::Exchange(name) => {
                    let node = &model.exchanges[model.exchange(name)?];
                    Some(at(
                        node.old_line(),
                        format!(
                            "{}exchange {name}",
                            if node.internal { "internal " } else { "" }
                        ),
                    ))
                }
                Cause::Alternate(name) => alternate_line(model, model.exchange(name)?),
                Cause::Queue(name) => Some(queue_line(model, model.queue(name)?)),
            }
        };
        [OLD, NEW]
            .into_iter()
            .filter_map(|side| Some((side, describe(side)?)))
            .collect()
    }
}

fn binding_line(delta: &Delta, side: usize, binding: usize) -> Located {
    let (model, other) = (delta.models[side], delta.models[1 - side]);
    let link = &model.bindings[binding];
    let source = &model.exchanges[link.from];
    let is_retyped = other
        .exchange(source.name)
        .is_some_and(|id| other.exchanges[id].kind != source.kind);
    match is_retyped {
        true => at(
            source.old_line(),
            format!("{} of a {} exchange", link.declared, source.type_name),
        ),
        false => at(link.declared.line, link.declared.to_string()),
    }
}

fn alternate_line(model: &Model, exchange: usize) -> Option<Located> {
    let node = &model.exchanges[exchange];
    let winner = model.alternates(exchange).selection.winners.first();
    Some(match model.alternate(exchange).ok()? {
        Some(alternate) => {
            let (other, by) = (shown(alternate.exchange), alternate.origin.old_clause());
            let missing = if model.exchange(alternate.exchange).is_none() {
                ", which does not exist"
            } else {
                ""
            };
            at(
                alternate.origin.old_line(),
                format!(
                    "exchange {} has the alternate {other}{by}{missing}",
                    shown(node.name)
                ),
            )
        }
        None => at(
            winner.map_or(node.old_line(), |policy| policy.line),
            format!("exchange {} has no alternate", shown(node.name)),
        ),
    })
}

fn queue_line(model: &Model, queue: usize) -> Located {
    let (line, what) = model.old_departure_text(queue, Action::Reject);
    let settings = model.settings(queue).first();
    let limit = match settings.on_arrival() {
        on_arrival if on_arrival.nacks => "nacks every message and ",
        on_arrival if !on_arrival.keeps() => "keeps no message and ",
        _ if settings.ttl.is_some() => "has a TTL and ",
        _ => "",
    };
    let what = if settings.is_stream {
        "is a stream"
    } else {
        &what
    };
    at(
        line,
        format!("queue {} {limit}{what}", model.queues[queue].name),
    )
}

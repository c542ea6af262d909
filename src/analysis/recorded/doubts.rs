//! The bindings that a recorded message may match by something that its recording left out.

use super::{Unknown, temporary_queues};
use crate::{
    contract::Message,
    model::{
        DEFAULT_EXCHANGE, ExchangeId, ExchangeKind, Model, Target,
        envelope::Envelope,
        headers::{Condition, Term, is_met},
        pattern::{self, Word},
        route::{Edge, Via},
        search::{Search, Shape, Start},
    },
    rabbitmq::headers::{EXTRA_KEY_HEADERS, X_DELAY},
    topology::{Binding, Destination, Table, recorded::RecordedPublish},
};
use std::{cell::OnceCell, collections::HashMap};

/// What stands for an id, and for a value that was not kept. No binding has it.
const NOT_KEPT: &str = "\u{0}not-kept";

/// What a recording writes for a UUID. For any other id it writes `0`.
const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

pub struct Doubts<'m, 't> {
    model: &'m Model<'t>,
    search: OnceCell<Search>,
    /// By their source, the bindings of the temporary queues that the model lacks.
    temporary_bindings: HashMap<ExchangeId, Vec<&'t Binding>>,
}

/// A message that matches exactly the bindings which the recorded one is sure to match.
pub fn stand_in(publish: &RecordedPublish) -> Message {
    let mut message = Message::new(&publish.exchange, &stand_in_key(publish));
    message.headers = publish.headers.clone();
    for name in &publish.headers_not_kept {
        if !EXTRA_KEY_HEADERS.contains(&name.as_str()) {
            message.headers.insert(name.clone(), NOT_KEPT.into());
        }
    }
    // A delay changes when a message arrives, and not where.
    message.headers.remove(X_DELAY);
    message
}

fn stand_in_key(publish: &RecordedPublish) -> String {
    let mut words: Vec<_> = publish.key.split('.').collect();
    for &position in &publish.words_with_ids {
        if let Some(word) = words.get_mut(position) {
            *word = NOT_KEPT;
        }
    }
    words.join(".")
}

impl<'m, 't> Doubts<'m, 't> {
    pub fn new(model: &'m Model<'t>) -> Self {
        let temporary = temporary_queues(model.topology);
        let mut temporary_bindings = HashMap::<_, Vec<_>>::new();
        for binding in &model.topology.bindings {
            if binding.destination_type == Destination::Queue
                && temporary.contains(binding.destination.as_str())
                && model.target(binding).is_none()
                && let Some(source) = model.exchange(&binding.source)
            {
                temporary_bindings.entry(source).or_default().push(binding);
            }
        }
        Doubts {
            model,
            search: OnceCell::new(),
            temporary_bindings,
        }
    }

    /// The ways out of `exchange` that `envelope`, a stand-in for `publish`, does not take, and
    /// that the real message may.
    pub fn at(
        &self,
        exchange: ExchangeId,
        envelope: &Envelope,
        publish: &RecordedPublish,
    ) -> Vec<Unknown> {
        match self.model.exchanges[exchange].kind {
            ExchangeKind::Headers if !publish.headers_not_kept.is_empty() => {
                self.by_headers(exchange, &envelope.headers)
            }
            ExchangeKind::Direct | ExchangeKind::Topic if has_ids(envelope) => {
                self.by_ids(exchange, publish)
            }
            _ => Vec::new(),
        }
    }

    fn by_headers(&self, exchange: ExchangeId, headers: &Table) -> Vec<Unknown> {
        let mut unknowns = Vec::new();
        for &id in &self.model.exchanges[exchange].outgoing {
            let condition = Condition::of(&self.model.bindings[id].declared.arguments);
            if condition.holds(headers) || !may_hold(&condition, headers) {
                continue;
            }
            for term in &condition.terms {
                if !is_met(term, headers) && is_not_kept(term, headers) {
                    unknowns.push(Unknown::HeaderNotKept {
                        header: term.0.to_owned(),
                        edge: self.model.edge(id),
                    });
                }
            }
        }
        unknowns
    }

    fn by_ids(&self, exchange: ExchangeId, publish: &RecordedPublish) -> Vec<Unknown> {
        let model = self.model;
        let mut shape = Shape::everything();
        shape.key = pattern::literal(&publish.key);
        for &position in &publish.words_with_ids {
            if let Some(word) = shape.key.get_mut(position) {
                *word = Word::One;
            }
        }
        let search = self.search.get_or_init(|| Search::new(&[model]));
        let mut unknowns = Vec::new();
        for id in model.candidates(search, exchange, Start::publish(exchange), &shape) {
            let (edge, wanted, declared_at) = if exchange == DEFAULT_EXCHANGE {
                let queue = model.queues[id].declared;
                let edge = Edge {
                    from: exchange,
                    via: Via::Name,
                    to: Target::Queue(id),
                };
                (edge, pattern::literal(&queue.name), &queue.location)
            } else {
                let binding = model.bindings[id].declared;
                (model.edge(id), model.pattern(id), &binding.location)
            };
            // A recording keeps every id that one of its own bindings names.
            let is_own_binding =
                exchange != DEFAULT_EXCHANGE && declared_at.file == publish.location.file;
            if !is_own_binding
                && !pattern::covers(&wanted, &shape.key)
                && may_match(&wanted, publish)
            {
                unknowns.push(Unknown::IdCollapsed { edge });
            }
        }
        unknowns
    }

    pub fn may_reach_temporary_queue(
        &self,
        exchange: ExchangeId,
        envelope: &Envelope,
        publish: &RecordedPublish,
    ) -> bool {
        let kind = self.model.exchanges[exchange].kind;
        let takes_key = |wanted: &[Word]| {
            let mut keys = envelope.keys.iter();
            keys.any(|key| pattern::covers(wanted, &pattern::literal(key)))
                || (has_ids(envelope) && may_match(wanted, publish))
        };
        let mut bindings = self.temporary_bindings.get(&exchange).into_iter().flatten();
        bindings.any(|binding| match kind {
            ExchangeKind::Direct => takes_key(&pattern::literal(&binding.routing_key)),
            ExchangeKind::Topic => takes_key(&pattern::topic(&binding.routing_key)),
            ExchangeKind::Headers => {
                may_hold(&Condition::of(&binding.arguments), &envelope.headers)
            }
            ExchangeKind::Fanout | ExchangeKind::OneOf | ExchangeKind::Plugin => true,
        })
    }
}

/// Whether the key is still the publisher's, with an id in it. Dead-lettering may replace it.
fn has_ids(envelope: &Envelope) -> bool {
    envelope.routing_key().contains(NOT_KEPT)
}

fn is_not_kept((name, _): &Term, headers: &Table) -> bool {
    headers.get(*name).is_some_and(|value| value == NOT_KEPT)
}

/// Whether `condition` holds for some values of the headers that were not kept.
fn may_hold(condition: &Condition, headers: &Table) -> bool {
    let may_be_met = |term: &Term| is_met(term, headers) || is_not_kept(term, headers);
    if condition.any {
        condition.terms.iter().any(may_be_met)
    } else {
        condition.terms.iter().all(may_be_met)
    }
}

/// Whether `wanted` matches the key of `publish` with some ids in it.
fn may_match(wanted: &[Word], publish: &RecordedPublish) -> bool {
    let words: Vec<_> = pattern::words(&publish.key).collect();
    let may_be = |position: usize, literal: &str| {
        words[position] == literal
            || (publish.words_with_ids.contains(&position) && has_form_of(literal, words[position]))
    };
    // For each number of words, whether the pattern so far can have taken that many.
    let mut taken = vec![false; words.len() + 1];
    taken[0] = true;
    for word in wanted {
        let mut next = vec![false; taken.len()];
        for count in 0..taken.len() {
            let follows_a_word = count > 0 && taken[count - 1];
            next[count] = match word {
                Word::Any => taken[count] || (count > 0 && next[count - 1]),
                Word::One => follows_a_word,
                Word::Literal(literal) => follows_a_word && may_be(count - 1, literal),
            };
        }
        taken = next;
    }
    taken[words.len()]
}

/// Whether a recording could write `example` for `word`: `user-17` has the form of `user-0`.
fn has_form_of(word: &str, example: &str) -> bool {
    let example = example.replace(NIL_UUID, "0");
    let (Some((before, _)), Some((_, after))) = (example.split_once('0'), example.rsplit_once('0'))
    else {
        return false;
    };
    let has_one_id = example.matches('0').count() == 1;
    let ids = word
        .strip_prefix(before)
        .and_then(|rest| rest.strip_suffix(after));
    ids.is_some_and(|ids| {
        let is_id = ids
            .chars()
            .all(|sign| sign.is_ascii_hexdigit() || sign == '-');
        ids.contains(|sign: char| sign.is_ascii_digit()) && (is_id || !has_one_id)
    })
}

//! Why a message did not reach a queue: the nearest binding, and how it differs.

use crate::{
    history::{Located, at},
    model::{
        DEFAULT_EXCHANGE, ExchangeKind, Model, Target, envelope::Envelope, headers,
        headers::Condition, journey::Hop, pattern, pattern::Word,
    },
    text::{count, shown},
    topology::Table,
};
use serde_json::Value;
use std::collections::HashSet;

/// How many bindings are looked at on the way back from one queue.
const MAX_TRIED: usize = 300;

/// Lower is nearer: how many words or headers differ, and then by how many letters.
type Distance = (usize, usize);

impl Model<'_> {
    /// Finishes the sentence "`name` is missing: ...".
    pub fn why_missing(&self, hop: &Hop, name: &str) -> Located {
        let Some(queue) = self.queue(name) else {
            return at(
                0,
                format!(
                    "the topology has no such queue{}",
                    self.old_queue_hint(name)
                ),
            );
        };
        let line = self.queues[queue].declared.line;
        if hop.copies.iter().any(|(holder, _)| *holder == queue) {
            return at(
                line,
                "the model predicts a copy there, and the broker disagrees",
            );
        }
        if let Some(leg) = hop
            .legs
            .iter()
            .find(|leg| leg.route.queues.binary_search(&queue).is_ok())
        {
            return match leg.envelope.barred.contains(&queue) {
                true => at(
                    line,
                    "RabbitMQ drops a message that returns to a queue without having been rejected",
                ),
                false => at(
                    line,
                    "the message reaches it, but its TTL or length limit is 0",
                ),
            };
        }
        let Some(leg) = hop.legs.last() else {
            return at(line, "the message is not routed");
        };
        let envelope = &leg.envelope;
        let origin = leg.source.map_or(0, |(queue, action)| {
            self.old_departure_text(queue, action).0
        });
        let Some(&start) = leg.route.exchanges.first() else {
            let (exchange, hint) = (envelope.exchange, self.old_exchange_hint(envelope.exchange));
            return at(
                origin,
                format!("the dead-letter exchange {exchange} does not exist{hint}"),
            );
        };
        if start == DEFAULT_EXCHANGE {
            return at(
                origin,
                format!(
                    "the default exchange goes by the key, which is {}",
                    shown(envelope.keys[0])
                ),
            );
        }
        let visited: HashSet<_> = leg.route.exchanges.iter().copied().collect();
        let (border, behind) = self.border(queue, &visited);
        if let Some((binding, difference)) = self.nearest(border.into_iter(), envelope, 1).pop() {
            let (link, condition) = (&self.bindings[binding], self.condition_text(binding));
            let mut place = String::new();
            if link.to != Target::Queue(queue) {
                place = format!(
                    " from {} to {}",
                    self.exchanges[link.from].name,
                    self.name(link.to)
                );
            }
            return at(
                link.declared.line,
                format!("its nearest binding is {condition}{place}, {difference}"),
            );
        }
        for &exchange in &leg.route.exchanges {
            let Ok(Some(alternate)) = self.alternate(exchange) else {
                continue;
            };
            let matched = self.matching(exchange, &envelope.keys, &envelope.headers);
            if let (Some(&binding), Some(next)) =
                (matched.first(), self.exchange(alternate.exchange))
                && behind.contains(&next)
            {
                let (from, condition) =
                    (self.exchanges[exchange].name, self.condition_text(binding));
                let text = format!(
                    "the alternate of {from} is not used, since the binding {condition} matches"
                );
                return at(self.bindings[binding].declared.line, text);
            }
        }
        match self.queues[queue]
            .incoming
            .first()
            .map(|&binding| self.bindings[binding].declared)
        {
            Some(binding) => {
                let (source, start) = (&binding.source, envelope.exchange);
                at(
                    binding.line,
                    format!(
                        "it is bound to {source}, which this message does not reach from {start}"
                    ),
                )
            }
            None => at(line, "no binding leads to it"),
        }
    }

    /// Walks back from `queue`. Gives the bindings at which the message turned away, and the exchanges behind them.
    fn border(&self, queue: usize, visited: &HashSet<usize>) -> (Vec<usize>, HashSet<usize>) {
        let (mut border, mut behind) = (Vec::new(), HashSet::new());
        let mut pending: Vec<_> = self.queues[queue]
            .incoming
            .iter()
            .copied()
            .take(MAX_TRIED)
            .collect();
        for position in 0..MAX_TRIED {
            let Some(&binding) = pending.get(position) else {
                break;
            };
            let from = self.bindings[binding].from;
            if visited.contains(&from) {
                border.push(binding);
            } else if behind.insert(from) {
                pending.extend(self.exchanges[from].incoming.iter().take(MAX_TRIED));
            }
        }
        (border, behind)
    }

    /// The `wanted` nearest of these bindings, none of which matches, each with a clause that says why.
    pub fn nearest(
        &self,
        bindings: impl Iterator<Item = usize>,
        envelope: &Envelope,
        wanted: usize,
    ) -> Vec<(usize, String)> {
        let difference = |binding: usize| {
            let link = &self.bindings[binding];
            let key = &link.declared.routing_key;
            match self.exchanges[link.from].kind {
                ExchangeKind::Headers => {
                    header_difference(&Condition::of(&link.declared.arguments), &envelope.headers)
                }
                ExchangeKind::Direct
                    if pattern::covers(
                        &pattern::topic(key),
                        &pattern::literal(envelope.keys[0]),
                    ) =>
                {
                    ((0, 0), "but a direct exchange has no wildcards".into())
                }
                _ => key_difference(&self.pattern(binding), envelope.keys[0]),
            }
        };
        let mut all: Vec<_> = bindings
            .map(|binding| (difference(binding), binding))
            .collect();
        all.sort_by_key(|((distance, _), binding)| (*distance, *binding));
        all.into_iter()
            .take(wanted)
            .map(|((_, text), binding)| (binding, text))
            .collect()
    }
}

fn key_difference(pattern: &[Word], key: &str) -> (Distance, String) {
    let words = pattern::literal(key);
    let text = |word: &Word<'_>| match *word {
        Word::Literal(text) => shown(text).to_owned(),
        Word::One => "*".to_owned(),
        Word::Any => "#".to_owned(),
    };
    // Words line up from the front as far as the first `#`, and from the back after the last.
    let head = pattern
        .iter()
        .position(|word| *word == Word::Any)
        .unwrap_or(pattern.len());
    let tail = pattern[head..]
        .iter()
        .rev()
        .take_while(|word| **word != Word::Any)
        .count();
    let pairs = pattern[..head]
        .iter()
        .zip(&words)
        .chain(pattern.iter().rev().zip(words.iter().rev()).take(tail));
    let wrong: Vec<_> = pairs
        .filter(|(wanted, word)| **wanted != Word::One && wanted != word)
        .collect();
    let needed = pattern.iter().filter(|word| **word != Word::Any).count();
    let stretches = head < pattern.len();
    if words.len() < needed || !stretches && words.len() > needed {
        let (least, needs) = (
            if stretches { "at least " } else { "" },
            count(needed, "word"),
        );
        let distance = (wrong.len() + needed.abs_diff(words.len()), 9);
        return (
            distance,
            format!(
                "which needs {least}{needs} where the key has {}",
                words.len()
            ),
        );
    }
    let Some((wanted, found)) = wrong
        .first()
        .map(|(wanted, word)| (text(wanted), text(word)))
    else {
        return ((2, 0), "whose middle words the key lacks".into());
    };
    let (letters, remark) = match wanted.to_lowercase() == found.to_lowercase() {
        true => (0, "; letter case counts"),
        false if wanted.contains(['*', '#']) => (1, "; a wildcard must be a whole word"),
        false => (strsim::osa_distance(&wanted, &found).min(8), ""),
    };
    (
        (wrong.len(), letters),
        format!("which has `{wanted}` where the key has `{found}`{remark}"),
    )
}

fn header_difference(condition: &Condition, headers: &Table) -> (Distance, String) {
    let plain = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let unmet = condition
        .terms
        .iter()
        .filter(|term| !headers::is_met(term, headers));
    let described = unmet.map(|&(name, wanted)| match headers.get(name) {
        Some(found) => {
            let (letters, remark) = match (plain(wanted), plain(found)) {
                (a, b) if a == b || wanted.is_number() && wanted.as_f64() == found.as_f64() => {
                    (0, "; the types differ")
                }
                (a, b) if a.to_lowercase() == b.to_lowercase() => (0, "; letter case counts"),
                _ => (2, ""),
            };
            (
                letters,
                format!("which needs {name} = {wanted} where the message has {found}{remark}"),
            )
        }
        None => match headers
            .keys()
            .find(|other| other.eq_ignore_ascii_case(name))
        {
            Some(other) => (
                1,
                format!("which needs the header {name} where the message has {other}"),
            ),
            None => (3, format!("which needs the header {name} = {wanted}")),
        },
    });
    let described: Vec<_> = described.collect();
    let unmet = if condition.any { 1 } else { described.len() };
    match described.into_iter().min() {
        Some((letters, text)) => ((unmet, letters), text),
        None => (
            (9, 0),
            "which compares no header, and so matches nothing".into(),
        ),
    }
}

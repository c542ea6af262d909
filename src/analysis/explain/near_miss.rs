//! Of the bindings that do not match a message, which come nearest, and how they differ from it.

use super::blame::Blame;
use crate::{
    model::{
        BindingId, ExchangeKind, Model,
        envelope::Envelope,
        headers::{self, Condition},
        pattern::{self, Word},
    },
    source::Location,
    text::shown,
    topology::{BindingKey, ObjectKey, Table},
};
use serde_json::Value;

/// A misspelled word counts as at most this many letters off. A wrong number of words counts as
/// one more, so that any misspelling is nearer.
const MAX_LETTERS: usize = 8;

/// What a binding asks of a message.
#[derive(Clone, Debug)]
pub enum BindingCondition {
    Key(String),
    /// The binding's arguments, with `x-match`.
    Headers(Table),
    /// The exchange takes no notice of the binding's key.
    AnyKey,
}

/// A binding that does not match.
#[derive(Clone, Debug)]
pub struct NearMiss {
    pub binding: BindingKey,
    pub location: Location,
    pub condition: BindingCondition,
    pub difference: Difference,
}

#[derive(Clone, Debug)]
pub enum Difference {
    /// The binding would match on a topic exchange.
    WildcardOnDirectExchange,
    /// The binding would match if the wildcards in the message's key were wildcards.
    WildcardInKey,
    /// The exchange is direct, and compares keys whole.
    OtherKey { found: String, hint: Option<Hint> },
    /// The pattern has no `#`, and the key has another number of words.
    WordCount { needed: usize, found: usize },
    /// The key is too short even if each `#` stands for no word.
    TooFewWords { needed: usize, found: usize },
    /// The key lacks the words that stand between two `#`.
    MiddleWords,
    /// The first word that differs.
    Word {
        wanted: String,
        found: String,
        hint: Option<Hint>,
    },
    /// Of the headers that do not match, those that come nearest. There is at least one.
    Headers(Vec<HeaderMismatch>),
    /// The binding has `x-match: any` and no header to compare.
    NoHeaderCompared,
}

#[derive(Clone, Debug)]
pub enum HeaderMismatch {
    Value {
        name: String,
        wanted: Value,
        found: Value,
        hint: Option<Hint>,
    },
    /// The message has the header in another letter case.
    NameCase {
        wanted: String,
        found: String,
    },
    Absent {
        name: String,
        wanted: Value,
    },
}

/// A common mistake that accounts for a difference.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    LetterCase,
    /// As in `order*`, where the `*` is an ordinary character.
    WildcardWithinWord,
    /// The message's key has a `*` or a `#` for a word.
    WildcardInKey,
    /// As with `1` and `"1"`.
    TypesDiffer,
}

/// How far a binding is from matching. Lower is nearer, and the first field counts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// How many words or headers differ.
    parts: usize,
    /// By how many letters one of them differs, or a rank that stands in for that.
    letters: usize,
}

struct Comparison {
    distance: Distance,
    difference: Difference,
}

/// A word of a pattern, and the different word of the key that lines up with it.
struct WrongWord<'a> {
    wanted: &'a str,
    found: &'a str,
}

impl BindingCondition {
    pub fn of(model: &Model, binding: BindingId) -> BindingCondition {
        let edge = &model.bindings[binding];
        match model.exchanges[edge.from].kind {
            ExchangeKind::Headers => BindingCondition::Headers(edge.declared.arguments.clone()),
            ExchangeKind::Fanout | ExchangeKind::OneOf => BindingCondition::AnyKey,
            ExchangeKind::Direct | ExchangeKind::Topic | ExchangeKind::Plugin => {
                BindingCondition::Key(edge.declared.routing_key.clone())
            }
        }
    }
}

impl NearMiss {
    pub fn blame(&self) -> Blame {
        Blame {
            object: Some(ObjectKey::Binding(self.binding.clone())),
            location: Some(self.location.clone()),
            vhost: None,
        }
    }
}

/// The `wanted` nearest of `bindings`, none of which may match. The nearest comes first.
pub fn nearest(
    model: &Model,
    bindings: &[BindingId],
    envelope: &Envelope,
    wanted: usize,
) -> Vec<NearMiss> {
    let mut compared: Vec<_> = bindings
        .iter()
        .map(|&binding| (binding, compare(model, binding, envelope)))
        .collect();
    compared.sort_by_key(|(binding, comparison)| (comparison.distance, *binding));
    compared
        .into_iter()
        .take(wanted)
        .map(|(binding, comparison)| {
            let declared = model.bindings[binding].declared;
            NearMiss {
                binding: declared.key(),
                location: declared.location.clone(),
                condition: BindingCondition::of(model, binding),
                difference: comparison.difference,
            }
        })
        .collect()
}

fn compare(model: &Model, binding: BindingId, envelope: &Envelope) -> Comparison {
    let edge = &model.bindings[binding];
    let key = envelope.routing_key();
    let matches_as_topic = || {
        let as_topic = pattern::topic(&edge.declared.routing_key);
        pattern::covers(&as_topic, &pattern::literal(key))
    };
    match model.exchanges[edge.from].kind {
        ExchangeKind::Headers => {
            compare_headers(&Condition::of(&edge.declared.arguments), &envelope.headers)
        }
        ExchangeKind::Direct if matches_as_topic() => Comparison {
            distance: Distance {
                parts: 0,
                letters: 0,
            },
            difference: Difference::WildcardOnDirectExchange,
        },
        ExchangeKind::Direct => compare_whole_keys(&edge.declared.routing_key, key),
        _ => compare_with_pattern(&model.pattern(binding), key),
    }
}

/// Words still say how near the binding is, although a direct exchange knows of none.
fn compare_whole_keys(bound: &str, key: &str) -> Comparison {
    let hint = if bound.to_lowercase() == key.to_lowercase() {
        Some(Hint::LetterCase)
    } else {
        pattern::words(key)
            .any(is_wildcard)
            .then_some(Hint::WildcardInKey)
    };
    Comparison {
        distance: compare_key(&pattern::literal(bound), key).distance,
        difference: Difference::OtherKey {
            found: key.to_owned(),
            hint,
        },
    }
}

fn compare_with_pattern(pattern: &[Word], key: &str) -> Comparison {
    let mut comparison = compare_key(pattern, key);
    // A differing word has a hint of its own.
    if !matches!(comparison.difference, Difference::Word { .. })
        && pattern::words(key).any(is_wildcard)
        && pattern::covers(&pattern::topic(key), pattern)
    {
        comparison.difference = Difference::WildcardInKey;
    }
    comparison
}

fn is_wildcard(word: &str) -> bool {
    word == "*" || word == "#"
}

fn compare_key(pattern: &[Word], key: &str) -> Comparison {
    let words: Vec<_> = pattern::words(key).collect();
    let wrong_words = wrong_words(pattern, &words);

    let needed = pattern.iter().filter(|word| **word != Word::Any).count();
    let found = words.len();
    let wrong_length = |difference| Comparison {
        distance: Distance {
            parts: wrong_words.len() + needed.abs_diff(found),
            letters: MAX_LETTERS + 1,
        },
        difference,
    };
    if !pattern.contains(&Word::Any) && found != needed {
        return wrong_length(Difference::WordCount { needed, found });
    }
    if found < needed {
        return wrong_length(Difference::TooFewWords { needed, found });
    }

    let Some(first) = wrong_words.first() else {
        return Comparison {
            distance: Distance {
                parts: 2,
                letters: 0,
            },
            difference: Difference::MiddleWords,
        };
    };
    Comparison {
        distance: Distance {
            parts: wrong_words.len(),
            letters: first.letters(),
        },
        difference: Difference::Word {
            wanted: first.wanted.to_owned(),
            found: first.found.to_owned(),
            hint: first.hint(),
        },
    }
}

/// Words line up from the front as far as the first `#`, and from the back as far as the last.
fn wrong_words<'a>(pattern: &[Word<'a>], words: &[&'a str]) -> Vec<WrongWord<'a>> {
    let is_fixed = |word: &&Word| **word != Word::Any;
    let (front, rest) = pattern.split_at(pattern.iter().take_while(is_fixed).count());
    let back = rest.iter().rev().take_while(is_fixed);
    let lined_up = front.iter().zip(words).chain(back.zip(words.iter().rev()));
    lined_up
        .filter_map(|(word, &found)| match *word {
            Word::Literal(wanted) if wanted != found => Some(WrongWord { wanted, found }),
            _ => None,
        })
        .collect()
}

/// Words are compared as a person sees them, so an empty one counts as its two quotes.
impl WrongWord<'_> {
    fn hint(&self) -> Option<Hint> {
        if shown(self.wanted).to_lowercase() == shown(self.found).to_lowercase() {
            Some(Hint::LetterCase)
        } else if is_wildcard(self.found) {
            Some(Hint::WildcardInKey)
        } else if self.wanted.contains(['*', '#']) {
            Some(Hint::WildcardWithinWord)
        } else {
            None
        }
    }

    fn letters(&self) -> usize {
        match self.hint() {
            Some(Hint::LetterCase) => 0,
            Some(_) => 1,
            None => strsim::osa_distance(shown(self.wanted), shown(self.found)).min(MAX_LETTERS),
        }
    }
}

fn compare_headers(condition: &Condition, headers: &Table) -> Comparison {
    let mut mismatches: Vec<_> = condition
        .terms
        .iter()
        .filter(|term| !headers::is_met(term, headers))
        .map(|&(name, wanted)| HeaderMismatch::of(name, wanted, headers))
        .collect();
    let Some(best_rank) = mismatches.iter().map(HeaderMismatch::rank).min() else {
        // No message can match such a binding, so nearly any other is of more interest.
        return Comparison {
            distance: Distance {
                parts: 9,
                letters: 0,
            },
            difference: Difference::NoHeaderCompared,
        };
    };
    let distance = Distance {
        parts: if condition.any { 1 } else { mismatches.len() },
        letters: best_rank,
    };
    mismatches.retain(|mismatch| mismatch.rank() == best_rank);
    Comparison {
        distance,
        difference: Difference::Headers(mismatches),
    }
}

impl HeaderMismatch {
    fn of(name: &str, wanted: &Value, headers: &Table) -> HeaderMismatch {
        if let Some(found) = headers.get(name) {
            return HeaderMismatch::Value {
                name: name.to_owned(),
                wanted: wanted.clone(),
                found: found.clone(),
                hint: hint_for_values(wanted, found),
            };
        }
        match headers.keys().find(|key| key.eq_ignore_ascii_case(name)) {
            Some(found) => HeaderMismatch::NameCase {
                wanted: name.to_owned(),
                found: found.clone(),
            },
            None => HeaderMismatch::Absent {
                name: name.to_owned(),
                wanted: wanted.clone(),
            },
        }
    }

    /// Lower is more likely to be a slip.
    fn rank(&self) -> usize {
        match self {
            HeaderMismatch::Value { hint: Some(_), .. } => 0,
            HeaderMismatch::NameCase { .. } => 1,
            HeaderMismatch::Value { hint: None, .. } => 2,
            HeaderMismatch::Absent { .. } => 3,
        }
    }
}

fn hint_for_values(wanted: &Value, found: &Value) -> Option<Hint> {
    let unquoted = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let wanted_text = unquoted(wanted);
    let found_text = unquoted(found);
    let is_same_number = wanted.is_number() && wanted.as_f64() == found.as_f64();
    if wanted_text == found_text || is_same_number {
        Some(Hint::TypesDiffer)
    } else if wanted_text.to_lowercase() == found_text.to_lowercase() {
        Some(Hint::LetterCase)
    } else {
        None
    }
}

//! The distinct messages that were published in one vhost.
//!
//! Which ids and header values matter is known only at the end, since a binding may be declared
//! after a publish. So they are held until then, unless they vary so much that memory would follow
//! the traffic. What is given up early is marked in the recording like anything else that is not kept.

use super::examples::{ExampleKey, Examples};
use crate::{
    broker::recorder::Publish,
    source::Location,
    topology::{Table, recorded::RecordedPublish},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// How many values are held of a key or a header on which no route is known to depend.
const MAX_SPARE_VALUES: usize = 100;
/// How many values are kept of a header that something reads, and how many combinations of headers.
const MAX_KEPT_VALUES: usize = 1000;

#[derive(Default)]
pub struct Messages {
    by_shape: HashMap<Shape, Variants>,
}

/// What messages have in common that differ only in ids and header values.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    exchange: String,
    key_without_ids: String,
    header_names: Vec<String>,
}

/// The messages of one shape.
#[derive(Default)]
struct Variants {
    all: HashSet<Variant>,
    /// Whether keys get their examples as they come.
    has_too_many_keys: bool,
    /// The positions of the headers whose values have been given up.
    headers_given_up: HashSet<usize>,
    /// How many variants there were after they were last thinned out.
    size_when_thinned: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Variant {
    key: Key,
    /// In the order of the shape's names. `None` where the value has been given up.
    header_values: Vec<Option<Value>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Real(String),
    Example(ExampleKey),
}

/// What is known of a vhost while clients are still at work.
#[derive(Clone, Copy)]
pub struct Knowledge<'a> {
    pub examples: &'a Examples,
    /// The headers on which a route may depend.
    pub wanted_headers: &'a HashSet<String>,
}

impl Messages {
    /// The number of messages, if ids and header values make no difference.
    pub fn shapes(&self) -> usize {
        self.by_shape.len()
    }

    pub fn add(&mut self, mut publish: Publish, known: Knowledge) {
        known.examples.replace_in_table(&mut publish.headers);
        let shape = Shape {
            exchange: publish.exchange,
            key_without_ids: Examples::key_without_any_id(&publish.key),
            header_names: publish.headers.keys().cloned().collect(),
        };
        let variant = Variant {
            key: Key::Real(publish.key),
            header_values: publish.headers.into_values().map(Some).collect(),
        };
        match self.by_shape.get_mut(&shape) {
            Some(variants) => variants.add(variant, &shape, known),
            None => self
                .by_shape
                .entry(shape)
                .or_default()
                .all
                .extend([variant]),
        }
    }

    /// Every message, to the real name of its exchange, with all the values that are still held.
    /// Those whose keys get the same example are repeated.
    pub fn finish(self, known: Knowledge) -> Vec<RecordedPublish> {
        let mut publishes = Vec::new();
        for (shape, mut variants) in self.by_shape {
            variants.thin_out(&shape, known);
            let all = variants.all.into_iter();
            publishes.extend(all.map(|variant| variant.into_publish(&shape, known)));
        }
        publishes
    }
}

impl Variants {
    fn add(&mut self, variant: Variant, shape: &Shape, known: Knowledge) {
        let reduced = self.reduced(variant, shape, known);
        self.all.insert(reduced);
        // Waiting until the number has doubled keeps the cost of each message constant.
        if self.all.len() > MAX_SPARE_VALUES.max(2 * self.size_when_thinned) {
            self.thin_out(shape, known);
        }
    }

    fn thin_out(&mut self, shape: &Shape, known: Knowledge) {
        let keys: HashSet<_> = self.all.iter().map(|variant| &variant.key).collect();
        self.has_too_many_keys |= keys.len() > MAX_SPARE_VALUES;
        let is_wanted = |header: usize| known.wanted_headers.contains(&shape.header_names[header]);
        let headers = 0..shape.header_names.len();
        for header in headers.clone() {
            if !is_wanted(header) && self.count_values(header) > MAX_SPARE_VALUES {
                self.headers_given_up.insert(header);
            }
        }
        self.reduce_all(shape, known);

        while self.count_combinations() > MAX_KEPT_VALUES {
            let varying = headers
                .clone()
                .filter(|&header| self.count_values(header) > 1);
            let Some(header) =
                varying.max_by_key(|&header| (!is_wanted(header), self.count_values(header)))
            else {
                break;
            };
            self.headers_given_up.insert(header);
            self.reduce_all(shape, known);
        }
        self.size_when_thinned = self.all.len();
    }

    fn count_values(&self, header: usize) -> usize {
        let values = self
            .all
            .iter()
            .map(|variant| &variant.header_values[header]);
        values.collect::<HashSet<_>>().len()
    }

    fn count_combinations(&self) -> usize {
        let combinations = self.all.iter().map(|variant| &variant.header_values);
        combinations.collect::<HashSet<_>>().len()
    }

    fn reduce_all(&mut self, shape: &Shape, known: Knowledge) {
        let all = std::mem::take(&mut self.all).into_iter();
        self.all = all
            .map(|variant| self.reduced(variant, shape, known))
            .collect();
    }

    /// `variant` without what has been given up.
    fn reduced(&self, mut variant: Variant, shape: &Shape, known: Knowledge) -> Variant {
        if self.has_too_many_keys {
            variant.key = Key::Example(variant.key.into_example(shape, known));
        }
        for &header in &self.headers_given_up {
            variant.header_values[header] = None;
        }
        variant
    }
}

impl Key {
    fn into_example(self, shape: &Shape, known: Knowledge) -> ExampleKey {
        match self {
            Key::Real(key) => known.examples.key(&shape.exchange, &key),
            Key::Example(example) => example,
        }
    }
}

impl Variant {
    fn into_publish(self, shape: &Shape, known: Knowledge) -> RecordedPublish {
        let key = self.key.into_example(shape, known);
        let mut headers = Table::new();
        let mut headers_not_kept = Vec::new();
        for (name, value) in shape.header_names.iter().zip(self.header_values) {
            match value {
                Some(value) => drop(headers.insert(name.clone(), value)),
                None => headers_not_kept.push(name.clone()),
            }
        }
        RecordedPublish {
            exchange: shape.exchange.clone(),
            key: key.text,
            words_with_ids: key.words_with_ids,
            headers,
            headers_not_kept,
            location: Location::default(),
        }
    }
}

//! Chooses the example that stands in a recording for a name, a key or a value that may differ from
//! one run to the next.

use super::ids::{EXAMPLE_ID, Ids};
use crate::{
    model::pattern,
    rabbitmq::housekeeping::without_random_end,
    topology::{Binding, Destination, Table, Topology},
};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// What is known so far of one vhost.
pub struct Examples {
    /// The names, keys and argument values of `--definitions`. They are the same in every run.
    given: HashSet<String>,
    /// From `--keep-header`.
    kept_headers: Vec<String>,
    /// The example for each name that a client has used.
    exchanges: HashMap<String, String>,
    queues: HashMap<String, String>,
    temporary_queues: HashSet<String>,
    /// For each word with an id, the binding keys that have it.
    binding_keys_by_word: HashMap<String, HashSet<String>>,
}

/// A routing key, in which ids may have been replaced.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ExampleKey {
    pub text: String,
    pub words_with_ids: Vec<usize>,
}

impl Examples {
    pub fn new(given: &Topology, kept_headers: &[String]) -> Examples {
        let mut examples = Examples {
            given: HashSet::new(),
            kept_headers: kept_headers.to_vec(),
            exchanges: HashMap::new(),
            queues: HashMap::new(),
            temporary_queues: HashSet::new(),
            binding_keys_by_word: HashMap::new(),
        };
        for exchange in &given.exchanges {
            examples.given.insert(exchange.name.clone());
        }
        for queue in &given.queues {
            examples.given.insert(queue.name.clone());
            examples.note_used_queue(&queue.name);
        }
        for binding in &given.bindings {
            examples.given.insert(binding.routing_key.clone());
            let texts = binding.arguments.values().filter_map(Value::as_str);
            examples.given.extend(texts.map(str::to_owned));
            examples.note_binding_key(&binding.routing_key);
        }
        examples
    }

    pub fn note_declared_exchange(&mut self, name: &str) {
        let example = self.without_ids(name, Ids::Long);
        self.exchanges.insert(name.to_owned(), example);
    }

    pub fn note_lasting_queue(&mut self, name: &str) {
        let example = self.without_ids(name, Ids::Long);
        self.queues.insert(name.to_owned(), example);
    }

    /// Even a short number in such a name is likely to be a counter or a process id.
    pub fn note_temporary_queue(&mut self, name: &str) {
        let example = self.without_ids(name, Ids::All);
        self.queues.insert(name.to_owned(), example);
        self.temporary_queues.insert(name.to_owned());
    }

    /// Notes a queue that somebody else may have declared.
    pub fn note_used_queue(&mut self, name: &str) {
        let example = self.queue(name);
        self.queues.insert(name.to_owned(), example);
    }

    /// `key` is as the recording has it.
    pub fn note_binding_key(&mut self, key: &str) {
        for word in pattern::words(key) {
            if Ids::All.replace_in(word).is_some() {
                let keys = self.binding_keys_by_word.entry(word.to_owned());
                keys.or_default().insert(key.to_owned());
            }
        }
    }

    pub fn exchange(&self, name: &str) -> String {
        let declared = self.exchanges.get(name).cloned();
        declared.unwrap_or_else(|| self.without_ids(name, Ids::Uuids))
    }

    pub fn queue(&self, name: &str) -> String {
        let used = self.queues.get(name).cloned();
        used.unwrap_or_else(|| self.without_ids(name, Ids::Uuids))
    }

    /// A number in the key of a lasting queue's binding was chosen by a person, however long it is.
    pub fn binding_key(&self, binding: &Binding) -> String {
        let destination = &binding.destination;
        let is_made_for_one_run = match binding.destination_type {
            Destination::Exchange => self.exchange(destination) != *destination,
            Destination::Queue => {
                self.temporary_queues.contains(destination)
                    || self.queue(destination) != *destination
            }
        };
        let ids = if is_made_for_one_run {
            Ids::Long
        } else {
            Ids::Uuids
        };
        let key = &binding.routing_key;
        self.generated_name(key)
            .unwrap_or_else(|| self.without_ids(key, ids))
    }

    /// What all the keys have in common that may come to share an example with `key`.
    pub fn key_without_any_id(key: &str) -> String {
        match without_random_end(key) {
            Some(start) => format!("{start}{EXAMPLE_ID}"),
            None => Ids::All.example_of(key),
        }
    }

    /// An id stays where a route is known to depend on it.
    pub fn key(&self, exchange: &str, key: &str) -> ExampleKey {
        if let Some(name) = self.generated_name(key) {
            return ExampleKey::exact(name);
        }
        let names_a_queue = exchange.is_empty() && self.queues.contains_key(key);
        if names_a_queue {
            return ExampleKey::exact(key.to_owned());
        }
        let mut words = Vec::new();
        let mut words_with_ids = Vec::new();
        for (position, word) in key.split('.').enumerate() {
            match Ids::All.replace_in(word) {
                Some(example) if !self.is_bound(word, key) => {
                    words.push(example);
                    words_with_ids.push(position);
                }
                _ => words.push(word.to_owned()),
            }
        }
        ExampleKey {
            text: words.join("."),
            words_with_ids,
        }
    }

    /// Replaces UUIDs and generated names in the values of headers or arguments.
    pub fn replace_in_table(&self, table: &mut Table) {
        for (name, value) in table {
            if !self.kept_headers.contains(name) {
                self.replace_in_value(value);
            }
        }
    }

    fn replace_in_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let generated = self.generated_name(text);
                *text = generated.unwrap_or_else(|| self.without_ids(text, Ids::Uuids));
            }
            Value::Array(items) => {
                for item in items {
                    self.replace_in_value(item);
                }
            }
            Value::Object(table) => self.replace_in_table(table),
            _ => {}
        }
    }

    /// Whether a binding that matches `key` has this very `word`.
    fn is_bound(&self, word: &str, key: &str) -> bool {
        let Some(binding_keys) = self.binding_keys_by_word.get(word) else {
            return false;
        };
        let words = pattern::literal(key);
        binding_keys
            .iter()
            .any(|binding_key| pattern::covers(&pattern::topic(binding_key), &words))
    }

    /// The example for `text`, if that is the generated name of a queue or an exchange.
    fn generated_name(&self, text: &str) -> Option<String> {
        match self.queues.get(text).or_else(|| self.exchanges.get(text)) {
            Some(example) => (example != text).then(|| example.clone()),
            None => without_random_end(text).map(|_| self.without_ids(text, Ids::Uuids)),
        }
    }

    fn without_ids(&self, text: &str, ids: Ids) -> String {
        if self.given.contains(text) {
            return text.to_owned();
        }
        match without_random_end(text) {
            Some(start) => format!("{}{EXAMPLE_ID}", ids.example_of(start)),
            None => ids.example_of(text),
        }
    }
}

impl ExampleKey {
    fn exact(text: String) -> ExampleKey {
        ExampleKey {
            text,
            words_with_ids: Vec::new(),
        }
    }
}

//! What clients have declared, needed and consumed in one vhost, and the names that it gets.

use super::examples::Examples;
use crate::topology::{
    Binding, Destination, Exchange, ObjectKey, Queue, Topology,
    formats::recording::{Writer, is_temporary},
};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// Keys and arguments have their examples already. Names are still the real ones, since the example
/// of a name depends on all the bindings that its object gets.
#[derive(Default)]
pub struct Declarations {
    /// Each is known by its JSON, since one name may be declared in two ways.
    exchanges: HashMap<String, Exchange>,
    queues: HashMap<String, DeclaredQueue>,
    bindings: HashMap<String, Binding>,
    needs: HashSet<ObjectKey>,
    consumed: HashSet<String>,
    /// For each name that the broker gave a queue, the provisional one by which it is known here.
    provisional_names: HashMap<String, String>,
}

struct DeclaredQueue {
    queue: Queue,
    is_exclusive: bool,
}

/// The names in the recording, by the real names.
pub struct Renaming<'a> {
    examples: &'a Examples,
    exchanges: HashMap<&'a str, String>,
    queues: HashMap<&'a str, String>,
}

/// For each real name, all that was declared about its object, in a form that has no real name.
type Descriptions<'a> = HashMap<&'a str, BTreeSet<String>>;

impl Declarations {
    pub fn size(&self) -> usize {
        let objects = self.exchanges.len() + self.queues.len() + self.bindings.len();
        objects + self.needs.len() + self.consumed.len()
    }

    pub fn add_exchange(&mut self, mut exchange: Exchange, examples: &mut Examples) {
        examples.note_declared_exchange(&exchange.name);
        examples.replace_in_table(&mut exchange.arguments);
        self.exchanges.insert(json!(exchange).to_string(), exchange);
    }

    pub fn add_queue(&mut self, queue: Queue, examples: &mut Examples) {
        if is_temporary(&queue) {
            examples.note_temporary_queue(&queue.name);
        } else {
            examples.note_lasting_queue(&queue.name);
        }
        let is_exclusive = false;
        self.insert_queue(
            DeclaredQueue {
                queue,
                is_exclusive,
            },
            examples,
        );
    }

    pub fn add_exclusive_queue(&mut self, queue: Queue, examples: &mut Examples) {
        examples.note_temporary_queue(&queue.name);
        let is_exclusive = true;
        self.insert_queue(
            DeclaredQueue {
                queue,
                is_exclusive,
            },
            examples,
        );
    }

    fn insert_queue(&mut self, mut declared: DeclaredQueue, examples: &Examples) {
        examples.replace_in_table(&mut declared.queue.arguments);
        let identity = json!([declared.queue, declared.is_exclusive]).to_string();
        self.queues.insert(identity, declared);
    }

    pub fn name_queue(&mut self, provisional: String, name: String) {
        self.provisional_names.insert(name, provisional);
    }

    pub fn add_binding(&mut self, mut binding: Binding, examples: &mut Examples) {
        if binding.destination_type == Destination::Queue {
            binding.destination = self.used_queue(binding.destination, examples);
        }
        binding.routing_key = examples.binding_key(&binding);
        examples.note_binding_key(&binding.routing_key);
        examples.replace_in_table(&mut binding.arguments);
        self.bindings.insert(json!(binding).to_string(), binding);
    }

    pub fn add_need(&mut self, object: ObjectKey, examples: &mut Examples) {
        let object = match object {
            ObjectKey::Queue(name) => ObjectKey::Queue(self.used_queue(name, examples)),
            other => other,
        };
        self.needs.insert(object);
    }

    pub fn add_consumed(&mut self, queue: String, examples: &mut Examples) {
        let queue = self.used_queue(queue, examples);
        self.consumed.insert(queue);
    }

    /// Notes that a client has used a queue, and gives the name by which it is known here.
    fn used_queue(&self, name: String, examples: &mut Examples) -> String {
        let name = self.provisional_names.get(&name).cloned().unwrap_or(name);
        examples.note_used_queue(&name);
        name
    }

    pub fn renaming<'a>(&'a self, examples: &'a Examples) -> Renaming<'a> {
        let mut exchanges = Descriptions::new();
        for exchange in self.exchanges.values() {
            let flags = [exchange.durable, exchange.auto_delete, exchange.internal];
            let settings = json!([exchange.kind, flags, exchange.arguments]);
            let description = exchanges.entry(&exchange.name).or_default();
            description.insert(settings.to_string());
        }
        let mut queues = Descriptions::new();
        for DeclaredQueue {
            queue,
            is_exclusive,
        } in self.queues.values()
        {
            let settings = json!([
                queue.durable,
                queue.auto_delete,
                is_exclusive,
                queue.arguments
            ]);
            let description = queues.entry(&queue.name).or_default();
            description.insert(settings.to_string());
        }
        for binding in self.bindings.values() {
            if binding.destination_type == Destination::Queue {
                let source = examples.exchange(&binding.source);
                let route = json!([source, binding.routing_key, binding.arguments]);
                let description = queues.entry(&binding.destination).or_default();
                description.insert(route.to_string());
            }
        }
        Renaming {
            examples,
            exchanges: distinct_names(&exchanges, |name| examples.exchange(name)),
            queues: distinct_names(&queues, |name| examples.queue(name)),
        }
    }

    /// Writes everything under its name in the recording, and gives the objects as written.
    pub fn write(&self, vhost: &str, renaming: &Renaming, writer: &mut Writer) -> Topology {
        let mut written = Topology::default();
        for exchange in self.exchanges.values() {
            let mut exchange = exchange.clone();
            exchange.name = renaming.exchange(&exchange.name);
            writer.add_exchange(vhost, &exchange);
            written.exchanges.push(exchange);
        }
        for declared in self.queues.values() {
            let mut queue = declared.queue.clone();
            queue.name = renaming.queue(&queue.name);
            if declared.is_exclusive {
                writer.add_exclusive_queue(vhost, &queue);
            } else {
                writer.add_queue(vhost, &queue);
            }
            written.queues.push(queue);
        }
        for binding in self.bindings.values() {
            let mut binding = binding.clone();
            binding.source = renaming.exchange(&binding.source);
            binding.destination = match binding.destination_type {
                Destination::Exchange => renaming.exchange(&binding.destination),
                Destination::Queue => renaming.queue(&binding.destination),
            };
            writer.add_binding(vhost, &binding);
            written.bindings.push(binding);
        }
        for need in &self.needs {
            let renamed = match need {
                ObjectKey::Exchange(name) => ObjectKey::Exchange(renaming.exchange(name)),
                ObjectKey::Queue(name) => ObjectKey::Queue(renaming.queue(name)),
                other => other.clone(),
            };
            writer.add_need(vhost, &renamed);
        }
        for queue in &self.consumed {
            writer.add_consumed(vhost, &renaming.queue(queue));
        }
        written
    }
}

impl Renaming<'_> {
    pub fn exchange(&self, name: &str) -> String {
        let declared = self.exchanges.get(name).cloned();
        declared.unwrap_or_else(|| self.examples.exchange(name))
    }

    fn queue(&self, name: &str) -> String {
        let declared = self.queues.get(name).cloned();
        declared.unwrap_or_else(|| self.examples.queue(name))
    }
}

/// Objects that have the same example and the same description become one. Those whose descriptions
/// differ are numbered in the order of the descriptions, which no timing can change.
fn distinct_names<'a>(
    descriptions: &Descriptions<'a>,
    example_of: impl Fn(&str) -> String,
) -> HashMap<&'a str, String> {
    let mut by_example: HashMap<String, BTreeMap<_, Vec<&str>>> = HashMap::new();
    for (&name, description) in descriptions {
        let alike = by_example.entry(example_of(name)).or_default();
        alike.entry(description).or_default().push(name);
    }
    let mut names = HashMap::new();
    for (example, by_description) in by_example {
        for (position, real_names) in by_description.into_values().enumerate() {
            let name = match position {
                0 => example.clone(),
                _ => format!("{example}-{}", position + 1),
            };
            names.extend(real_names.into_iter().map(|real| (real, name.clone())));
        }
    }
    names
}

//! Writes small definitions files as people do: mostly right, with a mistake here and there.

use super::{
    samples::*,
    text::{Object, list},
};
use serde_json::json;

/// A vhost that no broker has.
const ABSENT_VHOST: &str = "nowhere";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    WholeBroker,
    OneVhost,
}

pub struct File {
    pub text: String,
    pub scope: Scope,
    /// The default type that the file states for its vhost.
    pub default_queue_type: Option<&'static str>,
}

struct Generator<'a> {
    random: fastrand::Rng,
    vhost: &'a str,
    scope: Scope,
    /// Mistakes in this file are so many times rarer. A file with several refusals tests only one.
    care: usize,
    /// The names that no object has yet.
    unused_names: Vec<&'static str>,
    exchanges: Vec<&'static str>,
    queues: Vec<&'static str>,
}

pub fn generate(seed: u64, vhost: &str) -> File {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut unused_names = NAMES.to_vec();
    random.shuffle(&mut unused_names);
    let scope = if random.bool() {
        Scope::WholeBroker
    } else {
        Scope::OneVhost
    };
    let care = random.usize(1..=4);
    let generator = Generator {
        care,
        random,
        vhost,
        scope,
        unused_names,
        exchanges: Vec::new(),
        queues: Vec::new(),
    };
    generator.file()
}

impl Generator<'_> {
    fn one_in(&mut self, number: usize) -> bool {
        self.random.usize(..number) == 0
    }

    fn errs_once_in(&mut self, number: usize) -> bool {
        self.one_in(number * self.care)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn file(mut self) -> File {
        let default_queue_type = self.one_in(100).then_some("quorum");
        let mut file = self.vhost_settings(default_queue_type);
        file.add("exchanges", self.section(1, Self::exchange));
        file.add("queues", self.section(1, Self::queue));
        file.add("bindings", self.section(1, Self::binding));
        file.add("policies", self.section(0, Self::policy));
        if self.one_in(4) {
            file.add("parameters", self.section(1, Self::operator_policy));
        }
        if self.errs_once_in(40) {
            file.add("operator_policies", self.section(1, Self::policy));
        }
        let section = self.pick(&["exchanges", "queues", "bindings", "policies", "users"]);
        match self.random.usize(..100) {
            0 => file.set(section, "null"),
            1 => file.add(section, "[]"),
            2 => file.0.insert(0, (section.into(), "[]".into())),
            _ => {}
        }
        let text = match self.random.usize(..150) {
            0 => format!("\u{feff}{file}"),
            1 => format!("// topology\n{file}"),
            _ => file.to_string(),
        };
        File {
            text,
            scope: self.scope,
            default_queue_type,
        }
    }

    fn vhost_settings(&mut self, default_queue_type: Option<&str>) -> Object {
        let mut settings = Object::default();
        if let Some(name) = default_queue_type {
            settings.add("metadata", json!({"default_queue_type": name}));
        }
        match self.scope {
            Scope::OneVhost => settings,
            Scope::WholeBroker => {
                Object::default().with("vhosts", list([settings.with_string("name", self.vhost)]))
            }
        }
    }

    /// A list of `fewest` to two objects. Now and then one is declared twice.
    fn section(&mut self, fewest: usize, make: fn(&mut Self) -> Object) -> String {
        let mut objects = Vec::new();
        for _ in 0..self.random.usize(fewest..=2) {
            let mut object = make(self);
            if self.scope == Scope::WholeBroker {
                let vhost = if self.errs_once_in(300) {
                    ABSENT_VHOST
                } else {
                    self.vhost
                };
                object.add("vhost", json!(vhost));
            }
            if self.errs_once_in(6) {
                self.spoil(&mut object);
            }
            objects.push(object.clone());
            match self.random.usize(..100) {
                0 => objects.push(object),
                1 => {
                    object.set("auto_delete", true);
                    object.set("priority", 7);
                    objects.push(object);
                }
                _ => {}
            }
        }
        list(objects)
    }

    /// Leaves out, nulls, repeats, mistypes or misspells one field.
    fn spoil(&mut self, object: &mut Object) {
        let position = self.random.usize(..object.0.len());
        let (key, value) = object.0[position].clone();
        // Without these, nothing of the object is left to compare.
        let is_essential =
            ["name", "source", "destination", "component", "value"].contains(&key.as_str());
        let other_value = match value.as_str() {
            "true" => "false",
            "false" => "true",
            _ if value.starts_with('{') => "{}",
            _ if value.starts_with('"') => r#""other""#,
            _ => "3",
        };
        match self.random.usize(..12) {
            0..=1 => object.add(&key, other_value),
            _ if is_essential => object.add("comment", r#""ask the shop team""#),
            2..=5 => object.remove(&key),
            6..=8 => object.set(&key, "null"),
            9 => object.set(&key, json!(value)),
            10 => object.0[position].0 = key.to_uppercase().replace('-', "_"),
            _ => object.add("x-message-ttl", 5),
        }
    }

    fn name(&mut self) -> &'static str {
        if self.errs_once_in(80) {
            return self.pick(ODD_NAMES);
        }
        self.unused_names.pop().unwrap()
    }

    fn add_setting(&mut self, table: &mut Object, prefix: &str, settings: &[Setting]) {
        let (name, values) = self.pick(settings);
        let value = if self.errs_once_in(16) {
            self.pick(ODD_VALUES)
        } else {
            self.pick(values)
        };
        table.add(&format!("{prefix}{name}"), value);
    }

    fn table(&mut self, table: &Object) -> String {
        if self.errs_once_in(40) {
            table.as_pairs()
        } else {
            table.to_string()
        }
    }

    fn exchange(&mut self) -> Object {
        let name = self.name();
        self.exchanges.push(name);
        let kind = if self.errs_once_in(16) {
            self.pick(ODD_EXCHANGE_TYPES)
        } else {
            self.pick(EXCHANGE_TYPES)
        };
        let mut arguments = Object::default();
        while self.one_in(3) {
            self.add_setting(&mut arguments, "", EXCHANGE_ARGUMENTS);
        }
        Object::default()
            .with_string("name", name)
            .with_string("type", kind)
            .with("durable", !self.one_in(8))
            .with("auto_delete", self.one_in(12))
            .with("internal", self.one_in(12))
            .with("arguments", self.table(&arguments))
    }

    fn queue(&mut self) -> Object {
        let name = self.name();
        self.queues.push(name);
        let mut arguments = Object::default();
        // Quorum queues and streams take long to create, so there are few.
        if self.one_in(16) {
            arguments.add("x-queue-type", json!(self.pick(QUEUE_TYPES)));
            if self.one_in(2) {
                self.add_setting(&mut arguments, "x-", SETTINGS);
            }
        }
        while self.one_in(4) {
            self.add_setting(&mut arguments, "x-", LIMITS);
        }
        if self.errs_once_in(8) {
            self.add_setting(&mut arguments, "x-", SETTINGS);
        }
        let mut queue = Object::default()
            .with_string("name", name)
            .with("durable", !self.one_in(6))
            .with("auto_delete", self.one_in(12))
            .with("arguments", self.table(&arguments));
        match self.random.usize(..30) {
            0 => queue.add("type", r#""quorum""#),
            1 => queue.add("exclusive", true),
            _ => {}
        }
        queue
    }

    fn binding(&mut self) -> Object {
        let source = match self.random.usize(..60) {
            0 => "missing",
            1 => "",
            2..=4 => "amq.topic",
            _ => self.pick(&self.exchanges.clone()),
        };
        let is_to_exchange = self.one_in(8);
        let destination = if is_to_exchange {
            self.pick(&self.exchanges.clone())
        } else {
            self.pick(&self.queues.clone())
        };
        let mut arguments = Object::default();
        while self.one_in(4) {
            self.add_setting(&mut arguments, "", BINDING_ARGUMENTS);
        }
        Object::default()
            .with_string("source", source)
            .with_string("destination", destination)
            .with_string(
                "destination_type",
                if is_to_exchange { "exchange" } else { "queue" },
            )
            .with_string("routing_key", self.pick(KEYS))
            .with("arguments", self.table(&arguments))
    }

    fn policy(&mut self) -> Object {
        let name = self.name();
        self.policy_fields().with_string("name", name)
    }

    fn operator_policy(&mut self) -> Object {
        let mut value = self.policy_fields();
        if self.errs_once_in(3) {
            self.spoil(&mut value);
        }
        let component = if self.errs_once_in(30) {
            "policy"
        } else {
            "operator_policy"
        };
        Object::default()
            .with_string("component", component)
            .with_string("name", self.name())
            .with("value", value)
    }

    fn policy_fields(&mut self) -> Object {
        let pattern = if self.errs_once_in(25) {
            self.pick(ODD_PATTERNS)
        } else {
            self.pick(PATTERNS)
        };
        let mut definition = Object::default();
        self.add_setting(&mut definition, "", LIMITS);
        match self.random.usize(..40 * self.care) {
            0..=9 => self.add_setting(&mut definition, "", SETTINGS),
            10..=11 => {
                self.add_setting(&mut definition, "", &MIRRORING[..1]);
                self.add_setting(&mut definition, "", MIRRORING);
            }
            12 => self.add_setting(&mut definition, "", MIRRORING),
            13 => self.add_setting(&mut definition, "", FEDERATION),
            _ => {}
        }
        let apply_to = if self.errs_once_in(80) {
            "queue"
        } else {
            self.pick(APPLY_TO)
        };
        Object::default()
            .with_string("pattern", pattern)
            .with_string("apply-to", apply_to)
            .with("priority", self.pick(PRIORITIES))
            .with("definition", self.table(&definition))
    }
}

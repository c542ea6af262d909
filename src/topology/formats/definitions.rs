//! Reads whole-broker exports, single-vhost exports and hand-written definitions.

use super::lenient;
use crate::{
    error,
    source::{self, Location},
    topology::{
        Binding, Definitions, Destination, Deviation, DeviationKind, Exchange, ObjectKey, Policy,
        Queue, Table, Topology, Vars,
    },
};
use anyhow::Result;
use serde_json::{Value, value::RawValue};
use std::collections::BTreeMap;

pub const MAX_BYTES: u64 = 512 << 20;
const MAX_OBJECTS: usize = 2_000_000;
const MAX_PROBLEMS: usize = 50;
const SECTIONS: [&str; 7] = [
    "vhosts",
    "exchanges",
    "queues",
    "bindings",
    "policies",
    "operator_policies",
    "parameters",
];

/// Every problem is reported at once, by line. No message quotes the file, which may hold passwords.
pub fn parse(source: &str, bytes: Vec<u8>, vars: &Vars) -> Result<Definitions> {
    let refuse = |line: usize, why: &str| error::bad_input(format!("{source}:{line}: {why}"));
    let text = source::decode(bytes).map_err(|why| error::bad_input(format!("{source}: {why}")))?;
    let strict = lenient::to_strict(&text, vars).map_err(|(line, why)| refuse(line, &why))?;
    drop(text);
    let json = strict.json.as_str();
    if !json.trim_start().starts_with('{') {
        let found = if json.trim().is_empty() {
            "the file is empty"
        } else {
            "the file does not start with `{`"
        };
        return Err(refuse(
            1,
            &format!("{found}; expected RabbitMQ definitions in JSON"),
        ));
    }
    let Members(members) = serde_json::from_str(json)
        .map_err(|error| refuse(error.line(), &format!("not valid JSON: {error}")))?;
    let lines = source::Lines::of(json);
    let line_of = |raw: &RawValue| lines.at(raw.get().as_ptr().addr() - json.as_ptr().addr());

    let mut top = BTreeMap::new();
    for (key, raw) in &members {
        if top.insert(key.as_str(), *raw).is_some() && SECTIONS.contains(&key.as_str()) {
            return Err(refuse(
                line_of(raw),
                &format!("`{key}` appears twice, so one list would be lost"),
            ));
        }
    }
    let known = |key: &&str| {
        SECTIONS.contains(key) || matches!(*key, "rabbit_version" | "rabbitmq_version" | "users")
    };
    if !top.is_empty() && !top.keys().any(known) {
        return Err(refuse(
            1,
            "not a RabbitMQ definitions file: it has no `exchanges`, `queues` or `bindings`",
        ));
    }

    let mut reader = Reader::default();
    let file = Location::of_file(source);
    for section in SECTIONS {
        let Some(raw) = top.get(section) else {
            continue;
        };
        let items = serde_json::from_str::<Option<Vec<&RawValue>>>(raw.get())
            .map_err(|_| refuse(line_of(raw), &format!("`{section}` must be a list")))?
            .unwrap_or_default();
        if items.len() > MAX_OBJECTS {
            return Err(refuse(
                line_of(raw),
                &format!("more than the limit of {MAX_OBJECTS} {section}"),
            ));
        }
        for item in items {
            let line = line_of(item);
            let fields = serde_json::from_str(item.get()).map_err(|error| match error.is_data() {
                true => "must be an object".to_owned(),
                false => format!("is not valid JSON: {error}"),
            });
            if let Err(why) = fields.and_then(|fields| {
                reader.add(
                    section,
                    Object {
                        fields,
                        line,
                        location: file.at_line(line),
                        odd: Vec::new(),
                    },
                )
            }) {
                reader
                    .problems
                    .push(format!("{source}:{line}: this entry of `{section}` {why}"));
            }
            if reader.problems.len() == MAX_PROBLEMS {
                reader
                    .problems
                    .push(format!("stopped after {MAX_PROBLEMS} problems"));
                return Err(error::bad_input(reader.problems.join("\n")));
            }
        }
    }
    let metadata = top
        .get("metadata")
        .and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok());
    let vhosts = reader.finish(source, metadata.as_ref().and_then(default_queue_type))?;
    let unfilled = strict.unfilled.into_iter().collect();
    Ok(Definitions {
        source: source.to_owned(),
        vhosts,
        not_json: strict.not_json,
        unfilled,
    })
}

fn default_queue_type(metadata: &Value) -> Option<String> {
    metadata
        .get("default_queue_type")?
        .as_str()
        .filter(|kind| *kind != "undefined")
        .map(str::to_owned)
}

/// The members of a JSON object, repeated names included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> serde::Deserialize<'de> for Members<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(
                self,
                mut map: A,
            ) -> Result<Members<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Members)
            }
        }
        deserializer.deserialize_map(Visitor)
    }
}

#[derive(Default)]
struct Reader {
    vhosts: BTreeMap<Option<String>, Topology>,
    problems: Vec<String>,
}

impl Reader {
    fn add(&mut self, section: &str, mut object: Object) -> Result<(), String> {
        let vhost = if section == "vhosts" {
            Some(object.required("name")?)
        } else {
            object.text("vhost")?
        };
        let subject = vhost.as_ref().filter(|_| section == "vhosts").cloned();
        let topology = self.vhosts.entry(vhost).or_default();
        match section {
            "vhosts" => {
                topology.default_queue_type =
                    object.fields.get("metadata").and_then(default_queue_type);
                let beside = object
                    .text("default_queue_type")?
                    .filter(|kind| kind != "undefined" && kind != "classic");
                if beside.is_some() && beside != topology.default_queue_type {
                    object
                        .odd
                        .push(DeviationKind::Ignored("default_queue_type"));
                }
                object.report(
                    || ObjectKey::Vhost(subject.clone().unwrap_or_default()),
                    topology,
                );
            }
            "exchanges" => {
                let exchange = object.exchange()?;
                if !exchange.is_predeclared() {
                    object.report(|| ObjectKey::Exchange(exchange.name.clone()), topology);
                }
                topology.exchanges.push(exchange);
            }
            "queues" => {
                let queue = object.queue()?;
                if object
                    .text("type")?
                    .is_some_and(|kind| kind != topology.queue_type(&queue))
                {
                    object.odd.push(DeviationKind::Ignored("type"));
                }
                object.report(|| ObjectKey::Queue(queue.name.clone()), topology);
                topology.queues.push(queue);
            }
            "bindings" => {
                let binding = object.binding()?;
                object.report(|| ObjectKey::Binding(binding.key()), topology);
                topology.bindings.push(binding);
            }
            "policies" => topology.policies.push(object.policy()?),
            "operator_policies" => topology.operator_policies.push(object.policy()?),
            _ => match (object.required("component")?, object.required("name")?) {
                (component, name) if component == "operator_policy" || component == "policy" => {
                    object.fields = object.table("value")?;
                    object.fields.insert("name".into(), name.into());
                    let list = if component == "policy" {
                        &mut topology.policies
                    } else {
                        &mut topology.operator_policies
                    };
                    list.push(object.policy()?);
                }
                (component, name) => {
                    object.odd.push(DeviationKind::Parameter);
                    object.report(
                        || ObjectKey::Parameter {
                            component: component.clone(),
                            name: name.clone(),
                        },
                        topology,
                    );
                }
            },
        }
        Ok(())
    }

    /// Objects that name no vhost join the file's only vhost, if it has one.
    fn finish(mut self, source: &str, default_queue_type: Option<String>) -> Result<Vec<Topology>> {
        if let Some(mut loose) = self.vhosts.remove(&None) {
            let holding = self
                .vhosts
                .values()
                .filter(|topology| !topology.is_empty())
                .count();
            let single = self.vhosts.len() == 1;
            match self
                .vhosts
                .values_mut()
                .find(|topology| single || !topology.is_empty())
            {
                Some(_) if holding > 1 && !loose.is_empty() => {
                    let place = format!("{source}:{}", loose.line_with("").unwrap_or(1));
                    self.problems.push(format!(
                        "{place}: this object needs a `vhost`, since the file has several"
                    ));
                }
                Some(only) => {
                    only.exchanges.append(&mut loose.exchanges);
                    only.queues.append(&mut loose.queues);
                    only.bindings.append(&mut loose.bindings);
                    only.policies.append(&mut loose.policies);
                    only.operator_policies.append(&mut loose.operator_policies);
                    only.deviations.append(&mut loose.deviations);
                }
                None => self.vhosts = BTreeMap::from([(None, loose)]),
            }
        }
        if !self.problems.is_empty() {
            return Err(error::bad_input(self.problems.join("\n")));
        }
        let complete = |(vhost, topology): (Option<String>, Topology)| Topology {
            source: source.to_owned(),
            vhost,
            default_queue_type: topology
                .default_queue_type
                .clone()
                .or(default_queue_type.clone()),
            ..topology
        };
        Ok(self.vhosts.into_iter().map(complete).collect())
    }
}

/// One entry of a section. An error finishes the sentence "this entry …".
struct Object {
    fields: Table,
    line: usize,
    location: Location,
    odd: Vec<DeviationKind>,
}

impl Object {
    fn exchange(&mut self) -> Result<Exchange, String> {
        self.expect(&["durable", "auto_delete"]);
        Ok(Exchange {
            name: self.required("name")?,
            kind: self.required("type")?,
            durable: self.flag("durable", true)?,
            auto_delete: self.flag("auto_delete", false)?,
            internal: self.flag("internal", false)?,
            arguments: self.table("arguments")?,
            line: self.line,
            location: self.location.clone(),
        })
    }

    fn queue(&mut self) -> Result<Queue, String> {
        let null = ["durable", "arguments"]
            .into_iter()
            .filter(|key| self.fields.get(*key).is_some_and(Value::is_null));
        self.odd.extend(null.map(DeviationKind::Null));
        Ok(Queue {
            name: self.required("name")?,
            durable: self.flag("durable", true)?,
            auto_delete: self.flag("auto_delete", false)?,
            arguments: self.table("arguments")?,
            line: self.line,
            location: self.location.clone(),
        })
    }

    fn binding(&mut self) -> Result<Binding, String> {
        self.expect(&["destination_type", "routing_key"]);
        Ok(Binding {
            source: self.required("source")?,
            destination: self.required("destination")?,
            destination_type: match self.text("destination_type")?.as_deref() {
                None | Some("queue") => Destination::Queue,
                Some("exchange") => Destination::Exchange,
                Some(_) => {
                    return Err("needs \"queue\" or \"exchange\" for `destination_type`".into());
                }
            },
            routing_key: self.text("routing_key")?.unwrap_or_default(),
            arguments: self.table("arguments")?,
            line: self.line,
            location: self.location.clone(),
        })
    }

    fn policy(&mut self) -> Result<Policy, String> {
        Ok(Policy {
            name: self.required("name")?,
            pattern: self.required("pattern")?,
            apply_to: self.text("apply-to")?.unwrap_or_else(|| "all".into()),
            priority: match self.take("priority") {
                None => 0,
                Some(value) => value
                    .as_i64()
                    .ok_or_else(|| wrong("priority", "a whole number", &value))?,
            },
            definition: self.table("definition")?,
            line: self.line,
            location: self.location.clone(),
        })
    }

    fn expect(&mut self, keys: &[&'static str]) {
        let missing = keys
            .iter()
            .filter(|key| self.fields.get(**key).is_none_or(Value::is_null));
        self.odd
            .extend(missing.map(|key| DeviationKind::Missing(key)));
    }

    fn report(self, key: impl Fn() -> ObjectKey, topology: &mut Topology) {
        let deviation = |kind| Deviation {
            line: self.line,
            location: self.location.clone(),
            object: key(),
            kind,
        };
        topology
            .deviations
            .extend(self.odd.into_iter().map(deviation));
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.fields.remove(key).filter(|value| !value.is_null())
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(wrong(key, "a string", &other)),
        }
    }

    fn required(&mut self, key: &str) -> Result<String, String> {
        self.text(key)?.ok_or_else(|| format!("has no `{key}`"))
    }

    fn flag(&mut self, key: &str, default: bool) -> Result<bool, String> {
        match self.take(key) {
            None => Ok(default),
            Some(Value::Bool(flag)) => Ok(flag),
            Some(value) => Err(wrong(key, "true or false, without quotes,", &value)),
        }
    }

    /// Old exports write a table as a list of pairs, and an empty one as `[]`.
    fn table(&mut self, key: &str) -> Result<Table, String> {
        match self.take(key) {
            None => Ok(Table::new()),
            Some(Value::Object(table)) => Ok(table),
            Some(other) => {
                let pairs = serde_json::from_value::<Vec<(String, Value)>>(other.clone());
                let mut table: Table = pairs
                    .map_err(|_| wrong(key, "an object", &other))?
                    .into_iter()
                    .collect();
                table.retain(|_, value| !value.is_null());
                Ok(table)
            }
        }
    }
}

fn wrong(key: &str, wanted: &str, found: &Value) -> String {
    match found.as_str().filter(|text| text.starts_with("${")) {
        Some(placeholder) => format!(
            "needs {wanted} for `{key}`, and {placeholder} has no value; pass it with --var"
        ),
        None => format!("needs {wanted} for `{key}`"),
    }
}

//! Tells definitions from other JSON, where nobody has said that a text holds them.

use super::lenient;
use crate::topology::{Table, Vars};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

/// The entries of each list that are looked at. A file can have millions.
const SAMPLE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resemblance {
    /// Definitions, be they sound or broken.
    Definitions,
    /// It has `queues` or `exchanges` in the form of some application's own settings.
    Lookalike,
    Unrelated,
}

/// A field that is absent is `None`.
#[derive(Deserialize)]
struct TopLevel<'j> {
    rabbit_version: Option<IgnoredAny>,
    rabbitmq_version: Option<IgnoredAny>,
    #[serde(borrow)]
    routeproof: Option<&'j RawValue>,
    exchanges: Option<&'j RawValue>,
    queues: Option<&'j RawValue>,
    bindings: Option<&'j RawValue>,
    policies: Option<&'j RawValue>,
    parameters: Option<&'j RawValue>,
    vhosts: Option<&'j RawValue>,
    users: Option<&'j RawValue>,
    permissions: Option<&'j RawValue>,
    topic_permissions: Option<&'j RawValue>,
}

pub fn resemblance(text: &str) -> Resemblance {
    let Ok(strict) = lenient::to_strict(text, &Vars::new()) else {
        return of_broken_text(text);
    };
    if !strict.json.trim_start().starts_with('{') {
        return Resemblance::Unrelated;
    }
    match serde_json::from_str::<TopLevel>(&strict.json) {
        Ok(top) => top.resemblance(),
        Err(_) => of_broken_text(text),
    }
}

/// Broken definitions must be reported, since a topology would silently be smaller without them.
fn of_broken_text(text: &str) -> Resemblance {
    let has_any = |keys: &[&str]| keys.iter().any(|key| text.contains(&format!("\"{key}\"")));
    let has_section = has_any(&["exchanges", "queues", "bindings", "policies", "vhosts"]);
    let has_field = has_any(&["vhost", "durable", "auto_delete", "routing_key", "apply-to"]);
    if has_any(&["rabbit_version", "routeproof"]) || (has_section && has_field) {
        Resemblance::Definitions
    } else {
        Resemblance::Unrelated
    }
}

impl TopLevel<'_> {
    fn resemblance(&self) -> Resemblance {
        let is_recording = self
            .routeproof
            .is_some_and(|section| section.get().contains("\"format_version\""));
        if self.rabbit_version.is_some() || self.rabbitmq_version.is_some() || is_recording {
            return Resemblance::Definitions;
        }
        let routing: Vec<_> = [self.exchanges, self.queues, self.bindings]
            .into_iter()
            .flat_map(sample)
            .collect();
        if routing.iter().any(|entry| entry.contains_key("vhost")) {
            return Resemblance::Definitions;
        }
        if routing.iter().any(has_foreign_field) {
            return Resemblance::Lookalike;
        }
        let has_all = |section, fields: &[&str]| {
            let has_fields = |entry: &Table| fields.iter().all(|field| entry.contains_key(*field));
            sample(section).iter().any(has_fields)
        };
        let has_own_entry = has_all(self.exchanges, &["name", "type"])
            || has_all(self.queues, &["name", "durable"])
            || has_all(self.queues, &["name", "arguments"])
            || has_all(self.bindings, &["source", "destination"])
            || has_all(self.policies, &["pattern", "definition"])
            || has_all(self.parameters, &["component", "value"])
            || has_all(self.permissions, &["user", "vhost"])
            || has_all(self.topic_permissions, &["user", "vhost"])
            || has_all(self.users, &["name", "password_hash"])
            || has_all(self.users, &["name", "password", "tags"])
            || has_all(self.vhosts, &["name"]);
        if has_own_entry {
            Resemblance::Definitions
        } else if self.exchanges.is_some() || self.queues.is_some() {
            Resemblance::Lookalike
        } else {
            Resemblance::Unrelated
        }
    }
}

/// The first entries of a section that are objects.
fn sample(section: Option<&RawValue>) -> Vec<Table> {
    let entries = section.and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok());
    let first = entries.into_iter().flatten().take(SAMPLE);
    first
        .filter_map(|entry| match serde_json::from_str(entry.get()) {
            Ok(Value::Object(fields)) => Some(fields),
            _ => None,
        })
        .collect()
}

fn has_foreign_field(entry: &Table) -> bool {
    ["autoDelete", "routingKey", "bindings", "options"]
        .iter()
        .any(|field| entry.contains_key(*field))
}

//! Reads the fields of one entry of a section, and fills in those that are left out.

use super::fields;
use crate::{
    rabbitmq::policy_targets::APPLY_TO_NOTHING,
    source::Location,
    topology::{
        Binding, DeclaredBy, Destination, Deviation, DeviationKind, Exchange, Form, ObjectKey,
        Policy, Priority, Queue, Table, Topology,
    },
};
use serde_json::{Value, value::RawValue};

/// Each message finishes the sentence "this entry ...".
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("must be an object")]
    NotAnObject,
    #[error("is not valid JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("has no `{0}`")]
    Missing(&'static str),
    #[error("needs {wanted} for `{field}`")]
    Wrong {
        field: &'static str,
        wanted: &'static str,
    },
    #[error("needs {wanted} for `{field}`, and {placeholder} has no value; pass it with --var")]
    Unfilled {
        field: &'static str,
        wanted: &'static str,
        placeholder: String,
    },
}

impl EntryError {
    fn wrong_type(field: &'static str, wanted: &'static str, found: &Value) -> EntryError {
        match found.as_str() {
            Some(text) if text.starts_with("${") => EntryError::Unfilled {
                field,
                wanted,
                placeholder: text.to_owned(),
            },
            _ => EntryError::Wrong { field, wanted },
        }
    }
}

pub struct Entry {
    /// The fields that have not been read yet.
    fields: Table,
    location: Location,
    deviations: Vec<DeviationKind>,
}

impl Entry {
    pub fn parse(text: &RawValue, location: Location) -> Result<Entry, EntryError> {
        let parsed = fields::parse(text.get()).map_err(EntryError::NotJson)?;
        let Value::Object(fields) = parsed.value else {
            return Err(EntryError::NotAnObject);
        };
        let mut entry = Entry {
            fields,
            location,
            deviations: Vec::new(),
        };
        for key in parsed.repeated_keys {
            entry.note_form(Form::KeyRepeated(key));
        }
        Ok(entry)
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn exchange(&mut self) -> Result<Exchange, EntryError> {
        self.note_misspelt(&["durable", "auto_delete", "internal", "arguments"]);
        // An exchange without `durable` is refused before its `auto_delete` can matter.
        if self.has("durable") {
            self.note_missing(&["auto_delete"]);
        } else {
            self.note_missing(&["durable"]);
        }
        self.note_null(&["durable", "auto_delete", "arguments"]);
        self.note_stray_arguments();
        Ok(Exchange {
            name: self.required("name")?,
            kind: self.required("type")?,
            durable: self.flag("durable")?.unwrap_or(true),
            auto_delete: self.flag("auto_delete")?.unwrap_or(false),
            internal: self.flag("internal")?.unwrap_or(false),
            arguments: self.arguments_unless_pairs()?,
            location: self.location.clone(),
            declared_by: DeclaredBy::Import,
        })
    }

    pub fn queue(&mut self) -> Result<Queue, EntryError> {
        self.note_misspelt(&["durable", "auto_delete", "arguments"]);
        self.note_null(&["durable", "auto_delete", "arguments"]);
        self.note_stray_arguments();
        let mut arguments = self.table("arguments")?;
        // The import makes no queue exclusive, but such a queue does not get the vhost's default type.
        if self.take("exclusive") == Some(Value::Bool(true)) {
            arguments.entry("x-queue-type").or_insert("classic".into());
        }
        Ok(Queue {
            name: self.required("name")?,
            durable: self.flag("durable")?.unwrap_or(true),
            auto_delete: self.flag("auto_delete")?.unwrap_or(false),
            arguments,
            location: self.location.clone(),
            declared_by: DeclaredBy::Import,
        })
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    pub fn has_routing_key(&self) -> bool {
        self.fields
            .get("routing_key")
            .is_some_and(|key| !key.is_null())
    }

    pub fn binding(&mut self) -> Result<Binding, EntryError> {
        self.note_misspelt(&["destination_type", "routing_key", "arguments"]);
        self.note_missing(&["destination_type"]);
        self.note_null(&["destination_type", "arguments"]);
        self.note_stray_arguments();
        if !self.has_routing_key() {
            self.note_form(Form::NoRoutingKey);
        }
        Ok(Binding {
            source: self.required("source")?,
            destination: self.required("destination")?,
            destination_type: self.destination_type()?,
            routing_key: self.text("routing_key")?.unwrap_or_default(),
            arguments: self.binding_arguments()?,
            location: self.location.clone(),
            declared_by: DeclaredBy::Import,
        })
    }

    pub fn policy(&mut self) -> Result<Policy, EntryError> {
        self.note_misspelt(&["apply-to", "priority"]);
        let name = self.required("name")?;
        self.policy_named(name)
    }

    /// A policy that is written as a runtime parameter, with its fields under `value`.
    pub fn policy_as_parameter(&mut self, name: String) -> Result<Policy, EntryError> {
        self.note_form(Form::PolicyAsParameter);
        self.fields = self.table("value")?;
        self.policy_named(name)
    }

    /// The import fills in nothing for an operator policy, and takes no field that it does not know.
    pub fn operator_policy(&mut self, name: String) -> Result<Policy, EntryError> {
        self.fields = self.table("value")?;
        self.note_missing(&["priority"]);
        let has_apply_to = self.fields.contains_key("apply-to");
        let mut policy = self.policy_named(name)?;
        for (field, _) in std::mem::take(&mut self.fields) {
            self.note_form(Form::UnknownFieldInValue(field));
        }
        if !has_apply_to {
            self.note_form(Form::NoApplyTo);
            policy.apply_to = APPLY_TO_NOTHING.into();
        }
        Ok(policy)
    }

    fn policy_named(&mut self, name: String) -> Result<Policy, EntryError> {
        self.note_null(&["apply-to", "priority"]);
        Ok(Policy {
            name,
            pattern: self.required("pattern")?,
            apply_to: self.text("apply-to")?.unwrap_or_else(|| "all".into()),
            priority: self.priority()?,
            definition: self.table("definition")?,
            location: self.location.clone(),
            declared_by: DeclaredBy::Import,
        })
    }

    pub fn note_form(&mut self, form: Form) {
        self.note(DeviationKind::Form(form));
    }

    /// The import skips an object with a reserved name, however its fields are written.
    pub fn forget_all_but_repeated_keys(&mut self) {
        self.deviations
            .retain(|kind| matches!(kind, DeviationKind::Form(Form::KeyRepeated(_))));
    }

    pub fn note(&mut self, deviation: DeviationKind) {
        self.deviations.push(deviation);
    }

    /// Adds what was noted about the entry to `topology`. Most entries have nothing, and need no key.
    pub fn finish(self, topology: &mut Topology, key: impl Fn() -> ObjectKey) {
        for kind in self.deviations {
            topology.deviations.push(Deviation {
                location: self.location.clone(),
                object: key(),
                kind,
            });
        }
    }

    fn note_missing(&mut self, fields: &[&'static str]) {
        for &field in fields {
            if !self.fields.contains_key(field) {
                self.note(DeviationKind::Missing(field));
            }
        }
    }

    fn note_null(&mut self, fields: &[&'static str]) {
        for &field in fields {
            if self.fields.get(field).is_some_and(Value::is_null) {
                self.note(DeviationKind::Null(field));
            }
        }
    }

    /// Notes each of `known` that is absent, and stands there in another spelling.
    fn note_misspelt(&mut self, known: &[&'static str]) {
        for &meant in known {
            if !self.fields.contains_key(meant)
                && let Some(field) = self
                    .fields
                    .keys()
                    .find(|field| is_spelling_of(field, meant))
            {
                let field = field.clone();
                self.note_form(Form::MisspeltField { field, meant });
            }
        }
    }

    fn note_stray_arguments(&mut self) {
        for field in self.fields.keys() {
            if field.starts_with("x-") || field == "alternate-exchange" {
                let form = Form::OutsideArguments(field.clone());
                self.deviations.push(DeviationKind::Form(form));
            }
        }
    }

    /// A field that is null counts as absent.
    pub fn take(&mut self, field: &str) -> Option<Value> {
        self.fields.remove(field).filter(|value| !value.is_null())
    }

    pub fn text(&mut self, field: &'static str) -> Result<Option<String>, EntryError> {
        match self.take(field) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(EntryError::wrong_type(field, "a string", &other)),
        }
    }

    pub fn required(&mut self, field: &'static str) -> Result<String, EntryError> {
        self.text(field)?.ok_or(EntryError::Missing(field))
    }

    fn flag(&mut self, field: &'static str) -> Result<Option<bool>, EntryError> {
        match self.take(field) {
            None => Ok(None),
            Some(Value::Bool(flag)) => Ok(Some(flag)),
            Some(other) => Err(EntryError::wrong_type(
                field,
                "true or false, without quotes,",
                &other,
            )),
        }
    }

    fn priority(&mut self) -> Result<Priority, EntryError> {
        match self.take("priority") {
            None => Ok(Priority::default()),
            Some(Value::Number(number)) => Ok(Priority(number)),
            Some(other) => Err(EntryError::wrong_type("priority", "a number", &other)),
        }
    }

    fn destination_type(&mut self) -> Result<Destination, EntryError> {
        let field = "destination_type";
        match self.text(field)?.as_deref() {
            None | Some("queue") => Ok(Destination::Queue),
            Some("exchange") => Ok(Destination::Exchange),
            Some(_) => Err(EntryError::Wrong {
                field,
                wanted: r#""queue" or "exchange""#,
            }),
        }
    }

    /// Old exports write a table as a list of pairs, and an empty one as `[]`. Only the latter is
    /// imported.
    fn table(&mut self, field: &'static str) -> Result<Table, EntryError> {
        match self.take(field) {
            None => Ok(Table::new()),
            Some(Value::Object(table)) => Ok(table),
            Some(other) => {
                let mut table = pairs(field, &other)?;
                if !table.is_empty() {
                    self.note_form(Form::PairsRefused(field));
                }
                table.retain(|_, value| !value.is_null());
                Ok(table)
            }
        }
    }

    /// The import sorts the arguments of a binding, and that fails on a list of two pairs or more.
    fn binding_arguments(&mut self) -> Result<Table, EntryError> {
        match self.fields.get("arguments") {
            Some(Value::Array(pairs)) if pairs.len() > 1 => self.table("arguments"),
            _ => self.arguments_unless_pairs(),
        }
    }

    /// Reads arguments where the import takes a list of pairs, and finds no argument in it.
    fn arguments_unless_pairs(&mut self) -> Result<Table, EntryError> {
        let field = "arguments";
        match self.take(field) {
            None => Ok(Table::new()),
            Some(Value::Object(table)) => Ok(table),
            Some(other) => {
                if !pairs(field, &other)?.is_empty() {
                    self.note_form(Form::PairsIgnored);
                }
                Ok(Table::new())
            }
        }
    }
}

fn pairs(field: &'static str, list: &Value) -> Result<Table, EntryError> {
    let pairs = serde_json::from_value::<Vec<(String, Value)>>(list.clone())
        .map_err(|_| EntryError::wrong_type(field, "an object", list))?;
    Ok(pairs.into_iter().collect())
}

/// Whether `written` is `known` but for capitals, hyphens and underscores, or is its usual short form.
fn is_spelling_of(written: &str, known: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes()
            .filter(|byte| !matches!(byte, b'-' | b'_'))
            .map(|byte| byte.to_ascii_lowercase())
    }
    letters(written).eq(letters(known)) || (written == "args" && known == "arguments")
}

//! Reads the fields of one entry of a section, and fills in those that are left out.

use crate::{
    source::Location,
    topology::{
        Binding, Destination, Deviation, DeviationKind, Exchange, ObjectKey, Policy, Priority,
        Queue, Table, Topology,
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
        match serde_json::from_str(text.get()) {
            Ok(fields) => Ok(Entry {
                fields,
                location,
                deviations: Vec::new(),
            }),
            Err(error) if error.is_data() => Err(EntryError::NotAnObject),
            Err(error) => Err(EntryError::NotJson(error)),
        }
    }

    pub fn exchange(&mut self) -> Result<Exchange, EntryError> {
        self.note_if_missing(["durable", "auto_delete"]);
        Ok(Exchange {
            name: self.required("name")?,
            kind: self.required("type")?,
            durable: self.flag("durable")?.unwrap_or(true),
            auto_delete: self.flag("auto_delete")?.unwrap_or(false),
            internal: self.flag("internal")?.unwrap_or(false),
            arguments: self.table("arguments")?,
            location: self.location.clone(),
        })
    }

    pub fn queue(&mut self) -> Result<Queue, EntryError> {
        for field in ["durable", "arguments"] {
            if self.fields.get(field).is_some_and(Value::is_null) {
                self.note(DeviationKind::Null(field));
            }
        }
        Ok(Queue {
            name: self.required("name")?,
            durable: self.flag("durable")?.unwrap_or(true),
            auto_delete: self.flag("auto_delete")?.unwrap_or(false),
            arguments: self.table("arguments")?,
            location: self.location.clone(),
        })
    }

    pub fn binding(&mut self) -> Result<Binding, EntryError> {
        self.note_if_missing(["destination_type", "routing_key"]);
        Ok(Binding {
            source: self.required("source")?,
            destination: self.required("destination")?,
            destination_type: self.destination_type()?,
            routing_key: self.text("routing_key")?.unwrap_or_default(),
            arguments: self.table("arguments")?,
            location: self.location.clone(),
        })
    }

    pub fn policy(&mut self) -> Result<Policy, EntryError> {
        Ok(Policy {
            name: self.required("name")?,
            pattern: self.required("pattern")?,
            apply_to: self.text("apply-to")?.unwrap_or_else(|| "all".into()),
            priority: self.priority()?,
            definition: self.table("definition")?,
            location: self.location.clone(),
        })
    }

    /// A policy that is written as a runtime parameter, with its fields under `value`.
    pub fn policy_in_value(&mut self, name: String) -> Result<Policy, EntryError> {
        self.fields = self.table("value")?;
        self.fields.insert("name".into(), name.into());
        self.policy()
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

    fn note_if_missing(&mut self, fields: [&'static str; 2]) {
        for field in fields {
            if self.fields.get(field).is_none_or(Value::is_null) {
                self.note(DeviationKind::Missing(field));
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

    /// Old exports write a table as a list of pairs, and an empty one as `[]`.
    fn table(&mut self, field: &'static str) -> Result<Table, EntryError> {
        match self.take(field) {
            None => Ok(Table::new()),
            Some(Value::Object(table)) => Ok(table),
            Some(other) => {
                let pairs = serde_json::from_value::<Vec<(String, Value)>>(other.clone())
                    .map_err(|_| EntryError::wrong_type(field, "an object", &other))?;
                let mut table: Table = pairs.into_iter().collect();
                table.retain(|_, value| !value.is_null());
                Ok(table)
            }
        }
    }
}

//! Reads the fields of a resource, once its schema has been applied.

use crate::topology::{
    Table,
    formats::terraform::{
        problems::Obstacle,
        value::{Outcome, Value, json},
    },
};

pub type Read<T> = Result<T, Obstacle>;

/// A resource, or a block in one.
#[derive(Clone)]
pub struct Fields(pub Value);

impl Fields {
    /// A field that the schema lacks is null.
    pub fn with<T>(&self, name: &str, read: impl FnOnce(&Value) -> Outcome<T>) -> Read<T> {
        let value = self.0.entry(name).map(|value| value.unwrap_or(Value::NULL));
        value
            .and_then(|value| read(&value))
            .map_err(|stop| Obstacle::Field {
                name: name.to_owned(),
                reason: stop.into_reason(),
            })
    }

    pub fn optional_text(&self, name: &str) -> Read<Option<String>> {
        self.with(name, |value| match value {
            Value::Null(_) => Ok(None),
            _ => Ok(Some(String::from(&*value.to_text()?))),
        })
    }

    /// `None` for an empty string too, which state has for a field that is not set.
    pub fn text_if_set(&self, name: &str) -> Read<Option<String>> {
        Ok(self.optional_text(name)?.filter(|text| !text.is_empty()))
    }

    pub fn text(&self, name: &'static str) -> Read<String> {
        self.optional_text(name)?.ok_or(Obstacle::Missing(name))
    }

    pub fn flag(&self, name: &str) -> Read<bool> {
        self.with(name, |value| Ok(!value.is_null() && value.to_bool()?))
    }

    /// The provider drops an entry that is null.
    pub fn table(&self, name: &str) -> Read<Table> {
        let mut table = self.with(name, |value| match value {
            Value::Null(_) => Ok(Table::new()),
            _ => json::table(value.entries()?),
        })?;
        table.retain(|_, value| !value.is_null());
        Ok(table)
    }

    pub fn blocks(&self, name: &str) -> Read<Vec<Fields>> {
        self.with(name, |value| {
            Ok(value.items()?.iter().cloned().map(Fields).collect())
        })
    }

    pub fn block(&self, name: &'static str) -> Read<Fields> {
        self.blocks(name)?.pop().ok_or(Obstacle::Missing(name))
    }
}

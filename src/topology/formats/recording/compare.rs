//! Compares two recordings entry by entry, so that layout and order make no difference.

use super::{
    KEY,
    write::{LISTS_OF_DEFINITIONS, LISTS_OF_SECTION},
};
use crate::source::Lines;
use serde_json::{Value, value::RawValue};
use std::collections::{BTreeMap, HashSet};

/// The entries of a recording's text.
pub struct Entries(Vec<Entry>);

#[derive(Clone)]
pub struct Entry {
    /// The list in which it stands, such as `publishes`.
    pub list: &'static str,
    pub value: Value,
    pub line: usize,
}

type Members<'j> = BTreeMap<String, &'j RawValue>;

impl Entries {
    pub fn parse(json: &str) -> serde_json::Result<Entries> {
        let top: Members = serde_json::from_str(json)?;
        let section: Members = serde_json::from_str(top.get(KEY).map_or("{}", |text| text.get()))?;
        let of_definitions = LISTS_OF_DEFINITIONS.map(|list| (list, top.get(list)));
        let of_section = LISTS_OF_SECTION.map(|list| (list, section.get(list)));

        let lines = Lines::of(json);
        let mut entries = Vec::new();
        for (list, text) in of_definitions.into_iter().chain(of_section) {
            let items: Option<Vec<&RawValue>> =
                serde_json::from_str(text.map_or("null", |text| text.get()))?;
            for item in items.unwrap_or_default() {
                // A raw value is a slice of the text, so its address gives its offset.
                let offset = item.get().as_ptr().addr() - json.as_ptr().addr();
                entries.push(Entry {
                    list,
                    value: serde_json::from_str(item.get())?,
                    line: lines.at(offset),
                });
            }
        }
        Ok(Entries(entries))
    }

    /// The entries that `other` lacks.
    pub fn not_in(&self, other: &Entries) -> Vec<Entry> {
        let theirs: HashSet<_> = other.0.iter().map(Entry::identity).collect();
        let ours = self.0.iter();
        ours.filter(|entry| !theirs.contains(&entry.identity()))
            .cloned()
            .collect()
    }

    /// The entries of one list.
    pub fn of<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Value> {
        let entries = self.0.iter().filter(move |entry| entry.list == list);
        entries.map(|entry| &entry.value)
    }
}

impl Entry {
    fn identity(&self) -> (&str, &Value) {
        (self.list, &self.value)
    }
}

//! Reads TOML values of an expected type, and collects what is wrong with them.

use super::{Setting, problem::Problem};
use crate::{
    rabbitmq::MAX_NAME,
    source::{Lines, Location, diagnostic::Diagnostic},
    text,
    topology::Table,
};
use serde_json::{Number, Value};
use std::ops::Range;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

/// A TOML value, with its place in the text.
pub type Item<'a> = Spanned<DeValue<'a>>;

/// A method that finds a problem records it and gives `None` or an empty value, so that reading can
/// go on and all problems are reported at once.
pub struct Reader {
    file: Location,
    lines: Lines,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    pub fn new(path: &str, text: &str) -> Reader {
        Reader {
            file: Location::of_file(path),
            lines: Lines::of(text),
            diagnostics: Vec::new(),
        }
    }

    pub fn report(&mut self, span: Range<usize>, problem: Problem) {
        self.diagnostics.push(Diagnostic {
            span,
            message: problem.to_string(),
        });
    }

    pub fn line_of(&self, item: &Item) -> usize {
        self.lines.at(item.span().start)
    }

    pub fn location_of(&self, item: &Item) -> Location {
        self.file.at_line(self.line_of(item))
    }

    /// Reports every key of `table` that is not `known`.
    pub fn allow_only(&mut self, table: &DeTable, known: &'static [&'static str]) {
        for written in table.keys() {
            let key: &str = written.get_ref();
            if known.contains(&key) {
                continue;
            }
            let meant = match key {
                "routing_key" => Some("key"),
                _ => text::nearest(key, known.iter().copied()),
            };
            let key = key.to_owned();
            let problem = match meant {
                Some(meant) => Problem::MisspelledKey { key, meant },
                None => Problem::UnknownKey { key, known },
            };
            self.report(written.span(), problem);
        }
    }

    pub fn string(&mut self, item: &Item, key: &'static str) -> Option<String> {
        self.require(item.get_ref().as_str(), item, key, "a string")
            .map(str::to_owned)
    }

    pub fn table<'a, 'i>(
        &mut self,
        item: &'a Item<'i>,
        key: &'static str,
    ) -> Option<&'a DeTable<'i>> {
        self.require(item.get_ref().as_table(), item, key, "a table")
    }

    /// The list under `key`. `wanted` says what it should have been, if it is something else.
    pub fn list_at<'a, 'i>(
        &mut self,
        table: &'a DeTable<'i>,
        key: &'static str,
        wanted: &'static str,
    ) -> &'a [Item<'i>] {
        let Some(item) = table.get(key) else {
            return &[];
        };
        self.require(item.get_ref().as_array(), item, key, wanted)
            .map_or(&[], |items| items)
    }

    pub fn table_at<'a, 'i>(
        &mut self,
        table: &'a DeTable<'i>,
        key: &'static str,
    ) -> Option<&'a DeTable<'i>> {
        self.table(table.get(key)?, key)
    }

    /// The strings under `key`, each with its place. One string may stand in place of a list.
    pub fn settings_at(&mut self, table: &DeTable, key: &'static str) -> Vec<Setting> {
        let items = match table.get(key) {
            Some(item) if item.get_ref().is_str() => std::slice::from_ref(item),
            _ => self.list_at(table, key, "a list of strings"),
        };
        let setting = |item| {
            Some(Setting {
                text: self.string(item, key)?,
                location: self.location_of(item),
            })
        };
        items.iter().filter_map(setting).collect()
    }

    pub fn string_at(&mut self, table: &DeTable, key: &'static str) -> Option<String> {
        self.string(table.get(key)?, key)
    }

    pub fn flag_at(&mut self, table: &DeTable, key: &'static str) -> Option<bool> {
        let item = table.get(key)?;
        self.require(item.get_ref().as_bool(), item, key, "true or false")
    }

    /// The name or routing key under `key`.
    pub fn name_at(&mut self, table: &DeTable, key: &'static str) -> Option<String> {
        self.name(table.get(key)?, key)
    }

    /// The distinct names under `key`, sorted.
    pub fn names_at(&mut self, table: &DeTable, key: &'static str) -> Vec<String> {
        let items = self.list_at(table, key, r#"a list of names, such as ["billing"]"#);
        let mut names: Vec<_> = items
            .iter()
            .filter_map(|item| self.name(item, key))
            .collect();
        names.sort();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1])
            && let Some(list) = table.get(key)
        {
            self.report(list.span(), Problem::RepeatedName(pair[0].clone()));
        }
        names
    }

    /// Any value that a header can have. It keeps its type, and is null after a problem.
    pub fn value(&mut self, item: &Item) -> Value {
        let value = match item.get_ref() {
            DeValue::String(text) => Ok(Value::from(text.as_ref())),
            DeValue::Boolean(flag) => Ok(Value::from(*flag)),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map(Value::from)
                .or(Err(Problem::IntegerTooLarge)),
            DeValue::Float(number) => {
                let finite = number.as_str().parse().ok().and_then(Number::from_f64);
                finite.map(Value::Number).ok_or(Problem::NotFinite)
            }
            DeValue::Datetime(_) => Err(Problem::DateOrTime),
            DeValue::Array(items) => Ok(items.iter().map(|item| self.value(item)).collect()),
            DeValue::Table(table) => Ok(Value::Object(self.members(table))),
        };
        value.unwrap_or_else(|problem| {
            self.report(item.span(), problem);
            Value::Null
        })
    }

    /// The values of a table, as AMQP headers.
    pub fn members(&mut self, table: &DeTable) -> Table {
        let mut members = Table::new();
        for (name, item) in table {
            self.check_length(name.get_ref(), name.span());
            members.insert(name.get_ref().to_string(), self.value(item));
        }
        members
    }

    /// A name or a routing key, which AMQP limits.
    pub fn name(&mut self, item: &Item, key: &'static str) -> Option<String> {
        let name = self.string(item, key)?;
        self.check_length(&name, item.span());
        if name.contains('\0') {
            self.report(item.span(), Problem::NulCharacter);
        }
        Some(name)
    }

    fn check_length(&mut self, name: &str, span: Range<usize>) {
        if name.len() > MAX_NAME {
            self.report(span, Problem::NameTooLong { bytes: name.len() });
        }
    }

    /// Passes `converted` on, and reports that `item` has the wrong type if it is `None`.
    fn require<T>(
        &mut self,
        converted: Option<T>,
        item: &Item,
        key: &'static str,
        wanted: &'static str,
    ) -> Option<T> {
        if converted.is_none() {
            self.report(
                item.span(),
                Problem::WrongType {
                    key,
                    wanted,
                    found: item.get_ref().type_str(),
                },
            );
        }
        converted
    }
}

//! Changes the expectations in a contract file, and keeps its comments and layout.

use super::{ContractFile, MAX_BYTES, keys::QUEUE_KEYS};
use crate::{
    error,
    rabbitmq::Outcome,
    source::{self, Rewrite},
    topology::{QueueName, VhostName},
};
use anyhow::{Context, Result};
use std::collections::HashMap;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

/// What is to change in one case.
#[derive(Clone, Debug)]
pub struct CaseEdit {
    /// Unique in its file.
    pub name: String,
    pub changes: Vec<Change>,
}

/// `hop` is 0 for the publish, and n for the nth step as the case was written.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Outcome {
        from: Outcome,
        to: Outcome,
    },
    Queues {
        hop: usize,
        added: Vec<QueueName>,
        removed: Vec<QueueName>,
    },
    /// The routing key that a step asserts. `to` is `None` where no copy is left to have one.
    Key {
        hop: usize,
        from: String,
        to: Option<String>,
    },
    /// The step finds no copy, or cannot move it.
    StepRemoved {
        hop: usize,
    },
}

impl CaseEdit {
    pub fn has_loss(&self) -> bool {
        self.changes.iter().any(Change::is_loss)
    }
}

impl Change {
    pub fn hop(&self) -> usize {
        match self {
            Change::Outcome { .. } => 0,
            Change::Queues { hop, .. } | Change::Key { hop, .. } | Change::StepRemoved { hop } => {
                *hop
            }
        }
    }

    /// Whether the contract then promises less: a queue or a step is gone, or a publish that was
    /// confirmed is not.
    pub fn is_loss(&self) -> bool {
        match self {
            Change::Outcome { from, .. } => *from == Outcome::Confirmed,
            Change::Queues { removed, .. } => !removed.is_empty(),
            Change::Key { .. } => false,
            Change::StepRemoved { .. } => true,
        }
    }
}

impl ContractFile {
    /// Prepares the file with `edits` made. It refuses a file that has changed since it was read.
    pub fn edited(&self, edits: &[CaseEdit]) -> Result<Rewrite> {
        let bytes = source::read(&self.path, MAX_BYTES)?;
        if source::decode(bytes.clone()).as_ref() != Ok(&self.text) {
            return Err(error::interference(format!(
                "{} changed during the check; no file was updated",
                self.path.display()
            )));
        }
        let text = apply(&self.text, edits)
            .with_context(|| format!("cannot update {}", self.path.display()))?;
        Rewrite::prepare(&self.path, &bytes, &text)
    }
}

fn apply(text: &str, edits: &[CaseEdit]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let by_name: HashMap<_, _> = edits
        .iter()
        .map(|edit| (edit.name.as_str(), edit))
        .collect();
    for case in tables(document.get_mut("case").context("it has no case")?) {
        let Some(edit) = case
            .get("name")
            .and_then(|name| by_name.get(name.as_str()?))
        else {
            continue;
        };
        // From the last step to the first, so that removing a step renumbers none that is still to come.
        for change in edit.changes.iter().rev() {
            change_case(case, change)
                .with_context(|| format!("case {} has no such step", edit.name))?;
        }
    }
    Ok(document.to_string())
}

/// `None` if the change is about a step that the case lacks.
fn change_case(case: &mut dyn TableLike, change: &Change) -> Option<()> {
    match change {
        Change::Outcome { to, .. } => set_outcome(case, *to),
        Change::Queues {
            hop,
            added,
            removed,
        } => change_queues(table_of_hop(case, *hop)?, added, removed),
        Change::Key {
            hop, to: Some(key), ..
        } => set(table_of_hop(case, *hop)?, "key", key.as_str().into()),
        Change::Key { hop, to: None, .. } => remove(table_of_hop(case, *hop)?, "key"),
        Change::StepRemoved { hop } => remove_step(case, hop.checked_sub(1)?)?,
    }
    Some(())
}

/// The tables of a list, whether it is written as `[[name]]` or as `[{ ... }]`.
fn tables(list: &mut Item) -> Vec<&mut dyn TableLike> {
    match list {
        Item::ArrayOfTables(tables) => tables
            .iter_mut()
            .map(|table| table as &mut dyn TableLike)
            .collect(),
        Item::Value(Value::Array(values)) => values
            .iter_mut()
            .filter_map(Value::as_inline_table_mut)
            .map(|table| table as &mut dyn TableLike)
            .collect(),
        _ => Vec::new(),
    }
}

fn table_of_hop(case: &mut dyn TableLike, hop: usize) -> Option<&mut dyn TableLike> {
    match hop.checked_sub(1) {
        None => Some(case),
        Some(step) => tables(case.get_mut("then")?).into_iter().nth(step),
    }
}

fn set_outcome(case: &mut dyn TableLike, outcome: Outcome) {
    set(case, "outcome", outcome.name().into());
    // A case that is confirmed must say where it goes.
    let names_queues = QUEUE_KEYS.iter().any(|key| case.contains_key(key));
    if outcome == Outcome::Confirmed && !names_queues {
        set(case, "queues", Array::new().into());
    }
}

/// Keeps the space and the comment around a value that is there already.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            table.insert(key, Item::Value(value));
        }
    }
}

/// The last value of an inline table holds the space before the closing brace, and hands it on.
fn remove(table: &mut dyn TableLike, key: &str) {
    let was_last = table.iter().last().is_some_and(|(last, _)| last == key);
    let removed = table.remove(key);
    let suffix = removed
        .as_ref()
        .and_then(|item| item.as_value()?.decor().suffix());
    if was_last
        && let Some(space) =
            suffix.filter(|suffix| suffix.as_str().is_some_and(|text| text.trim().is_empty()))
        && let Some(last) = table
            .iter_mut()
            .last()
            .and_then(|(_, item)| item.as_value_mut())
        && last
            .decor()
            .suffix()
            .and_then(|suffix| suffix.as_str())
            .is_none_or(str::is_empty)
    {
        last.decor_mut().set_suffix(space.clone());
    }
}

fn change_queues(table: &mut dyn TableLike, added: &[QueueName], removed: &[QueueName]) {
    if !table.contains_key("queues") {
        set(table, "queues", Array::new().into());
    }
    let Some(list) = table.get_mut("queues").and_then(Item::as_array_mut) else {
        return;
    };
    for name in added {
        insert_name(list, name);
    }
    for name in removed {
        let position = position_of(list, name);
        if let Some(position) = position {
            remove_element(list, position);
        }
    }
}

fn queue_in(value: &Value) -> Option<QueueName> {
    let Some(table) = value.as_inline_table() else {
        return value.as_str().map(QueueName::from);
    };
    let text = |key| Some(table.get(key)?.as_str()?.to_owned());
    let vhost = VhostName {
        host: text("host"),
        vhost: text("vhost")?,
    };
    Some(QueueName::new(Some(vhost), text("queue")?))
}

fn value_for(queue: &QueueName) -> Value {
    let Some(far) = &queue.vhost else {
        return queue.name.as_str().into();
    };
    let mut table = InlineTable::new();
    if let Some(host) = &far.host {
        table.insert("host", host.as_str().into());
    }
    table.insert("vhost", far.vhost.as_str().into());
    table.insert("queue", queue.name.as_str().into());
    table.into()
}

/// A contract may spell out a host, or the case's own vhost, where a check does without.
fn position_of(list: &Array, queue: &QueueName) -> Option<usize> {
    let written: Vec<_> = list.iter().map(queue_in).collect();
    let is_spelt_out = |other: &QueueName| {
        let is_same_vhost = |far: &VhostName| {
            queue
                .vhost
                .as_ref()
                .is_none_or(|own| own.vhost == far.vhost)
        };
        other.name == queue.name && other.vhost.as_deref().is_some_and(is_same_vhost)
    };
    let exact = written
        .iter()
        .position(|other| other.as_ref() == Some(queue));
    exact.or_else(|| {
        written
            .iter()
            .position(|other| other.as_ref().is_some_and(is_spelt_out))
    })
}

fn remove_step(case: &mut dyn TableLike, position: usize) -> Option<()> {
    let steps = case.get_mut("then")?;
    let count = tables(steps).len();
    match steps {
        _ if position >= count => return None,
        _ if count == 1 => remove(case, "then"),
        Item::ArrayOfTables(steps) => drop(steps.remove(position)),
        other => remove_element(other.as_array_mut()?, position),
    }
    Some(())
}

/// The text between an element and the comma or bracket before it. In a list of several lines it
/// starts with the comment that ends the line of the element before.
fn leading_text(list: &Array, position: usize) -> String {
    let text = match list.get(position) {
        Some(value) => value.decor().prefix(),
        None => Some(list.trailing()),
    };
    text.and_then(|text| text.as_str())
        .unwrap_or_default()
        .to_owned()
}

fn set_leading_text(list: &mut Array, position: usize, text: String) {
    match list.get_mut(position) {
        Some(value) => value.decor_mut().set_prefix(text),
        None => list.set_trailing(text),
    }
}

/// Without a trailing comma, the text before the closing bracket belongs to the last element. This
/// gives it to the list, so that it stays at the end whatever is added or removed.
fn detach_closing_text(list: &mut Array) {
    if list.trailing_comma() {
        return;
    }
    let Some(last) = list.iter_mut().last() else {
        return;
    };
    let suffix = last
        .decor()
        .suffix()
        .and_then(|text| text.as_str())
        .unwrap_or_default()
        .to_owned();
    last.decor_mut().set_suffix("");
    let closing = suffix + &leading_text(list, list.len());
    list.set_trailing(closing);
}

/// Inserts `name` before the first name that sorts after it, laid out like its neighbours.
fn insert_name(list: &mut Array, name: &QueueName) {
    detach_closing_text(list);
    let position = list
        .iter()
        .position(|value| queue_in(value).as_ref() > Some(name))
        .unwrap_or(list.len());
    let displaced = leading_text(list, position);
    let of_last_element = leading_text(list, list.len().saturating_sub(1));
    let (own, of_next) = match (
        displaced.split_once('\n'),
        of_last_element.rsplit_once('\n'),
    ) {
        // One name on a line. The comment at the end of the line before stays on that line.
        (Some((end_of_line, rest)), Some((_, indent))) => {
            (format!("{end_of_line}\n{indent}"), format!("\n{rest}"))
        }
        _ if list.is_empty() => (String::new(), displaced),
        _ if position == 0 => (displaced, " ".to_owned()),
        _ => (" ".to_owned(), displaced),
    };
    set_leading_text(list, position, of_next);
    list.insert_formatted(position, value_for(name).decorated(own, ""));
}

/// Removes an element with the comment at the end of its line. Every other comment stays.
fn remove_element(list: &mut Array, position: usize) {
    detach_closing_text(list);
    let own = leading_text(list, position);
    let of_next = leading_text(list, position + 1);
    let is_last = position + 1 == list.len();
    list.remove(position);
    let joined = match (own.rsplit_once('\n'), of_next.split_once('\n')) {
        (Some((lines_before, _)), Some((_, rest))) => format!("{lines_before}\n{rest}"),
        (None, Some(_)) => of_next,
        (_, None) if is_last && !own.contains('#') => of_next,
        _ => own,
    };
    set_leading_text(list, position, joined);
}

//! Reads a contract, and reports everything wrong with it at once.

use super::{
    ATTEMPT_HEADER, Case, Contract, Message, Step,
    keys::{CASE_KEYS, STEP_KEYS, TOP_KEYS},
    problem::{MAX_HEADER_BYTES, Problem},
    reader::{Item, Reader},
    redact::{self, SensitiveKind, SensitiveValue},
};
use crate::{
    error,
    rabbitmq::{Action, Outcome, Series},
    source::{self, diagnostic},
    topology::Table,
};
use anyhow::Result;
use serde_json::Value;
use std::collections::HashMap;
use toml::de::DeTable;

/// The outcomes that a case can expect.
const OUTCOMES: [Outcome; 4] = [
    Outcome::Confirmed,
    Outcome::Returned,
    Outcome::Nacked,
    Outcome::ChannelError,
];

/// More than any value in an AMQP table needs for its type and length.
const BYTES_PER_HEADER_VALUE: usize = 10;

/// `path` is the name to show for the file.
pub fn parse(path: &str, bytes: Vec<u8>) -> Result<Contract> {
    let text = source::decode(bytes).map_err(|why| error::bad_input(format!("{path}: {why}")))?;
    let mut reader = Reader::new(path, &text);
    let contract = read_document(&mut reader, &text);
    if reader.diagnostics.is_empty() {
        return Ok(Contract { text, ..contract });
    }
    let is_secret = |offset, line: &str| redact::may_hold_secret(&text, offset, line);
    Err(diagnostic::refuse(
        path,
        &text,
        reader.diagnostics,
        is_secret,
    ))
}

fn read_document(reader: &mut Reader, text: &str) -> Contract {
    let (document, errors) = DeTable::parse_recoverable(text);
    for error in &errors {
        reader.report(
            error.span().unwrap_or_default(),
            Problem::NotToml(error.message().to_owned()),
        );
    }
    // What is recovered from broken TOML is a guess, and problems with it would mislead.
    if !errors.is_empty() {
        return Contract::default();
    }
    let top = document.get_ref();
    reader.allow_only(top, TOP_KEYS);
    let mut contract = Contract::default();
    read_definitions(reader, top, &mut contract);
    contract.vhost = reader.string_at(top, "vhost");
    contract.rabbitmq = read_series(reader, top);
    read_vars(reader, top, &mut contract);
    contract.sensitive.sort_by_key(|value| value.span.start);
    contract.cases = read_cases(reader, top);
    contract
}

fn read_definitions(reader: &mut Reader, top: &DeTable, contract: &mut Contract) {
    let Some(item) = top.get("definitions") else {
        return;
    };
    contract.definitions = reader.string(item, "definitions");
    if let Some(address) = contract
        .definitions
        .as_ref()
        .filter(|source| source.contains("://"))
    {
        contract.sensitive.push(SensitiveValue {
            span: item.span(),
            kind: SensitiveKind::Address(address.clone()),
        });
    }
}

/// `rabbitmq = 4.1` without quotes is taken too, by its digits as they are written.
fn read_series(reader: &mut Reader, top: &DeTable) -> Option<Series> {
    let item = top.get("rabbitmq")?;
    let written = match item.get_ref().as_float() {
        Some(number) => number.as_str().to_owned(),
        None => reader.string(item, "rabbitmq")?,
    };
    written
        .parse()
        .map_err(|why| reader.report(item.span(), Problem::NotASeries(why)))
        .ok()
}

fn read_vars(reader: &mut Reader, top: &DeTable, contract: &mut Contract) {
    let Some(vars) = top.get("vars").and_then(|item| reader.table(item, "vars")) else {
        return;
    };
    for (name, item) in vars {
        let name = name.get_ref().to_string();
        let value = match reader.value(item) {
            Value::String(text) => text,
            other => other.to_string(),
        };
        if item.get_ref().is_table() || item.get_ref().is_array() {
            reader.report(item.span(), Problem::NestedVariable);
        }
        contract.sensitive.push(SensitiveValue {
            span: item.span(),
            kind: SensitiveKind::Variable(name.clone()),
        });
        contract.vars.insert(name, value);
    }
}

fn read_cases(reader: &mut Reader, top: &DeTable) -> Vec<Case> {
    let items = reader.list_at(top, "case", "written as [[case]]");
    if items.is_empty() && reader.diagnostics.is_empty() {
        reader.report(0..0, Problem::NoCases);
    }
    let mut cases = Vec::new();
    let mut line_by_name = HashMap::new();
    for item in items {
        let (Some(case), Some(name)) = (read_case(reader, item), item.get_ref().get("name")) else {
            continue;
        };
        if case.name.trim().is_empty() {
            reader.report(name.span(), Problem::BlankCaseName);
        } else if let Some(line) = line_by_name.insert(case.name.clone(), reader.line_of(item)) {
            reader.report(name.span(), Problem::RepeatedCaseName { line });
        }
        cases.push(case);
    }
    cases
}

fn read_case(reader: &mut Reader, item: &Item) -> Option<Case> {
    let table = reader.table(item, "case")?;
    reader.allow_only(table, CASE_KEYS);
    for key in ["name", "exchange"] {
        if table.get(key).is_none() {
            reader.report(item.span(), Problem::CaseLacksKey(key));
        }
    }
    let outcome = read_outcome(reader, table);
    if outcome == Some(Outcome::Confirmed) && table.get("queues").is_none() {
        reader.report(item.span(), Problem::CaseLacksQueues);
    }
    let message = Message {
        exchange: reader.name_at(table, "exchange").unwrap_or_default(),
        key: reader.name_at(table, "key").unwrap_or_default(),
        headers: read_headers(reader, table),
        mandatory: reader.flag_at(table, "mandatory").unwrap_or(true),
        persistent: reader.flag_at(table, "persistent").unwrap_or(true),
    };
    let steps = reader.list_at(table, "then", "a list of steps");
    let queues = reader.names_at(table, "queues");
    let then = steps
        .iter()
        .filter_map(|step| read_step(reader, step))
        .collect();
    Some(Case {
        name: reader.string_at(table, "name")?,
        location: Some(reader.location_of(item)),
        message,
        outcome: outcome.unwrap_or(Outcome::Confirmed),
        queues,
        then,
    })
}

fn read_step(reader: &mut Reader, item: &Item) -> Option<Step> {
    let table = reader.table(item, "then")?;
    reader.allow_only(table, STEP_KEYS);
    if table.get("queues").is_none() {
        reader.report(item.span(), Problem::StepLacksQueues);
    }
    let queues = reader.names_at(table, "queues");
    let key = reader.name_at(table, "key");
    if key.is_some() && queues.is_empty() {
        reader.report(item.span(), Problem::KeyOfLostCopy);
    }
    let actions: Vec<_> = Action::ALL
        .into_iter()
        .filter(|action| table.get(action.name()).is_some())
        .collect();
    let [action] = actions[..] else {
        reader.report(item.span(), Problem::NotOneAction);
        return None;
    };
    Some(Step {
        action,
        queue: reader.name_at(table, action.name())?,
        queues,
        key,
        stays: false,
        location: Some(reader.location_of(item)),
    })
}

/// `None` after a problem.
fn read_outcome(reader: &mut Reader, case: &DeTable) -> Option<Outcome> {
    let Some(item) = case.get("outcome") else {
        return Some(Outcome::Confirmed);
    };
    let name = reader.string(item, "outcome")?;
    let outcome = OUTCOMES.into_iter().find(|outcome| outcome.name() == name);
    if outcome.is_none() {
        reader.report(item.span(), Problem::UnknownOutcome);
    }
    outcome
}

/// TOML has no null, so headers with AMQP's void value are listed apart, by name.
fn read_headers(reader: &mut Reader, case: &DeTable) -> Table {
    let void_names = reader.names_at(case, "void_headers");
    let mut headers: Table = void_names
        .into_iter()
        .map(|name| (name, Value::Null))
        .collect();
    if let Some(table) = case
        .get("headers")
        .and_then(|item| reader.table(item, "headers"))
    {
        headers.extend(reader.members(table));
    }
    if let Some(item) = case.get("headers").or(case.get("void_headers")) {
        if headers.contains_key(ATTEMPT_HEADER) {
            reader.report(item.span(), Problem::ReservedHeader);
        }
        if table_size(&headers) > MAX_HEADER_BYTES {
            reader.report(item.span(), Problem::HeadersTooLarge);
        }
    }
    headers
}

/// An upper bound on the bytes that `table` takes on the wire.
fn table_size(table: &Table) -> usize {
    table
        .iter()
        .map(|(name, value)| name.len() + value_size(value))
        .sum()
}

fn value_size(value: &Value) -> usize {
    let contents = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(value_size).sum(),
        Value::Object(members) => table_size(members),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    BYTES_PER_HEADER_VALUE + contents
}

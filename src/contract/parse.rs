//! Reads a contract, and reports everything wrong with it at once.

use super::{
    Case, Contract, ContractFile, Step,
    keys::{CASE_KEYS, STEP_KEYS, TOP_KEYS},
    message,
    problem::{MAX_STEPS, Problem},
    queues::{Reach, names_queues, read_queue, read_queues},
    reader::{Item, Reader},
    redact::{self, SensitiveKind, SensitiveValue},
    settings,
};
use crate::{
    error,
    rabbitmq::{Action, Outcome, Series},
    source::{self, diagnostic},
    topology::Vars,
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

/// Reads one file, and not those that it includes. It need not have a case.
pub fn parse(path: &str, bytes: Vec<u8>) -> Result<Contract> {
    let text = source::decode(bytes).map_err(|why| error::bad_input(format!("{path}: {why}")))?;
    let mut reader = Reader::new(path, &text);
    let mut sensitive = Vec::new();
    let contract = read_document(&mut reader, &text, &mut sensitive);
    if !reader.diagnostics.is_empty() {
        let quotable = |offset, line: &str| redact::quotable(&text, offset, line);
        return Err(diagnostic::refuse(
            path,
            &text,
            reader.diagnostics,
            quotable,
        ));
    }
    sensitive.sort_by_key(|value| value.span.start);
    let file = ContractFile {
        path: path.into(),
        text,
        sensitive,
    };
    Ok(Contract {
        files: vec![file],
        ..contract
    })
}

/// Whether a file that was given as a topology is a contract, by its first line that is no comment.
pub fn is_contract(bytes: &[u8]) -> bool {
    // No definitions file starts like a contract, and one can be too large to decode twice.
    let first_sign = bytes.iter().find(|byte| byte.is_ascii_graphic());
    if first_sign == Some(&b'{') {
        return false;
    }
    let Ok(text) = source::decode(bytes.to_vec()) else {
        return false;
    };
    let mut lines = text.lines().map(str::trim);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    let key = first
        .trim_start_matches('[')
        .split(['=', ']', '.'])
        .next()
        .unwrap_or_default();
    TOP_KEYS.contains(&key.trim())
}

fn read_document(reader: &mut Reader, text: &str, sensitive: &mut Vec<SensitiveValue>) -> Contract {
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
    Contract {
        definitions: match top.get("definitions") {
            Some(item) => settings::read_sources(reader, item, "definitions", sensitive),
            None => Vec::new(),
        },
        broker: reader.string_at(top, "broker"),
        hosts: settings::read_hosts(reader, top, sensitive),
        vhost: reader.string_at(top, "vhost"),
        rabbitmq: read_series(reader, top),
        vars: read_vars(reader, top, sensitive),
        strict: reader.flag_at(top, "strict").unwrap_or(false),
        lint: settings::read_lint(reader, top),
        diff: settings::read_diff(reader, top),
        include: reader.settings_at(top, "include"),
        cases: read_cases(reader, top),
        files: Vec::new(),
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

fn read_vars(reader: &mut Reader, top: &DeTable, sensitive: &mut Vec<SensitiveValue>) -> Vars {
    let mut vars = Vars::new();
    for (name, item) in reader.table_at(top, "vars").into_iter().flatten() {
        let name = name.get_ref().to_string();
        let value = match reader.value(item) {
            Value::String(text) => text,
            other => other.to_string(),
        };
        if item.get_ref().is_table() || item.get_ref().is_array() {
            reader.report(item.span(), Problem::NestedVariable);
        }
        sensitive.push(SensitiveValue {
            span: item.span(),
            kind: SensitiveKind::Variable(name.clone()),
        });
        vars.insert(name, value);
    }
    vars
}

fn read_cases(reader: &mut Reader, top: &DeTable) -> Vec<Case> {
    let items = reader.list_at(top, "case", "written as [[case]]");
    let file_owner = reader.string_at(top, "owner");
    let mut cases = Vec::new();
    let mut line_by_name = HashMap::new();
    for item in items {
        let (Some(mut case), Some(name)) = (read_case(reader, item), item.get_ref().get("name"))
        else {
            continue;
        };
        if case.name.trim().is_empty() {
            reader.report(name.span(), Problem::BlankCaseName);
        } else if let Some(line) = line_by_name.insert(case.name.clone(), reader.line_of(item)) {
            reader.report(name.span(), Problem::RepeatedCaseName { line });
        }
        case.owner = case.owner.or_else(|| file_owner.clone());
        cases.push(case);
    }
    cases
}

fn read_case(reader: &mut Reader, item: &Item) -> Option<Case> {
    let table = reader.table(item, "case")?;
    reader.allow_only(table, CASE_KEYS);
    if table.get("name").is_none() {
        reader.report(item.span(), Problem::CaseLacksKey("name"));
    }
    if table.get("exchange").is_none() && table.get("mqtt").is_none() {
        reader.report(item.span(), Problem::CaseLacksKey("exchange"));
    }
    let outcome = read_outcome(reader, table);
    if outcome == Some(Outcome::Confirmed) && !names_queues(table) {
        reader.report(item.span(), Problem::CaseLacksQueues);
    }
    let message = message::read(reader, table);
    let links = reader.flag_at(table, "links").unwrap_or(false);
    let reach = if links {
        Reach::AnyVhost
    } else {
        Reach::OwnVhost
    };
    let steps = reader.list_at(table, "then", "a list of steps");
    if steps.len() > MAX_STEPS
        && let Some(list) = table.get("then")
    {
        reader.report(list.span(), Problem::TooManySteps(steps.len()));
    }
    let (queues, rules) = read_queues(reader, table, reach);
    let owner = reader.string_at(table, "owner");
    let then = steps
        .iter()
        .filter_map(|step| read_step(reader, step, reach))
        .collect();
    Some(Case {
        name: reader.string_at(table, "name")?,
        location: Some(reader.location_of(item)),
        vhost: reader.name_at(table, "vhost"),
        links,
        message,
        outcome: outcome.unwrap_or(Outcome::Confirmed),
        owner,
        queues,
        rules,
        then,
    })
}

fn read_step(reader: &mut Reader, item: &Item, reach: Reach) -> Option<Step> {
    let table = reader.table(item, "then")?;
    reader.allow_only(table, STEP_KEYS);
    if !names_queues(table) {
        reader.report(item.span(), Problem::StepLacksQueues);
    }
    let (queues, rules) = read_queues(reader, table, reach);
    let key = reader.name_at(table, "key");
    if key.is_some() && queues.is_empty() && rules.one_of.is_empty() {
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
        queue: read_queue(reader, table.get(action.name())?, action.name(), reach)?,
        queues,
        rules,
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

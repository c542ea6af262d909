//! A drafted contract as TOML that a person would want to edit.

use crate::{
    analysis::draft::{Draft, Purpose},
    contract::{ATTEMPT_HEADER, Case},
    rabbitmq::{MAX_NAME, Outcome, Series},
    text::printable,
    topology::Vars,
};
use serde_json::Value;

pub struct Heading<'a> {
    pub definitions: Option<String>,
    pub vhost: Option<&'a str>,
    pub series: Option<Series>,
    pub vars: Vars,
}

/// The contract, and the cases in it that are not commented out.
pub fn toml(heading: &Heading, draft: &Draft) -> (String, Vec<Case>) {
    let mut text = String::from(
        "# A draft by `routeproof init`. It records today's behaviour as predicted, mistakes included, and needs review:\n\
         # put in keys that your publishers really send, and correct whatever you did not intend.\n",
    );
    if !draft.is_complete {
        text += "# The topology has too many overlapping patterns to search in full, so some bindings have no case.\n";
    }
    text += &match &heading.definitions {
        Some(definitions) => format!("\ndefinitions = {}\n", string(definitions)),
        None => {
            "\n# Name the topology here, or pass --definitions to check.\n# definitions = \"definitions.json\"\n".into()
        }
    };
    text.extend(
        heading
            .vhost
            .map(|vhost| format!("vhost = {}\n", string(vhost))),
    );
    text.extend(
        heading
            .series
            .map(|series| format!("rabbitmq = \"{series}\"\n")),
    );
    if !heading.vars.is_empty() {
        text += "\n[vars]\n";
        text.extend(
            heading
                .vars
                .iter()
                .map(|(name, value)| format!("{} = {}\n", key(name), string(value))),
        );
    }
    let mut active = Vec::new();
    for group in draft.cases.chunk_by(|a, b| a.purpose == b.purpose) {
        text += match group[0].purpose {
            Purpose::Route => "\n# --- Routes ---\n",
            Purpose::NegativeControl => {
                "\n# --- Negative controls: messages that no binding should match ---\n"
            }
            Purpose::Journey => "\n# --- Dead-letter journeys ---\n",
        };
        for drafted in group {
            let (body, is_expressible) = case(&drafted.case);
            let obstacle = (!is_expressible).then_some("a contract cannot express these headers");
            if let Some(why) = drafted.unpredictable.as_deref().or(obstacle) {
                text += &format!("\n# Unpredictable: {}\n", printable(why));
                text.extend(body.lines().map(|line| format!("# {line}\n")));
                continue;
            }
            let mark = if drafted.is_lost {
                "# REVIEW: the message is lost, and no publisher is told.\n"
            } else {
                ""
            };
            text += &format!("\n{mark}{body}");
            active.push(drafted.case.clone());
        }
    }
    (text, active)
}

/// The case's table, and whether it says all that it should.
fn case(case: &Case) -> (String, bool) {
    let message = &case.message;
    let mut text = format!(
        "[[case]]\nname = {}\nexchange = {}\n",
        string(&case.name),
        string(&message.exchange)
    );
    text += &format!("key = {}\n", string(&message.key));
    let (void, valued): (Vec<_>, Vec<_>) = message
        .headers
        .iter()
        .partition(|(_, value)| value.is_null());
    let headers =
        table(valued.iter().copied()).filter(|_| !message.headers.contains_key(ATTEMPT_HEADER));
    text.extend(
        headers
            .iter()
            .filter(|_| !valued.is_empty())
            .map(|headers| format!("headers = {headers}\n")),
    );
    if !void.is_empty() {
        text += &format!(
            "void_headers = {}\n",
            list(void.into_iter().map(|(name, _)| name))
        );
    }
    if case.outcome != Outcome::Confirmed {
        text += &format!("outcome = \"{}\"\n", case.outcome.name());
    }
    if case.outcome == Outcome::Confirmed || !case.queues.is_empty() {
        text += &format!("queues = {}\n", list(&case.queues));
    }
    if !case.then.is_empty() {
        text += "then = [\n";
        for step in &case.then {
            text += &format!(
                "  {{ {} = {}, queues = {} }},\n",
                step.action.name(),
                string(&step.queue),
                list(&step.queues)
            );
        }
        text += "]\n";
    }
    (text, headers.is_some())
}

fn value(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Number(number) if !number.is_i64() && !number.is_f64() => None,
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::String(text) => Some(string(text)),
        Value::Array(items) => Some(format!(
            "[{}]",
            items
                .iter()
                .map(self::value)
                .collect::<Option<Vec<_>>>()?
                .join(", ")
        )),
        Value::Object(members) => table(members.iter()),
    }
}

fn table<'a>(members: impl Iterator<Item = (&'a String, &'a Value)>) -> Option<String> {
    let member = |(name, item): (&String, _)| {
        Some(format!(
            "{} = {}",
            key(name),
            value(item).filter(|_| name.len() <= MAX_NAME)?
        ))
    };
    Some(format!(
        "{{ {} }}",
        members.map(member).collect::<Option<Vec<_>>>()?.join(", ")
    ))
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!(
        "[{}]",
        names
            .into_iter()
            .map(|name| string(name))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if is_bare { name.into() } else { string(name) }
}

/// On one line, and with nothing that a terminal would obey.
fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if printable(c.encode_utf8(&mut [0; 4])).len() != c.len_utf8() => {
                quoted += &format!("\\u{:04X}", u32::from(c))
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

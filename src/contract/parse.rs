//! Reads a contract, and reports everything wrong with it at once.

use super::{ATTEMPT_HEADER, Case, Message, Step};
use crate::{
    error,
    rabbitmq::{Action, MAX_NAME, Outcome, Series},
    source::{Lines, diagnostic, diagnostic::Problem},
    text,
    topology::{Table, Vars},
};
use anyhow::Result;
use serde_json::Value;
use std::{collections::HashMap, ops::Range};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

pub const MAX_BYTES: u64 = 256 << 20;

/// A message's properties must fit one 128 KiB frame, with room for what dead-lettering adds.
const MAX_HEADER_BYTES: usize = 100_000;

pub const TOP_KEYS: [&str; 5] = ["definitions", "vhost", "rabbitmq", "vars", "case"];
pub const CASE_KEYS: [&str; 10] = [
    "name",
    "exchange",
    "key",
    "headers",
    "void_headers",
    "mandatory",
    "persistent",
    "outcome",
    "queues",
    "then",
];
pub const STEP_KEYS: [&str; 6] = ["reject", "expire", "overflow", "exhaust", "queues", "key"];

type Item<'a> = Spanned<DeValue<'a>>;

#[derive(Debug, Default)]
pub struct Contract {
    pub definitions: Option<String>,
    pub vhost: Option<String>,
    pub rabbitmq: Option<Series>,
    pub vars: Vars,
    pub cases: Vec<Case>,
    text: String,
    /// Where a password can stand: the `definitions` address, and the value of each variable, by its name.
    sensitive: Vec<(Range<usize>, Option<String>)>,
}

impl Contract {
    /// The contract's text without the credentials in its address, and without variables that are not `public`.
    pub fn redacted(&self, public: &Vars) -> String {
        let mut text = self.text.clone();
        for (span, variable) in self.sensitive.iter().rev() {
            let replacement = match variable {
                Some(name) if public.contains_key(name) => continue,
                Some(_) => "(withheld)".to_owned(),
                None => text::without_credentials(self.definitions.as_deref().unwrap_or_default()),
            };
            let breaks = "\n".repeat(text[span.clone()].matches('\n').count());
            text.replace_range(
                span.clone(),
                &format!("{}{breaks}", Value::from(replacement)),
            );
        }
        // An address in a comment.
        let line = |line: &str| {
            line.split_once('#')
                .map(|(code, rest)| format!("{code}#{}", text::without_logins(rest)))
        };
        text.split_inclusive('\n')
            .map(|whole| line(whole).unwrap_or_else(|| whole.to_owned()))
            .collect()
    }
}

pub fn parse(path: &str, bytes: Vec<u8>) -> Result<Contract> {
    let text =
        crate::source::decode(bytes).map_err(|why| error::bad_input(format!("{path}: {why}")))?;
    let mut reader = Reader {
        file: crate::source::Location::of_file(path),
        lines: Lines::of(&text),
        problems: Vec::new(),
    };
    let (document, errors) = DeTable::parse_recoverable(&text);
    for error in &errors {
        reader.complain(
            error.span().unwrap_or_default(),
            format!("not valid TOML: {}", error.message()),
        );
    }
    // What is recovered from broken TOML is a guess, and complaints about it would mislead.
    let contract = if errors.is_empty() {
        reader.contract(document.get_ref())
    } else {
        Contract::default()
    };
    drop(document);
    if reader.problems.is_empty() {
        return Ok(Contract { text, ..contract });
    }
    let in_vars = |offset: usize| {
        let header = text[..offset]
            .lines()
            .rev()
            .map(str::trim_start)
            .find(|line| line.starts_with('['));
        header.is_some_and(|header| header.contains("vars"))
    };
    let is_secret = |offset, line: &str| {
        line.contains('@')
            || line.contains("vars")
            || line.to_lowercase().contains("password")
            || in_vars(offset)
    };
    Err(diagnostic::refuse(path, &text, reader.problems, is_secret))
}

struct Reader {
    file: crate::source::Location,
    lines: Lines,
    problems: Vec<Problem>,
}

impl Reader {
    fn contract(&mut self, top: &DeTable) -> Contract {
        self.only(top, &TOP_KEYS);
        let mut contract = Contract::default();
        if let Some(item) = top.get("definitions") {
            contract.definitions = self.string(item, "definitions");
            if contract
                .definitions
                .as_ref()
                .is_some_and(|source| source.contains("://"))
            {
                contract.sensitive.push((item.span(), None));
            }
        }
        contract.vhost = top.get("vhost").and_then(|item| self.string(item, "vhost"));
        contract.rabbitmq = top.get("rabbitmq").and_then(|item| {
            let written = item
                .get_ref()
                .as_float()
                .map(|number| number.as_str().to_owned());
            let series = written.or_else(|| self.string(item, "rabbitmq"))?.parse();
            series.map_err(|why| self.complain(item.span(), why)).ok()
        });
        for (name, item) in top
            .get("vars")
            .and_then(|item| self.table(item, "vars"))
            .into_iter()
            .flatten()
        {
            let value = match self.value(item) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            contract
                .sensitive
                .push((item.span(), Some(name.get_ref().to_string())));
            if item.get_ref().is_table() || item.get_ref().is_array() {
                self.complain(
                    item.span(),
                    "a variable is a string, a number or a boolean; quote a name that has dots",
                );
            }
            contract.vars.insert(name.get_ref().to_string(), value);
        }
        contract.sensitive.sort_by_key(|(span, _)| span.start);

        let cases = top.get("case").map_or(&[][..], |item| {
            self.list(item, "case", "written as [[case]]")
        });
        if cases.is_empty() && self.problems.is_empty() {
            self.complain(
                0..0,
                "the contract has no [[case]], so it would prove nothing",
            );
        }
        let mut names = HashMap::new();
        for item in cases {
            let Some(case) = self.case(item) else {
                continue;
            };
            let Some(name) = item.get_ref().get("name") else {
                continue;
            };
            if case.name.trim().is_empty() {
                self.complain(name.span(), "a case needs a name that reports can show");
            } else if let Some(first) =
                names.insert(case.name.clone(), self.lines.at(item.span().start))
            {
                self.complain(
                    name.span(),
                    format!("the case on line {first} has this name too"),
                );
            }
            contract.cases.push(case);
        }
        contract
    }

    fn case(&mut self, item: &Item) -> Option<Case> {
        let table = self.table(item, "case")?;
        self.only(table, &CASE_KEYS);
        for key in ["name", "exchange"]
            .into_iter()
            .filter(|key| table.get(*key).is_none())
        {
            self.complain(item.span(), format!("this case has no `{key}`"));
        }
        let outcome = table
            .get("outcome")
            .map_or(Some(Outcome::Confirmed), |item| self.outcome(item));
        if outcome == Some(Outcome::Confirmed) && table.get("queues").is_none() {
            self.complain(
                item.span(),
                "this case has no `queues`: list the exact queues, or write `queues = []`",
            );
        }
        let message = Message {
            exchange: self.name_at(table, "exchange").unwrap_or_default(),
            key: self.name_at(table, "key").unwrap_or_default(),
            headers: self.headers(table),
            mandatory: self.flag(table, "mandatory"),
            persistent: self.flag(table, "persistent"),
        };
        let steps = table
            .get("then")
            .map_or(&[][..], |item| self.list(item, "then", "a list of steps"));
        Some(Case {
            location: Some(self.file.at_line(self.lines.at(item.span().start))),
            message,
            outcome: outcome.unwrap_or(Outcome::Confirmed),
            queues: self.names(table, "queues"),
            then: steps.iter().filter_map(|step| self.step(step)).collect(),
            name: table
                .get("name")
                .and_then(|item| self.string(item, "name"))?,
        })
    }

    fn step(&mut self, item: &Item) -> Option<Step> {
        let table = self.table(item, "then")?;
        self.only(table, &STEP_KEYS);
        if table.get("queues").is_none() {
            self.complain(
                item.span(),
                "this step has no `queues`: list where the copy goes, or `[]` if it is lost",
            );
        }
        let (queues, key) = (self.names(table, "queues"), self.name_at(table, "key"));
        if key.is_some() && queues.is_empty() {
            self.complain(
                item.span(),
                "a copy that reaches no queue has no `key` to check",
            );
        }
        let actions: Vec<_> = Action::ALL
            .into_iter()
            .filter(|action| table.get(action.name()).is_some())
            .collect();
        let [action] = actions[..] else {
            self.complain(
                item.span(),
                "a step needs exactly one of `reject`, `expire`, `overflow` and `exhaust`",
            );
            return None;
        };
        Some(Step {
            action,
            queue: self.name_at(table, action.name())?,
            queues,
            key,
            stays: false,
            location: Some(self.file.at_line(self.lines.at(item.span().start))),
        })
    }

    fn outcome(&mut self, item: &Item) -> Option<Outcome> {
        let name = self.string(item, "outcome")?;
        let known = [
            Outcome::Confirmed,
            Outcome::Returned,
            Outcome::Nacked,
            Outcome::ChannelError,
        ];
        let found = known.into_iter().find(|outcome| outcome.name() == name);
        if found.is_none() {
            self.complain(
                item.span(),
                "`outcome` must be confirmed, returned, nacked or channel-error",
            );
        }
        found
    }

    fn headers(&mut self, case: &DeTable) -> Table {
        let mut headers: Table = self
            .names(case, "void_headers")
            .into_iter()
            .map(|name| (name, Value::Null))
            .collect();
        let Some(item) = case.get("headers").or(case.get("void_headers")) else {
            return headers;
        };
        if case.get("headers").is_some()
            && let (Some(_), Value::Object(mut given)) =
                (self.table(item, "headers"), self.value(item))
        {
            headers.append(&mut given);
        }
        if headers.contains_key(ATTEMPT_HEADER) {
            self.complain(
                item.span(),
                format!("routeproof sets the header `{ATTEMPT_HEADER}` itself"),
            );
        }
        if headers
            .iter()
            .map(|(name, value)| name.len() + wire_size(value))
            .sum::<usize>()
            > MAX_HEADER_BYTES
        {
            self.complain(
                item.span(),
                format!("headers of more than {MAX_HEADER_BYTES} bytes do not fit a frame"),
            );
        }
        headers
    }

    fn value(&mut self, item: &Item) -> Value {
        let value = match item.get_ref() {
            DeValue::String(text) => Ok(Value::from(text.as_ref())),
            DeValue::Boolean(flag) => Ok(Value::from(*flag)),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map(Value::from)
                .or(Err("this does not fit 64 bits")),
            DeValue::Float(number) => (number
                .as_str()
                .parse()
                .ok()
                .and_then(serde_json::Number::from_f64))
            .map(Value::Number)
            .ok_or("RabbitMQ closes the connection on a number that is not finite"),
            DeValue::Datetime(_) => {
                Err("no binding can match a date or time; quote it to send it as a string")
            }
            DeValue::Array(items) => Ok(items.iter().map(|item| self.value(item)).collect()),
            DeValue::Table(table) => {
                let mut members = Table::new();
                for (name, item) in table {
                    self.fits(name.get_ref(), name.span());
                    members.insert(name.get_ref().to_string(), self.value(item));
                }
                Ok(Value::Object(members))
            }
        };
        value
            .map_err(|why| self.complain(item.span(), why))
            .unwrap_or_default()
    }

    /// A sorted list of distinct names.
    fn names(&mut self, table: &DeTable, key: &str) -> Vec<String> {
        let Some(item) = table.get(key) else {
            return Vec::new();
        };
        let items = self.list(item, key, "a list of names, such as [\"billing\"]");
        let mut names: Vec<_> = items
            .iter()
            .filter_map(|item| self.name(item, key))
            .collect();
        names.sort();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            self.complain(item.span(), format!("`{}` is listed twice", pair[0]));
        }
        names
    }

    fn name_at(&mut self, table: &DeTable, key: &str) -> Option<String> {
        self.name(table.get(key)?, key)
    }

    fn name(&mut self, item: &Item, key: &str) -> Option<String> {
        self.string(item, key)
            .inspect(|name| self.fits(name, item.span()))
    }

    fn fits(&mut self, name: &str, span: Range<usize>) {
        if name.len() > MAX_NAME {
            self.complain(
                span,
                format!(
                    "this is {} bytes long, and AMQP allows {MAX_NAME}",
                    name.len()
                ),
            );
        }
    }

    fn flag(&mut self, table: &DeTable, key: &str) -> bool {
        let given = table
            .get(key)
            .and_then(|item| self.expect(item, key, "true or false", item.get_ref().as_bool()));
        given.unwrap_or(true)
    }

    fn string(&mut self, item: &Item, key: &str) -> Option<String> {
        self.expect(item, key, "a string", item.get_ref().as_str())
            .map(str::to_owned)
    }

    fn table<'a, 'i>(&mut self, item: &'a Item<'i>, key: &str) -> Option<&'a DeTable<'i>> {
        self.expect(item, key, "a table", item.get_ref().as_table())
    }

    fn list<'a, 'i>(&mut self, item: &'a Item<'i>, key: &str, wanted: &str) -> &'a [Item<'i>] {
        self.expect(item, key, wanted, item.get_ref().as_array())
            .map_or(&[], |items| items)
    }

    fn expect<T>(&mut self, item: &Item, key: &str, wanted: &str, found: Option<T>) -> Option<T> {
        if found.is_none() {
            self.complain(
                item.span(),
                format!(
                    "`{key}` must be {wanted}; found {}",
                    item.get_ref().type_str()
                ),
            );
        }
        found
    }

    fn only(&mut self, table: &DeTable, known: &[&str]) {
        for key in table
            .keys()
            .filter(|key| !known.contains(&key.get_ref().as_ref()))
        {
            let name = key.get_ref().as_ref();
            let meant = if name == "routing_key" {
                Some("key")
            } else {
                text::nearest(name, known.iter().copied())
            };
            let hint = meant.map_or_else(
                || format!("the keys here are {}", known.join(", ")),
                |k| format!("did you mean `{k}`?"),
            );
            self.complain(key.span(), format!("unknown key `{name}`; {hint}"));
        }
    }

    fn complain(&mut self, span: Range<usize>, message: impl Into<String>) {
        self.problems.push(Problem {
            span,
            message: message.into(),
        });
    }
}

/// An upper bound on the bytes that `value` takes in an AMQP table.
fn wire_size(value: &Value) -> usize {
    10 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(wire_size).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| name.len() + wire_size(value))
            .sum(),
        _ => 0,
    }
}

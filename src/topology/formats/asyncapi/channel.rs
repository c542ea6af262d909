//! Works out the exchange, key and headers of a channel's messages, as the AMQP binding defines them
//! and as the usual generators write them.

use super::{
    Direction, Documented, DocumentedMessage, GapCause,
    document::Document,
    parameters::{self, Values},
};
use crate::{
    rabbitmq::headers::{BCC, CC},
    source::Location,
    topology::{Table, formats::yaml::Node},
};
use serde_json::Value;

pub struct Channel<'a, 'd> {
    pub document: &'a Document<'d>,
    pub name: &'d str,
    pub location: Location,
    pub node: &'d Node,
    pub address: Option<&'d str>,
    /// Its `bindings.amqp`.
    pub binding: Option<&'d Node>,
    /// There is at least one.
    pub operations: Vec<Operation<'d>>,
}

pub struct Operation<'d> {
    pub direction: Option<Direction>,
    /// The `bindings.amqp` of the operation and of its traits. The first that has a value gives it.
    pub bindings: Vec<&'d Node>,
    pub messages: Vec<&'d Node>,
}

/// Where an operation's messages are published. Each text may have `{parameters}`.
struct Publish<'d> {
    vhost: Option<&'d str>,
    exchange: Option<&'d str>,
    key: Option<&'d str>,
    cc: Vec<&'d str>,
    bcc: Vec<&'d str>,
}

impl<'d> Channel<'_, 'd> {
    pub fn add_messages_to(&self, documented: &mut Documented) {
        for operation in &self.operations {
            let publish = self.publish_of(operation);
            let texts = publish.key.iter().chain(&publish.exchange);
            let texts = texts.chain(&publish.cc).chain(&publish.bcc).copied();
            let combinations = parameters::combinations(texts, |name| self.values_of(name));
            let all_headers = self.headers_of(operation);
            for values in &combinations.all {
                let message = self.message(operation, &publish, values);
                if let Some(name) = values
                    .missing_in_all_of(publish.key)
                    .or(values.missing_in(publish.exchange))
                {
                    documented
                        .gaps
                        .push(message.gap(GapCause::NoValue(name.to_owned())));
                    continue;
                }
                for headers in &all_headers {
                    let mut message = message.clone();
                    message.headers.extend(headers.clone());
                    documented.messages.push(message);
                }
            }
            if let Some(last) = documented.messages.last()
                && combinations.is_cut_short
            {
                documented.gaps.push(last.gap(GapCause::TooManyKeys));
            }
        }
    }

    fn message(
        &self,
        operation: &Operation,
        publish: &Publish,
        values: &Values,
    ) -> DocumentedMessage {
        let mut message = DocumentedMessage {
            channel: self.name.to_owned(),
            location: self.location.clone(),
            direction: operation.direction,
            vhost: publish.vhost.map(str::to_owned),
            exchange: publish.exchange.map(|name| values.fill(name)),
            key: publish.key.map(|key| values.fill(key)),
            made_up: Vec::from_iter(
                values
                    .missing_in(publish.key)
                    .map(|name| format!("{{{name}}}")),
            ),
            headers: Table::new(),
        };
        // A channel is often documented by the pattern of its binding.
        if publish.exchange != Some("") {
            parameters::fill_wildcards(&mut message);
        }
        for (header, keys) in [(CC, &publish.cc), (BCC, &publish.bcc)] {
            let further = keys.iter().filter(|key| Some(**key) != publish.key);
            let further: Vec<_> = further.map(|key| values.fill(key)).collect();
            if !further.is_empty() {
                message.headers.insert(header.to_owned(), further.into());
            }
        }
        message
    }

    fn publish_of(&self, operation: &Operation<'d>) -> Publish<'d> {
        // Some authors put the channel's fields on the operation.
        let field = |path: &[&str]| {
            let mut bindings = operation.bindings.iter().copied().chain(self.binding);
            bindings.find_map(|binding| self.document.at(binding, path).ok()?)
        };
        let text = |path: &[&str]| field(path)?.text();
        let texts = |name| {
            let written = field(&[name]);
            let items = written.into_iter().flat_map(Node::items).chain(written);
            items.filter_map(Node::text).collect()
        };
        let mut publish = Publish {
            vhost: text(&["exchange", "vhost"]).or(text(&["queue", "vhost"])),
            exchange: text(&["exchange", "name"]),
            key: text(&["routingKey"]).or(self.address),
            cc: texts("cc"),
            bcc: texts("bcc"),
        };
        let is_queue = text(&["is"]) == Some("queue");
        if is_queue || text(&["exchange", "type"]) == Some("default") {
            publish.exchange = Some("");
            publish.key = text(&["queue", "name"]).or(publish.key);
        }
        // FastStream names a channel `queue:exchange:Handler` or after its handler, and puts the key
        // in `cc`.
        let is_by_faststream = text(&["cc"]).is_some()
            || self
                .address
                .is_some_and(|address| address.matches(':').count() >= 2);
        if is_by_faststream && !is_queue {
            match publish.cc[..] {
                [only] => publish.key = Some(only),
                _ if publish.key == self.address => publish.key = None,
                _ => {}
            }
        }
        if self.document.is_by_springwolf()
            && let Some(exchange) = publish.exchange.filter(|name| !name.is_empty())
            && let Some(rest) = publish.key.and_then(|key| key.strip_prefix(exchange))
            && (rest.is_empty() || rest.starts_with('_'))
        {
            // Its address is `exchange`, or `exchange_key`.
            publish.key = rest.strip_prefix('_').or(publish.cc.first().copied());
        }
        publish
    }

    /// All of a parameter's `enum`, or else its default and its examples.
    fn values_of(&self, name: &str) -> Vec<&'d str> {
        let at = |path: &[&str]| self.document.at(self.node, path).ok().flatten();
        let described = at(&["parameters", name, "schema"]).or(at(&["parameters", name]));
        let values = described.map(example_values).unwrap_or_default();
        values.into_iter().filter_map(Node::text).collect()
    }

    /// One table for each message that has other headers. There is at least one.
    fn headers_of(&self, operation: &Operation<'d>) -> Vec<Table> {
        let mut tables = Vec::new();
        for &message in operation.messages.iter().take(parameters::MAX_KEYS) {
            let mut table = Table::new();
            for layer in self.document.with_traits(message).unwrap_or(vec![message]) {
                self.add_headers(layer, &mut table);
            }
            if !tables.contains(&table) {
                tables.push(table);
            }
        }
        if tables.is_empty() {
            tables.push(Table::new());
        }
        tables
    }

    fn add_headers(&self, message: &'d Node, table: &mut Table) {
        let at = |node, path: &[&str]| self.document.at(node, path).ok().flatten();
        let example = message.items_at(&["examples"]).first();
        let example = example.and_then(|example| example.get("headers"));
        for (name, member) in example.into_iter().flat_map(Node::members) {
            table.entry(name).or_insert_with(|| json_of(&member.value));
        }
        let properties = at(message, &["headers", "properties"]);
        for (name, member) in properties.into_iter().flat_map(Node::members) {
            let values = at(&member.value, &[])
                .map(example_values)
                .unwrap_or_default();
            if let Some(value) = values.first() {
                table.entry(name).or_insert_with(|| json_of(value));
            }
        }
    }
}

fn example_values(schema: &Node) -> Vec<&Node> {
    let mut values = Vec::from_iter(schema.get("const"));
    values.extend(schema.items_at(&["enum"]));
    if values.is_empty() {
        values.extend(schema.get("default"));
        values.extend(schema.items_at(&["examples"]));
        values.extend(schema.get("example"));
    }
    values
}

/// AsyncAPI is YAML 1.2, in which `no` is text.
fn json_of(node: &Node) -> Value {
    match node.scalar() {
        Some(scalar) if scalar.is_surprising() => scalar.text.as_str().into(),
        _ => node.to_json(),
    }
}

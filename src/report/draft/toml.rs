//! TOML keys and values, each on one line, and with nothing that a terminal would obey.

use crate::topology::QueueName;
use crate::{rabbitmq::MAX_NAME, text::is_unprintable};
use serde_json::Value;
use toml_writer::{ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

pub fn key(name: &str) -> String {
    match TomlKeyBuilder::new(name).as_unquoted() {
        Some(_) => name.into(),
        None => string(name),
    }
}

/// TOML lets some unprintable characters stand, such as those that turn the direction of text. So
/// every unprintable one is escaped here, and `toml_writer` gets the text between them.
pub fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut unprintable = text.chars().filter(|&character| is_unprintable(character));
    for printable in text.split(is_unprintable) {
        let in_quotes = TomlStringBuilder::new(printable).as_basic().to_toml_value();
        quoted += &in_quotes[1..in_quotes.len() - 1];
        if let Some(character) = unprintable.next() {
            quoted += &format!("\\u{:04X}", u32::from(character));
        }
    }
    quoted + "\""
}

/// `["a", "b"]`
pub fn strings(texts: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = texts.iter().map(|text| string(text.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

/// `"a"`, or a list where there are several.
pub fn one_or_several(texts: &[String]) -> String {
    match texts {
        [only] => string(only),
        several => strings(several),
    }
}

/// `"inbox"`, or `{ vhost = "dr", queue = "inbox" }`
pub fn queue(queue: &QueueName) -> String {
    let name = string(&queue.name);
    let Some(far) = &queue.vhost else {
        return name;
    };
    let vhost = string(&far.vhost);
    match &far.host {
        Some(host) => format!(
            "{{ host = {}, vhost = {vhost}, queue = {name} }}",
            string(host)
        ),
        None => format!("{{ vhost = {vhost}, queue = {name} }}"),
    }
}

pub fn queues(queues: &[QueueName]) -> String {
    format!("[{}]", Vec::from_iter(queues.iter().map(queue)).join(", "))
}

/// `{ tier = 1 }`. `None` if a name is too long for AMQP, or TOML has no form for a value.
pub fn inline_table<'a>(members: impl Iterator<Item = (&'a String, &'a Value)>) -> Option<String> {
    let mut pairs = Vec::new();
    for (name, member) in members {
        if name.len() > MAX_NAME {
            return None;
        }
        pairs.push(format!("{} = {}", key(name), value(member)?));
    }
    Some(format!("{{ {} }}", pairs.join(", ")))
}

/// TOML has no null, and no integer beyond 64 signed bits.
fn value(json: &Value) -> Option<String> {
    match json {
        Value::Null => None,
        Value::Number(number) if !number.is_i64() && !number.is_f64() => None,
        Value::Number(_) | Value::Bool(_) => Some(json.to_string()),
        Value::String(text) => Some(string(text)),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(value).collect::<Option<_>>()?;
            Some(format!("[{}]", items.join(", ")))
        }
        Value::Object(members) => inline_table(members.iter()),
    }
}

#[cfg(test)]
mod tests {
    use super::{key, string};

    #[test]
    fn a_string_stays_on_one_line_and_reads_back_unchanged() {
        let text = "\n\"é\\\t\u{1b}[0m\u{85}'\u{202e}";
        assert_eq!(string(text), r#""\u000A\"é\\\u0009\u001B[0m\u0085'\u202E""#);

        let line = format!("{} = {}", key(text), string(text));
        let table: ::toml::Table = ::toml::from_str(&line).unwrap();
        assert_eq!(table[text].as_str(), Some(text));
    }

    #[test]
    fn a_key_is_quoted_only_where_it_must_be() {
        assert_eq!(key("x-tier_1"), "x-tier_1");
        assert_eq!(key("a.b"), r#""a.b""#);
        assert_eq!(key(""), r#""""#);
    }
}

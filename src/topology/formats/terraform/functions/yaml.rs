//! `yamldecode`. It reads YAML as Kubernetes does, but for some numbers.

use crate::topology::formats::{
    terraform::value::{Cause, Entries, Number, Outcome, Stop, Text, Value, json},
    yaml::{Document, Node, Parser, Scalar, Style},
};

pub fn decode(text: &str) -> Outcome {
    let whole = Document {
        text,
        first_line: 1,
    };
    let mut parser = Parser::default();
    let mut trees = Vec::new();
    for document in whole.split() {
        // Terraform's parser may take what ours does not, so `try` must not catch this.
        let parsed = parser.parse(document).map_err(|error| {
            Cause::Unreadable(format!("line {} of the YAML: {}", error.line, error.cause))
        });
        trees.extend(parsed?);
    }
    match &trees[..] {
        [only] => to_value(only),
        [] if text.contains("---") => Ok(Value::NULL),
        _ => Err(Stop::invalid("`yamldecode` needs exactly one document")),
    }
}

fn to_value(node: &Node) -> Outcome {
    if let Some(scalar) = node.scalar() {
        return scalar_value(scalar);
    }
    if !node.is_map() {
        return Value::tuple(node.items().iter().map(to_value).collect::<Outcome<_>>()?);
    }
    let mut entries = Entries::new();
    // Only the JSON of a map tells a bare `on`, which is `true`, from one in quotes.
    let mut as_json = None;
    for (key, member) in node.members() {
        let bare = Scalar {
            text: key.to_owned(),
            style: Style::Plain,
        };
        let mut name = Text::from(key);
        if let Value::Bool(flag) = scalar_value(&bare)?
            && as_json
                .get_or_insert_with(|| node.to_json())
                .get(key)
                .is_none()
        {
            name = flag.to_string().into();
        }
        entries.insert(name, to_value(&member.value)?);
    }
    Value::object(entries)
}

/// Here `010` is ten, and `1_000` and `0b1` are strings.
fn scalar_value(scalar: &Scalar) -> Outcome {
    let read = scalar.to_json();
    let text = &scalar.text;
    if !read.is_number() || text.starts_with("0x") || text.starts_with("0o") {
        return json::to_value(&read);
    }
    match Number::parse(text) {
        Ok(number) => Ok(Value::Number(number)),
        Err(Stop::Mistake(_)) => Ok(Value::text(text)),
        Err(Stop::Unknown(reason)) => Ok(Value::unknown(reason)),
    }
}

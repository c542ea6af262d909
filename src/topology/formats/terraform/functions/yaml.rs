//! `yamldecode`.

use crate::topology::formats::{
    terraform::value::{Cause, Outcome, Stop, Value, json},
    yaml::{Document, Parser},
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
        [only] => json::to_value(&only.to_json()),
        [] if text.contains("---") => Ok(Value::NULL),
        _ => Err(Stop::invalid("`yamldecode` needs exactly one document")),
    }
}

//! Words for what a binding asks, and for how a message differs from that.

use crate::{
    analysis::explain::{BindingCondition, Difference, HeaderMismatch, Hint},
    text::{count, shown},
};
use serde_json::Value;

const NO_WILDCARDS_IN_KEY: &str = "* and # are ordinary words in a published key";

/// `order.*.created`, or a headers binding's arguments as JSON.
pub fn condition(condition: &BindingCondition) -> String {
    match condition {
        BindingCondition::Key(key) => shown(key).into(),
        BindingCondition::Headers(arguments) => Value::Object(arguments.clone()).to_string(),
        BindingCondition::AnyKey => "(any key)".into(),
    }
}

/// A clause that follows the binding and a comma.
pub fn difference(difference: &Difference) -> String {
    match difference {
        Difference::WildcardOnDirectExchange => "but a direct exchange has no wildcards".into(),
        Difference::WildcardInKey => format!("but {NO_WILDCARDS_IN_KEY}"),
        Difference::OtherKey { found, hint } => {
            let remark = match hint {
                // A direct exchange knows of no words, so this remark does not speak of any.
                Some(Hint::WildcardInKey) => "; a published key has no wildcards".to_owned(),
                _ => remark(*hint),
            };
            format!(
                "which needs exactly that key where the message has `{}`{remark}",
                shown(found)
            )
        }
        Difference::WordCount { needed, found } => {
            let needed = count(*needed, "word");
            format!("which needs {needed} where the key has {found}")
        }
        Difference::TooFewWords { needed, found } => {
            let needed = count(*needed, "word");
            format!("which needs at least {needed} where the key has {found}")
        }
        Difference::MiddleWords => "whose middle words the key lacks".into(),
        Difference::Word {
            wanted,
            found,
            hint,
        } => format!(
            "which has `{}` where the key has `{}`{}",
            shown(wanted),
            shown(found),
            remark(*hint)
        ),
        // They are equally near and one is enough, so the first in alphabetical order is shown.
        Difference::Headers(mismatches) => mismatches
            .iter()
            .map(header_mismatch)
            .min()
            .unwrap_or_default(),
        Difference::NoHeaderCompared => "which compares no header, and so matches nothing".into(),
    }
}

fn header_mismatch(mismatch: &HeaderMismatch) -> String {
    match mismatch {
        HeaderMismatch::Value {
            name,
            wanted,
            found,
            hint,
        } => {
            let remark = remark(*hint);
            format!("which needs {name} = {wanted} where the message has {found}{remark}")
        }
        HeaderMismatch::NameCase { wanted, found } => {
            format!("which needs the header {wanted} where the message has {found}")
        }
        HeaderMismatch::Absent { name, wanted } => {
            format!("which needs the header {name} = {wanted}")
        }
    }
}

fn remark(hint: Option<Hint>) -> String {
    let text = match hint {
        Some(Hint::LetterCase) => "letter case counts",
        Some(Hint::WildcardWithinWord) => "a wildcard must be a whole word",
        Some(Hint::WildcardInKey) => NO_WILDCARDS_IN_KEY,
        Some(Hint::TypesDiffer) => "the types differ",
        None => return String::new(),
    };
    format!("; {text}")
}

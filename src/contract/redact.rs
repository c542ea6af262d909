//! Keeps a contract's passwords out of evidence and error messages.

use super::Contract;
use crate::{text, topology::Vars};
use serde_json::Value;
use std::ops::Range;

/// A value in a contract's text that may be a password, or hold one.
#[derive(Debug)]
pub struct SensitiveValue {
    pub span: Range<usize>,
    pub kind: SensitiveKind,
}

#[derive(Debug)]
pub enum SensitiveKind {
    /// `definitions` is this address, which may have a login.
    Address(String),
    /// The value of the variable with this name.
    Variable(String),
}

impl Contract {
    /// The contract's text without the login in its address, and without the variables that are not
    /// `public`. Every line stays where it was.
    pub fn redacted(&self, public: &Vars) -> String {
        let mut text = self.text.clone();
        // From the back, so that a replacement moves no span that is still to come.
        for SensitiveValue { span, kind } in self.sensitive.iter().rev() {
            let replacement = match kind {
                SensitiveKind::Variable(name) if public.contains_key(name) => continue,
                SensitiveKind::Variable(_) => "(withheld)".to_owned(),
                SensitiveKind::Address(address) => text::without_credentials(address),
            };
            let line_breaks = "\n".repeat(text[span.clone()].matches('\n').count());
            text.replace_range(
                span.clone(),
                &format!("{}{line_breaks}", Value::from(replacement)),
            );
        }
        text.split_inclusive('\n')
            .map(without_logins_in_comment)
            .collect()
    }
}

fn without_logins_in_comment(line: &str) -> String {
    match line.split_once('#') {
        Some((code, comment)) => format!("{code}#{}", text::without_logins(comment)),
        None => line.to_owned(),
    }
}

/// Whether an error message must not quote `line`, which starts at `offset` in `text`. This goes by
/// the text alone, since the file may not be valid TOML.
pub fn may_hold_secret(text: &str, offset: usize, line: &str) -> bool {
    let table_header = text[..offset]
        .lines()
        .rev()
        .map(str::trim_start)
        .find(|line| line.starts_with('['));
    line.contains('@')
        || line.contains("vars")
        || line.to_lowercase().contains("password")
        || table_header.is_some_and(|header| header.contains("vars"))
}

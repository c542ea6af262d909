//! Keeps a contract's passwords out of evidence and error messages.

use super::ContractFile;
use crate::{
    text,
    topology::{self, Vars},
};
use serde_json::Value;
use std::ops::Range;
use toml_parser::{Source, lexer::TokenKind};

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

impl ContractFile {
    /// The file's text without the login in its address, without the variables that are not
    /// `public`, and without comments, which can hold anything. Every line stays where it was.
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
        without_comments(&text)
    }
}

fn without_comments(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for token in Source::new(text)
        .lex()
        .filter(|token| token.kind() != TokenKind::Comment)
    {
        kept.push_str(
            text.get(token.span().start()..token.span().end())
                .unwrap_or_default(),
        );
    }
    kept
}

/// What an error message may quote of `line`, which starts at `offset` in `text`.
///
/// Only the lines of a case are quoted, and without their comments. A password can stand in any
/// other, and a file that was given by mistake has no case. This goes by the text alone, since the
/// file may not be valid TOML.
pub fn quotable(text: &str, offset: usize, line: &str) -> Option<String> {
    let so_far = text.get(..offset + line.len())?;
    let header = so_far
        .lines()
        .rev()
        .map(str::trim_start)
        .find(|line| line.starts_with('['))?;
    let is_in_case = header.trim_start_matches(['[', ' ']).starts_with("case");
    let code = without_comments(line);
    let looks_secret =
        code.contains('@') || code.contains("vars") || topology::suggests_secret(&code);
    (is_in_case && !looks_secret).then(|| code.trim_end().to_owned())
}

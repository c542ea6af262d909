//! What `lint --explain` says about a code. The manual is its one source, so the two cannot differ.

use crate::analysis::lint::Code;
use serde_json::{Value, json};

const MANUAL: &str = include_str!("../../../docs/lint-codes.md");

/// The reason, the example and the fix for one code.
pub struct ManualEntry {
    code: Code,
    /// Markdown, without the heading.
    body: &'static str,
}

impl ManualEntry {
    /// A test holds that the manual has an entry for every code.
    pub fn of(code: Code) -> ManualEntry {
        let heading = format!("\n### {}\n", code.name());
        let rest = MANUAL.split_once(&heading).map_or("", |(_, rest)| rest);
        let body = rest.split_once("\n#").map_or(rest, |(body, _)| body);
        ManualEntry {
            code,
            body: body.trim(),
        }
    }

    /// Its links are left out, since they lead to other pages of the manual.
    pub fn markdown(&self) -> String {
        let mut text = format!("### {}\n", self.code.name());
        for paragraph in self.body.split("\n\n") {
            if example_in(paragraph).is_some() {
                text += &format!("\n{paragraph}\n");
            } else {
                text += &format!("\n{}\n", without_links(paragraph));
            }
        }
        text
    }

    pub fn human(&self) -> String {
        let mut text = format!("{}\n", self.code.name());
        for paragraph in self.body.split("\n\n") {
            text.push('\n');
            match example_in(paragraph) {
                Some(example) => {
                    text += "Example. It gets the finding with the - lines, and not with the + lines:\n\n";
                    for line in example.lines() {
                        text += &format!("  {line}\n");
                    }
                }
                None => text += &format!("{}\n", without_links(paragraph).replace("**", "")),
            }
        }
        text
    }

    pub fn json(&self) -> Value {
        json!({
            "code": self.code.name(),
            "severity": self.code.severity().name(),
            "markdown": self.markdown(),
        })
    }
}

/// The lines of a paragraph that is a code block.
fn example_in(paragraph: &str) -> Option<&str> {
    paragraph.strip_prefix("```diff\n")?.strip_suffix("```")
}

/// Replaces each `[text](target)` with its text.
fn without_links(paragraph: &str) -> String {
    let mut text = String::new();
    let mut rest = paragraph;
    while let Some((before, after)) = rest.split_once("](")
        && let Some((prose, link_text)) = before.split_once('[')
        && let Some((_target, after_link)) = after.split_once(')')
    {
        text += prose;
        text += link_text;
        rest = after_link;
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::{Code, ManualEntry, without_links};

    #[test]
    fn every_code_has_its_severity_an_example_and_a_fix() {
        for &code in Code::ALL {
            let text = ManualEntry::of(code).human();
            let opening = format!("{}\n\n{}. ", code.name(), code.severity().name());
            assert!(text.to_lowercase().starts_with(&opening), "{text}");
            assert!(text.contains("\nExample. "), "{text}");
            assert!(text.contains("\nFix. "), "{text}");
            assert!(!text.contains("](") && !text.contains("```"), "{text}");
        }
    }

    #[test]
    fn a_link_becomes_its_text() {
        let paragraph = "See [`[hosts]`](links.md#in-a-contract) and [this](a.md).";
        assert_eq!(without_links(paragraph), "See `[hosts]` and this.");
    }
}

//! Tells the format of a file by its content, and reads no more of it than that takes.

use crate::source::{self, Encoding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// JSON that is no other format, or an empty file. A recording is definitions too.
    Definitions,
    /// A plan or state.
    TerraformJson,
    /// Any text that is not JSON, and Kubernetes resources as JSON.
    Yaml,
    AsyncApiJson,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Format {
        if matches!(Encoding::of(bytes), Encoding::Utf8) {
            return of_utf8(bytes);
        }
        // The reader of definitions says why a text cannot be decoded.
        source::decode(bytes.to_vec()).map_or(Format::Definitions, |text| of_utf8(text.as_bytes()))
    }

    /// The format that has this key at its top level.
    fn with_key(key: &[u8]) -> Option<Format> {
        match key {
            b"terraform_version" | b"planned_values" | b"resource_changes" => {
                Some(Format::TerraformJson)
            }
            b"apiVersion" | b"kind" | b"extraSecrets" | b"extraDeploy" => Some(Format::Yaml),
            b"asyncapi" => Some(Format::AsyncApiJson),
            b"rabbit_version" | b"vhosts" | b"exchanges" | b"queues" | b"bindings" => {
                Some(Format::Definitions)
            }
            _ => None,
        }
    }
}

fn of_utf8(bytes: &[u8]) -> Format {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = after_space_and_comments(bytes);
    match text {
        // `{{` starts a template.
        [b'{', b'{', ..] => Format::Yaml,
        [b'{', rest @ ..] => by_top_level_keys(rest),
        [b'[', ..] | [b'/', ..] => Format::Definitions,
        [] if !bytes.contains(&b'#') => Format::Definitions,
        _ => Format::Yaml,
    }
}

fn after_space_and_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        if !text.starts_with(b"#") && !text.starts_with(b"//") {
            return text;
        }
        let line_end = text.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        text = &text[line_end.unwrap_or(text.len())..];
    }
}

/// `text` follows the opening brace. It need not be valid JSON.
fn by_top_level_keys(mut text: &[u8]) -> Format {
    let mut depth = 0_usize;
    while let [next, rest @ ..] = text {
        text = rest;
        match next {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => {
                let (string, rest) = split_string(text);
                text = rest;
                let is_key = depth == 0 && rest.trim_ascii_start().starts_with(b":");
                if is_key && let Some(format) = Format::with_key(string) {
                    return format;
                }
            }
            _ => {}
        }
    }
    Format::Definitions
}

/// A string's contents, and what follows its closing quote.
fn split_string(text: &[u8]) -> (&[u8], &[u8]) {
    let mut position = 0;
    while let Some(byte) = text.get(position) {
        match byte {
            b'"' => return (&text[..position], &text[position + 1..]),
            b'\\' => position += 2,
            _ => position += 1,
        }
    }
    (text, &[])
}

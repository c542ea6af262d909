//! Finds the top-level modules that a Rust source file refers to.
//!
//! A file can reach another top-level module only by a path that starts with `crate` or `super`.
//! So it is enough to split the file into tokens, and to follow those paths.

use std::{fmt, fs, path::Path};

pub struct SourceFile {
    /// Relative to `src/`, such as `model/route.rs`.
    path: String,
    text: String,
}

/// One mention of a top-level module in another, by `use` or by a path in the code.
#[derive(Clone, Debug)]
pub struct Import {
    pub path: String,
    pub line: usize,
    pub from: String,
    pub to: String,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Import {
            path,
            line,
            from,
            to,
        } = self;
        write!(f, "src/{path}:{line}: {from} imports {to}")
    }
}

impl SourceFile {
    pub fn new(path: &str, text: &str) -> SourceFile {
        SourceFile {
            path: path.to_owned(),
            text: text.to_owned(),
        }
    }

    /// Every `.rs` file under `root`, sorted by path.
    pub fn read_all(root: &Path) -> Vec<SourceFile> {
        let mut files = Vec::new();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path);
                } else if path.extension().is_some_and(|extension| extension == "rs") {
                    let relative = path.strip_prefix(root).unwrap().to_str().unwrap();
                    let text = fs::read_to_string(&path).unwrap();
                    files.push(SourceFile::new(relative, &text));
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    /// `None` for `main.rs`, which stands above all floors.
    pub fn top_module(&self) -> Option<&str> {
        self.module_path().first().copied()
    }

    /// Such as `["model", "route"]`.
    fn module_path(&self) -> Vec<&str> {
        if self.path == "main.rs" {
            return Vec::new();
        }
        let path = self.path.trim_end_matches(".rs").trim_end_matches("/mod");
        path.split('/').collect()
    }

    pub fn imports(&self) -> Vec<Import> {
        let Some(from) = self.top_module() else {
            return Vec::new();
        };
        let tokens = tokenize(&self.text);
        let mut targets = Vec::new();
        // For each open brace, whether it starts an inline module, which takes one more `super`.
        let mut open_braces = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            match token.text {
                "{" => open_braces.push(index >= 2 && tokens[index - 2].text == "mod"),
                "}" => {
                    open_braces.pop();
                }
                "crate" | "super" => {
                    let inline_modules = open_braces.iter().filter(|is_module| **is_module).count();
                    let depth = self.module_path().len() + inline_modules;
                    follow_path(&tokens[index..], depth, &mut targets);
                }
                _ => {}
            }
        }
        targets
            .into_iter()
            .filter(|target| target.text != from)
            .map(|target| Import {
                path: self.path.clone(),
                line: target.line,
                from: from.to_owned(),
                to: target.text.to_owned(),
            })
            .collect()
    }
}

/// Collects the top-level modules that the path at the start of `tokens` names. `depth` says how
/// many modules below the crate's root the path starts.
fn follow_path<'a>(tokens: &[Token<'a>], depth: usize, targets: &mut Vec<Token<'a>>) {
    let [first, second, rest @ ..] = tokens else {
        return;
    };
    match (first.text, second.text) {
        ("crate", "::") => follow_path(rest, 0, targets),
        ("super", "::") => follow_path(rest, depth.saturating_sub(1), targets),
        ("{", _) => {
            for start in starts_of_group_members(tokens) {
                follow_path(&tokens[start..], depth, targets);
            }
        }
        // The visibility `pub(crate)`, or the end of a group after a trailing comma.
        ("crate" | "super" | "}", _) => {}
        _ if depth == 0 => targets.push(*first),
        _ => {}
    }
}

/// Where each member of the `{a, b::{c, d}}` at the start of `tokens` begins.
fn starts_of_group_members(tokens: &[Token]) -> Vec<usize> {
    let mut starts = vec![1];
    let mut nesting = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "{" => nesting += 1,
            "}" if nesting == 1 => break,
            "}" => nesting -= 1,
            "," if nesting == 1 => starts.push(index + 1),
            _ => {}
        }
    }
    starts
}

/// A word, `::`, or a single character of punctuation.
#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: usize,
}

/// Leaves out space, comments and literals.
fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut line = 1;
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let ignored = comment_length(rest).or_else(|| literal_length(rest));
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let length = match ignored {
            Some(length) => length,
            None if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            None if rest.starts_with("::") => 2,
            None => first.len_utf8(),
        };
        let text = &rest[..length];
        if ignored.is_none() && !first.is_whitespace() {
            tokens.push(Token { text, line });
        }
        line += text.matches('\n').count();
        rest = &rest[length..];
    }
    tokens
}

/// The length of the comment that `text` starts with.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    block_comment_length(text)
}

/// Block comments nest.
fn block_comment_length(text: &str) -> Option<usize> {
    let mut rest = text.strip_prefix("/*")?;
    while !rest.starts_with("*/") {
        let first = rest.chars().next().expect("a comment is never closed");
        rest = &rest[block_comment_length(rest).unwrap_or(first.len_utf8())..];
    }
    Some(text.len() - rest.len() + "*/".len())
}

/// The length of the string or character literal that `text` starts with.
fn literal_length(text: &str) -> Option<usize> {
    if let Some(after_r) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let after_hashes = after_r.trim_start_matches('#');
        let body = after_hashes.strip_prefix('"')?;
        let closing = format!("\"{}", "#".repeat(after_r.len() - after_hashes.len()));
        return Some(text.len() - body.len() + body.find(&closing)? + closing.len());
    }

    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    // A lifetime starts with a quote too, but has no escape and no second quote.
    let is_character =
        quote == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((offset, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            return Some(offset + 1);
        }
    }
    None
}

//! Globs over the names of queues, cases and lint subjects.

use globset::{GlobBuilder, GlobMatcher};
use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

/// Thousands of cases can have the same glob, and compiling it costs more than all their matches.
static COMPILED: LazyLock<Mutex<HashMap<String, Option<Arc<GlobMatcher>>>>> =
    LazyLock::new(Mutex::default);

/// A name, or a glob: `*`, `?`, `[a-c]` and `{a,b}`. Dots and slashes are ordinary characters.
#[derive(Clone, Debug)]
pub struct NameGlob {
    text: String,
    /// `None` if the text is no glob, and so matches itself alone.
    matcher: Option<Arc<GlobMatcher>>,
}

impl NameGlob {
    pub fn new(text: &str) -> NameGlob {
        let mut matcher = None;
        if has_wildcard(text) {
            let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
            matcher = compiled
                .entry(text.to_owned())
                .or_insert_with(|| compile(text))
                .clone();
        }
        NameGlob {
            text: text.to_owned(),
            matcher,
        }
    }

    /// A name always matches itself, even one that holds `*` or `[`.
    pub fn matches(&self, name: &str) -> bool {
        self.text == name
            || self
                .matcher
                .as_ref()
                .is_some_and(|matcher| matcher.is_match(name))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

fn compile(text: &str) -> Option<Arc<GlobMatcher>> {
    let glob = GlobBuilder::new(text)
        .literal_separator(false)
        .backslash_escape(true)
        .build();
    Some(Arc::new(glob.ok()?.compile_matcher()))
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

#[cfg(test)]
mod tests {
    use super::NameGlob;

    #[test]
    fn a_glob_crosses_dots_and_slashes_and_a_name_matches_itself() {
        for (glob, name, expected) in [
            ("audit.*", "audit.eu.dead", true),
            ("audit.*", "audit", false),
            ("*dead", "a/b.dead", true),
            ("{a,b}.wait", "b.wait", true),
            ("jobs[1]", "jobs[1]", true),
            ("jobs[", "jobs[", true),
            ("jobs", "jobs.eu", false),
        ] {
            assert_eq!(
                NameGlob::new(glob).matches(name),
                expected,
                "{glob} on {name}"
            );
        }
    }
}

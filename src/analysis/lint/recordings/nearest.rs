//! Finds the recorded message that is most like a binding, or the binding most like a message.

use crate::{
    rabbitmq::{MAX_NAME, headers::X_MATCH},
    topology::Table,
};

/// Of more candidates than this, only those are compared that sort next to the wanted text.
const MAX_COMPARED: usize = 64;

/// Messages or bindings, sorted by their [`text`].
pub struct Candidates<T>(Vec<(String, T)>);

/// What a binding and a message are compared by: the key, and the headers if there are any.
pub fn text(key: &str, headers: &Table) -> String {
    let mut text = key.to_owned();
    for (name, value) in headers.iter().filter(|(name, _)| *name != X_MATCH) {
        text += &format!(" {name}={value}");
    }
    text.chars().take(MAX_NAME).collect()
}

impl<T: Copy> Candidates<T> {
    /// Takes each candidate with its text.
    pub fn new(candidates: impl Iterator<Item = (String, T)>) -> Candidates<T> {
        let mut sorted: Vec<_> = candidates.collect();
        sorted.sort_by(|(one, _), (other, _)| one.cmp(other));
        Candidates(sorted)
    }

    /// Those that are worth comparing with `wanted`, each with the number of edits between the two.
    pub fn near(&self, wanted: &str) -> impl Iterator<Item = (usize, T)> {
        let position = self.0.partition_point(|(text, _)| text.as_str() < wanted);
        let last_start = self.0.len().saturating_sub(MAX_COMPARED);
        let start = position.saturating_sub(MAX_COMPARED / 2).min(last_start);
        let near = self.0[start..].iter().take(MAX_COMPARED);
        near.map(move |(text, candidate)| (strsim::levenshtein(wanted, text), *candidate))
    }
}

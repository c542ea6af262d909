//! Finds the few patterns, among many, that may match a name.
//!
//! Without this, a policy for each queue would cost queues times policies.

use super::{PolicyPattern, tree::RequiredText};
use aho_corasick::AhoCorasick;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

/// A list of patterns, each filed under a text that its matches must hold.
pub struct PatternIndex<'t> {
    patterns: Vec<PolicyPattern<'t>>,
    /// Finds the texts in a name. `None` if there are none.
    finder: Option<AhoCorasick>,
    /// For each text of `finder`, the positions of the patterns that are filed under it.
    filed: Vec<Vec<usize>>,
    /// The positions of the patterns that are tried on every name.
    unfiled: Vec<usize>,
}

impl<'t> PatternIndex<'t> {
    pub fn new(texts: impl IntoIterator<Item = &'t str>) -> PatternIndex<'t> {
        let patterns: Vec<_> = texts.into_iter().map(PolicyPattern::new).collect();
        let uses = count_uses(&patterns);
        let mut by_text = BTreeMap::<&[u8], Vec<usize>>::new();
        let mut unfiled = Vec::new();
        for (position, pattern) in patterns.iter().enumerate() {
            let Some(required) = rarest(&pattern.required, &uses) else {
                unfiled.push(position);
                continue;
            };
            for text in &required.any_of {
                by_text.entry(text).or_default().push(position);
            }
        }
        let finder = finder_of(&by_text);
        if finder.is_none() {
            unfiled = (0..patterns.len()).collect();
        }
        let filed = by_text.into_values().collect();
        PatternIndex {
            patterns,
            finder,
            filed,
            unfiled,
        }
    }

    /// The positions of the patterns that may match `name`, in order.
    pub fn candidates(&self, name: &str) -> Vec<usize> {
        let mut positions = self.unfiled.clone();
        for text in self.texts_in(name) {
            positions.extend(&self.filed[text]);
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// Whether the pattern at `position` matches `name`. `None` if that is not known.
    pub fn matches(&self, position: usize, name: &str) -> Option<bool> {
        self.patterns[position].matches(name)
    }

    fn texts_in(&self, name: &str) -> Vec<usize> {
        let Some(finder) = &self.finder else {
            return Vec::new();
        };
        let mut texts: Vec<_> = finder
            .find_overlapping_iter(name)
            .map(|found| found.pattern().as_usize())
            .collect();
        texts.sort_unstable();
        texts.dedup();
        texts
    }
}

fn count_uses<'p>(patterns: &'p [PolicyPattern]) -> HashMap<&'p [u8], usize> {
    let mut uses = HashMap::new();
    for required in patterns.iter().flat_map(|pattern| &pattern.required) {
        for text in &required.any_of {
            *uses.entry(text.as_slice()).or_default() += 1;
        }
    }
    uses
}

/// The condition that the fewest other patterns share, since that tells them apart best.
fn rarest<'p>(
    required: &'p [RequiredText],
    uses: &HashMap<&[u8], usize>,
) -> Option<&'p RequiredText> {
    required.iter().min_by_key(|required| {
        let shared = required.any_of.iter().map(|text| uses[text.as_slice()]);
        (shared.max(), Reverse(required.shortest()))
    })
}

fn finder_of(by_text: &BTreeMap<&[u8], Vec<usize>>) -> Option<AhoCorasick> {
    if by_text.is_empty() {
        return None;
    }
    // The default for few texts is a DFA, which can take far longer to build than it saves.
    AhoCorasick::builder()
        .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
        .ascii_case_insensitive(true)
        .build(by_text.keys())
        .ok()
}

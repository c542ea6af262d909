//! Topic patterns: whether one covers another, and the keys that two have in common.

/// A new pattern of an intersection is compared with this many earlier ones, to leave it out if it
/// adds no key. Keeping one that adds nothing costs only time.
const MAX_COMPARED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Word<'t> {
    Literal(&'t str),
    /// `*`, which matches exactly one word.
    One,
    /// `#`, which matches any number of words, or none.
    Any,
}

pub type Pattern<'t> = Vec<Word<'t>>;

/// The words of a key. The empty key has none, and `.` has two empty ones.
pub fn words(key: &str) -> impl Iterator<Item = &str> {
    key.split('.').skip(usize::from(key.is_empty()))
}

/// The pattern that matches `key` alone.
pub fn literal(key: &str) -> Pattern<'_> {
    words(key).map(Word::Literal).collect()
}

/// A binding key as a topic exchange reads it.
pub fn topic(binding_key: &str) -> Pattern<'_> {
    without_repeated_hashes(words(binding_key).map(|word| match word {
        "*" => Word::One,
        "#" => Word::Any,
        _ => Word::Literal(word),
    }))
}

/// `#.#` matches the same keys as `#`.
fn without_repeated_hashes<'t>(words: impl Iterator<Item = Word<'t>>) -> Pattern<'t> {
    let mut pattern: Pattern = words.collect();
    pattern.dedup_by(|a, b| *a == Word::Any && *b == Word::Any);
    pattern
}

/// Whether `wide` matches every key that `narrow` does.
///
/// It is exact if `narrow` has no wildcard. Otherwise it may say no wrongly, but never yes.
pub fn covers(wide: &[Word], narrow: &[Word]) -> bool {
    let mut in_wide = 0;
    let mut in_narrow = 0;
    // The positions just after the latest `#` of `wide`, and after the words that it has taken.
    let mut after_hash = None;
    while let Some(&word) = narrow.get(in_narrow) {
        match wide.get(in_wide) {
            Some(Word::Any) => {
                in_wide += 1;
                after_hash = Some((in_wide, in_narrow));
            }
            Some(&wanted) if wanted == word || (wanted == Word::One && word != Word::Any) => {
                in_wide += 1;
                in_narrow += 1;
            }
            // Go back, and let the latest `#` take one more word.
            _ => {
                let Some((wide_position, narrow_position)) = after_hash else {
                    return false;
                };
                in_wide = wide_position;
                in_narrow = narrow_position + 1;
                after_hash = Some((in_wide, in_narrow));
            }
        }
    }
    wide[in_wide..].iter().all(|word| *word == Word::Any)
}

/// Patterns that together match exactly the keys that both `a` and `b` match.
///
/// It stops early, with a part of the answer, once `may_continue` is false.
pub fn intersect<'t>(
    a: &[Word<'t>],
    b: &[Word<'t>],
    may_continue: impl Fn() -> bool,
) -> Vec<Pattern<'t>> {
    if covers(a, b) {
        return vec![b.to_vec()];
    }
    if covers(b, a) {
        return vec![a.to_vec()];
    }
    let mut found: Vec<Pattern> = Vec::new();
    // Each entry is a position in `a`, one in `b`, and the pattern for the words before them.
    let mut pending = vec![(0, 0, Pattern::new())];
    while let Some((in_a, in_b, so_far)) = pending.pop()
        && may_continue()
    {
        let followed_by = |word| without_repeated_hashes(so_far.iter().copied().chain([word]));
        match (a.get(in_a).copied(), b.get(in_b).copied()) {
            (None, None) => {
                let adds_nothing = found
                    .iter()
                    .take(MAX_COMPARED)
                    .any(|earlier| covers(earlier, &so_far));
                if !adds_nothing {
                    found.push(so_far);
                }
            }
            // Either `#` may end first.
            (Some(Word::Any), Some(Word::Any)) => {
                pending.push((in_a + 1, in_b, followed_by(Word::Any)));
                pending.push((in_a, in_b + 1, followed_by(Word::Any)));
            }
            // A `#` takes the other pattern's word, or ends here.
            (Some(Word::Any), other) => {
                if let Some(word) = other {
                    pending.push((in_a, in_b + 1, followed_by(word)));
                }
                pending.push((in_a + 1, in_b, so_far));
            }
            (other, Some(Word::Any)) => {
                if let Some(word) = other {
                    pending.push((in_a + 1, in_b, followed_by(word)));
                }
                pending.push((in_a, in_b + 1, so_far));
            }
            (Some(Word::One), Some(word)) | (Some(word), Some(Word::One)) => {
                pending.push((in_a + 1, in_b + 1, followed_by(word)));
            }
            (Some(word), Some(other)) if word == other => {
                pending.push((in_a + 1, in_b + 1, followed_by(word)))
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::trie::Trie;

    /// Every sequence of up to `length` of these words, joined with dots.
    fn all(alphabet: &[&str], length: u32) -> Vec<String> {
        let spell = |length, number: usize| {
            let word = |place| alphabet[number / alphabet.len().pow(place) % alphabet.len()];
            (0..length).map(word).collect::<Vec<_>>().join(".")
        };
        (0..=length)
            .flat_map(|length| (0..alphabet.len().pow(length)).map(move |n| spell(length, n)))
            .collect()
    }

    fn matches(pattern: &[Word], key: &[Word]) -> bool {
        match (pattern.first(), key.first()) {
            (None, word) => word.is_none(),
            (Some(Word::Any), word) => {
                matches(&pattern[1..], key) || word.is_some() && matches(pattern, &key[1..])
            }
            (Some(wanted), Some(word)) => {
                (wanted == word || *wanted == Word::One) && matches(&pattern[1..], &key[1..])
            }
            (Some(_), None) => false,
        }
    }

    #[test]
    fn the_trie_and_intersections_agree_with_the_definition_on_all_short_patterns() {
        let patterns = all(&["a", "b", "*", "#"], 3);
        let keys = all(&["a", "b"], 5);
        let patterns: Vec<_> = patterns.iter().map(|text| topic(text)).collect();
        let keys: Vec<_> = keys.iter().map(|text| literal(text)).collect();
        let trie = Trie::new(patterns.iter().cloned().enumerate());
        for key in &keys {
            let expected: Vec<_> = (0..patterns.len())
                .filter(|&id| matches(&patterns[id], key))
                .collect();
            assert_eq!(trie.overlapping(key).pattern_ids, expected, "{key:?}");
        }
        for a in &patterns {
            let overlapping = trie.overlapping(a).pattern_ids;
            for (id, b) in patterns.iter().enumerate() {
                let common = intersect(a, b, || true);
                assert_eq!(overlapping.contains(&id), !common.is_empty(), "{a:?} {b:?}");
                for key in &keys {
                    let found = common.iter().any(|pattern| covers(pattern, key));
                    assert_eq!(
                        found,
                        matches(a, key) && matches(b, key),
                        "{a:?} {b:?} {key:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_pattern_full_of_hashes_takes_quadratic_work_at_most() {
        let pattern = "#.a.".repeat(60) + "b";
        let key = "a.".repeat(126) + "a";
        let overlap = Trie::new([(0, topic(&pattern))].into_iter()).overlapping(&literal(&key));
        assert!(overlap.pattern_ids.is_empty());
        assert!(overlap.work <= 122 * 128, "{}", overlap.work);
    }
}

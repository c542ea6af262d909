//! Topic patterns: matching many at once, and finding the keys that two have in common.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Word<'t> {
    Literal(&'t str),
    /// `*`
    One,
    /// `#`
    Any,
}

pub type Pattern<'t> = Vec<Word<'t>>;

/// The empty key has no words, and `.` has two.
pub fn words(key: &str) -> impl Iterator<Item = &str> {
    key.split('.').skip(usize::from(key.is_empty()))
}

/// The pattern that matches `key` alone.
pub fn literal(key: &str) -> Pattern<'_> {
    words(key).map(Word::Literal).collect()
}

pub fn topic(binding_key: &str) -> Pattern<'_> {
    tidy(words(binding_key).map(|word| match word {
        "*" => Word::One,
        "#" => Word::Any,
        _ => Word::Literal(word),
    }))
}

/// `#.#` is `#`.
fn tidy<'t>(words: impl Iterator<Item = Word<'t>>) -> Pattern<'t> {
    let mut pattern: Pattern = words.collect();
    pattern.dedup_by(|a, b| *a == Word::Any && *b == Word::Any);
    pattern
}

/// Whether `wide` matches every key that `narrow` does. Exact for a literal `narrow`; otherwise it may say no wrongly.
pub fn covers(wide: &[Word], narrow: &[Word]) -> bool {
    let (mut w, mut n, mut resume) = (0, 0, None);
    while n < narrow.len() {
        match wide.get(w) {
            Some(Word::Any) => (w, resume) = (w + 1, Some((w + 1, n))),
            Some(word) if *word == narrow[n] || *word == Word::One && narrow[n] != Word::Any => {
                (w, n) = (w + 1, n + 1)
            }
            _ => {
                let Some((after, from)) = resume else {
                    return false;
                };
                (w, n, resume) = (after, from + 1, Some((after, from + 1)));
            }
        }
    }
    wide[w..].iter().all(|word| *word == Word::Any)
}

/// Patterns that together match exactly the keys that both `a` and `b` match. It stops early once `proceed` is false.
pub fn intersect<'t>(
    a: &[Word<'t>],
    b: &[Word<'t>],
    proceed: impl Fn() -> bool,
) -> Vec<Pattern<'t>> {
    if covers(a, b) {
        return vec![b.to_vec()];
    }
    if covers(b, a) {
        return vec![a.to_vec()];
    }
    let mut found: Vec<Pattern> = Vec::new();
    let mut pending = vec![(0, 0, Pattern::new())];
    while let Some((i, j, done)) = pending.pop().filter(|_| proceed()) {
        let with = |word| tidy(done.iter().copied().chain([word]));
        match (a.get(i).copied(), b.get(j).copied()) {
            (None, None) if found.iter().take(64).any(|other| covers(other, &done)) => {}
            (None, None) => found.push(done),
            (Some(Word::Any), Some(Word::Any)) => {
                pending.extend([(i + 1, j, with(Word::Any)), (i, j + 1, with(Word::Any))]);
            }
            (Some(Word::Any), word) => {
                pending.extend(word.map(|word| (i, j + 1, with(word))));
                pending.push((i + 1, j, done));
            }
            (word, Some(Word::Any)) => {
                pending.extend(word.map(|word| (i + 1, j, with(word))));
                pending.push((i, j + 1, done));
            }
            (Some(Word::One), Some(word)) | (Some(word), Some(Word::One)) => {
                pending.push((i + 1, j + 1, with(word)))
            }
            (Some(word), Some(other)) if word == other => pending.push((i + 1, j + 1, with(word))),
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
        let (patterns, keys) = (all(&["a", "b", "*", "#"], 3), all(&["a", "b"], 5));
        let patterns: Vec<_> = patterns.iter().map(|text| topic(text)).collect();
        let keys: Vec<_> = keys.iter().map(|text| literal(text)).collect();
        let trie = Trie::new(patterns.iter().cloned().enumerate());
        for key in &keys {
            let expected: Vec<_> = (0..patterns.len())
                .filter(|&id| matches(&patterns[id], key))
                .collect();
            assert_eq!(trie.overlapping(key).0, expected, "{key:?}");
        }
        for a in &patterns {
            let overlapping = trie.overlapping(a).0;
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
        let (pattern, key) = ("#.a.".repeat(60) + "b", "a.".repeat(126) + "a");
        let (found, work) =
            Trie::new([(0, topic(&pattern))].into_iter()).overlapping(&literal(&key));
        assert!(found.is_empty() && work <= 122 * 128, "{work}");
    }
}

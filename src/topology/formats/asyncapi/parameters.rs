//! Puts values in place of the `{parameters}` and wildcards of an address.

use super::DocumentedMessage;
use std::collections::{BTreeMap, BTreeSet};

/// How many keys one operation can give.
pub const MAX_KEYS: usize = 256;

/// What stands for a parameter that has no value, and for a wildcard.
pub const MADE_UP_WORD: &str = "any";

/// One value for each parameter that has any.
#[derive(Clone, Default)]
pub struct Values<'d>(BTreeMap<&'d str, &'d str>);

pub struct Combinations<'d> {
    /// There is at least one.
    pub all: Vec<Values<'d>>,
    pub is_cut_short: bool,
}

/// Every way to give values to the parameters in `texts`.
pub fn combinations<'d>(
    texts: impl Iterator<Item = &'d str>,
    values_of: impl Fn(&str) -> Vec<&'d str>,
) -> Combinations<'d> {
    let mut combinations = Combinations {
        all: vec![Values::default()],
        is_cut_short: false,
    };
    for name in BTreeSet::from_iter(texts.flat_map(names_in)) {
        let choices = values_of(name);
        if choices.is_empty() {
            continue;
        }
        combinations.is_cut_short |= combinations.all.len() * choices.len() > MAX_KEYS;
        let extended = combinations.all.iter().flat_map(|earlier| {
            choices.iter().map(move |choice| {
                let mut values = earlier.clone();
                values.0.insert(name, choice);
                values
            })
        });
        combinations.all = extended.take(MAX_KEYS).collect();
    }
    combinations
}

impl Values<'_> {
    pub fn fill(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once('{')
            && let Some((name, after)) = rest.split_once('}')
        {
            filled += before;
            filled += self.0.get(name).unwrap_or(&MADE_UP_WORD);
            text = after;
        }
        filled + text
    }

    /// The first parameter in `text` that has no value.
    pub fn missing_in<'t>(&self, text: Option<&'t str>) -> Option<&'t str> {
        names_in(text?).find(|name| !self.0.contains_key(*name))
    }

    /// The same, if that parameter is the whole of `text`.
    pub fn missing_in_all_of<'t>(&self, text: Option<&'t str>) -> Option<&'t str> {
        let name = self.missing_in(text)?;
        (text?.len() == name.len() + "{}".len()).then_some(name)
    }
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let opened = text.split('{').skip(1);
    opened.filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// Makes a key of a pattern such as `order.*`.
pub fn fill_wildcards(message: &mut DocumentedMessage) {
    let Some(key) = &message.key else {
        return;
    };
    let mut words: Vec<_> = key.split('.').collect();
    for word in &mut words {
        if matches!(*word, "*" | "#") {
            message.made_up.push((*word).to_owned());
            *word = MADE_UP_WORD;
        }
    }
    message.key = Some(words.join("."));
}

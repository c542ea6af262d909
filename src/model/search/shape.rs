//! A set of messages, described by a pattern for their keys and the headers that they must have.

use crate::{
    model::{
        headers::Term,
        pattern::{Pattern, Word},
    },
    topology::Table,
};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape<'t> {
    pub key: Pattern<'t>,
    /// A null value asks only that the header be there.
    pub headers: BTreeMap<&'t str, &'t Value>,
}

impl<'t> Shape<'t> {
    pub fn everything() -> Shape<'t> {
        Shape {
            key: vec![Word::Any],
            headers: BTreeMap::new(),
        }
    }

    /// Those of these messages that also meet `terms`. `None` if a header would need two values.
    pub(super) fn meeting(&self, terms: impl Iterator<Item = Term<'t>>) -> Option<Shape<'t>> {
        let mut shape = self.clone();
        for (name, wanted) in terms {
            let known = shape.headers.entry(name).or_insert(wanted);
            if known.is_null() {
                *known = wanted;
            } else if *known != wanted && !wanted.is_null() {
                return None;
            }
        }
        Some(shape)
    }

    /// The headers of the plainest of these messages.
    pub fn table(&self) -> Table {
        self.headers
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).clone()))
            .collect()
    }
}

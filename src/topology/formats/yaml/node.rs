//! A YAML value with its line, and the ways to look into one.

use super::{Scalar, Style};
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc};

/// Cloning a list or a map is cheap, so an alias shares what its anchor holds.
#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Scalar(Scalar),
    List(Rc<Vec<Node>>),
    Map(Rc<Map>),
}

#[derive(Clone, Default)]
pub(super) struct Map {
    /// Of a key that is repeated, the last value.
    pub members: BTreeMap<String, Member>,
    pub repeated_keys: Vec<RepeatedKey>,
}

#[derive(Clone)]
pub struct Member {
    /// The line of the key.
    pub line: usize,
    pub value: Node,
    pub(super) key_style: Style,
}

#[derive(Clone)]
pub struct RepeatedKey {
    pub key: String,
    pub line: usize,
    /// The earlier value.
    pub lost: Node,
}

pub struct FoundText<'n> {
    pub text: &'n str,
    pub line: usize,
}

impl Node {
    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(Scalar::is_null)
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.content {
            Content::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Any single value but null, as it is written.
    pub fn text(&self) -> Option<&str> {
        let scalar = self.scalar()?;
        (!scalar.is_null()).then_some(scalar.text.as_str())
    }

    /// None if this is no list.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// In the order of their keys. None if this is no map.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Member)> {
        let members = self.map().into_iter().flat_map(|map| &map.members);
        members.map(|(key, member)| (key.as_str(), member))
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.map()?.members.get(key)
    }

    /// A value that is null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let value = &self.member(key)?.value;
        (!value.is_null()).then_some(value)
    }

    /// The value at the end of a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text_at(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.text()
    }

    pub fn items_at(&self, path: &[&str]) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }

    /// A key or a value, at any depth, whose text `is_wanted`.
    pub fn find_text(&self, is_wanted: &impl Fn(&str) -> bool) -> Option<FoundText<'_>> {
        match &self.content {
            Content::Scalar(Scalar { text, .. }) => {
                let line = self.line;
                is_wanted(text).then_some(FoundText { text, line })
            }
            Content::List(items) => items.iter().find_map(|item| item.find_text(is_wanted)),
            Content::Map(map) => map.members.iter().find_map(|(key, member)| {
                if is_wanted(key) {
                    let line = member.line;
                    return Some(FoundText { text: key, line });
                }
                member.value.find_text(is_wanted)
            }),
        }
    }

    /// A copy in which each key and value has the text that `change` makes of it.
    pub fn with_text(&self, change: &impl Fn(&str) -> String) -> Node {
        let content = match &self.content {
            Content::Scalar(scalar) => Content::Scalar(Scalar {
                text: change(&scalar.text),
                style: scalar.style,
            }),
            Content::List(items) => {
                let changed = items.iter().map(|item| item.with_text(change));
                Content::List(Rc::new(changed.collect()))
            }
            Content::Map(map) => {
                let changed = map.members.iter().map(|(key, member)| {
                    let value = member.value.with_text(change);
                    (change(key), Member { value, ..*member })
                });
                Content::Map(Rc::new(Map {
                    members: changed.collect(),
                    repeated_keys: map.repeated_keys.clone(),
                }))
            }
        };
        Node { content, ..*self }
    }

    /// A copy in which everything is said to stand on `line`.
    pub fn at_line(&self, line: usize) -> Node {
        let mut content = self.content.clone();
        match &mut content {
            Content::Scalar(_) => {}
            Content::List(items) => {
                for item in Rc::make_mut(items) {
                    *item = item.at_line(line);
                }
            }
            Content::Map(map) => {
                let map = Rc::make_mut(map);
                for member in map.members.values_mut() {
                    member.line = line;
                    member.value = member.value.at_line(line);
                }
                for repeated in &mut map.repeated_keys {
                    repeated.line = line;
                }
            }
        }
        Node { line, content }
    }

    /// The keys that stand more than once in this map itself.
    pub fn repeated_keys(&self) -> &[RepeatedKey] {
        self.map().map_or(&[], |map| &map.repeated_keys)
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(scalar) => scalar.to_json(),
            Content::List(items) => items.iter().map(Node::to_json).collect(),
            Content::Map(map) => {
                let members = map.members.iter();
                members
                    .map(|(key, member)| (json_key(key, member.key_style), member.value.to_json()))
                    .collect()
            }
        }
    }

    pub(super) fn map(&self) -> Option<&Map> {
        match &self.content {
            Content::Map(map) => Some(map),
            _ => None,
        }
    }
}

/// A key is read like any value and then made text again, so `on` becomes `true`.
fn json_key(key: &str, style: Style) -> String {
    let text = key.to_owned();
    match (Scalar { text, style }).to_json() {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

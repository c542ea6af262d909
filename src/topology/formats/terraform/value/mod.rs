//! The values of Terraform's language. They are shared, so a copy costs nothing.

mod access;
pub mod json;
mod number;
mod order;
mod types;
mod unify;
mod unknown;

pub use number::Number;
pub use types::{AttributeType, Type};
pub use unify::unify;
pub use unknown::{Cause, Mistake, Outcome, Reason, Stop, Unknown};

use super::limits::{Limit, MAX_TEXT_BYTES, MAX_VALUE_DEPTH, MAX_VALUE_SIZE};
use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

/// A string counts as one part, and one more for each so many bytes.
const BYTES_IN_A_PART: usize = 16;

pub type Text = Rc<str>;
pub type Entries = BTreeMap<Text, Value>;

#[derive(Clone)]
pub enum Value {
    Null(Declared),
    Bool(bool),
    Number(Number),
    Text(Text),
    Sequence(Rc<Sequence>),
    Mapping(Rc<Mapping>),
    Unknown(Rc<Unknown>),
}

/// What a type constraint said of a null, or of the elements of a collection. A string that is not
/// there still turns a number beside it into a string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    Text,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SequenceKind {
    Tuple,
    List(Declared),
    Set,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MappingKind {
    Object,
    Map(Declared),
}

pub struct Sequence {
    pub kind: SequenceKind,
    pub items: Vec<Value>,
    measure: Measure,
    /// Where each string first stands. It keeps `contains` in a loop from being quadratic.
    positions: OnceCell<HashMap<Text, usize>>,
}

pub struct Mapping {
    pub kind: MappingKind,
    pub entries: Entries,
    measure: Measure,
}

/// What a walk over a whole value would find. A shared part counts each time that it occurs.
#[derive(Clone, Copy)]
struct Measure {
    size: usize,
    depth: usize,
    is_wholly_known: bool,
}

impl Measure {
    const SIMPLE: Measure = Measure {
        size: 1,
        depth: 0,
        is_wholly_known: true,
    };

    fn of_collection<'a>(
        parts: impl Iterator<Item = &'a Value>,
        key_bytes: usize,
    ) -> Outcome<Measure> {
        let mut whole = Measure::of_text(key_bytes);
        for part in parts.map(Value::measure) {
            whole.size += part.size;
            whole.depth = whole.depth.max(part.depth + 1);
            whole.is_wholly_known &= part.is_wholly_known;
        }
        if whole.size > MAX_VALUE_SIZE {
            Err(Limit::ValueSize.into())
        } else if whole.depth > MAX_VALUE_DEPTH {
            Err(Limit::ValueDepth.into())
        } else {
            Ok(whole)
        }
    }

    fn of_text(bytes: usize) -> Measure {
        Measure {
            size: 1 + bytes / BYTES_IN_A_PART,
            ..Measure::SIMPLE
        }
    }
}

impl Value {
    pub const NULL: Value = Value::Null(Declared::Other);

    pub fn text(text: &str) -> Value {
        Value::Text(text.into())
    }

    pub fn count(count: usize) -> Value {
        Value::Number(Number::whole(count as i64))
    }

    /// A set is sorted here, and loses its repeats. That needs all its items to be known.
    pub fn sequence(kind: SequenceKind, mut items: Vec<Value>) -> Outcome {
        let mut measure = Measure::of_collection(items.iter(), 0)?;
        if kind == SequenceKind::Set {
            for item in &items {
                item.wholly_known()?;
            }
            order::sort_as_set(&mut items);
            measure = Measure::of_collection(items.iter(), 0)?;
        }
        Ok(Value::Sequence(Rc::new(Sequence {
            kind,
            items,
            measure,
            positions: OnceCell::new(),
        })))
    }

    pub fn tuple(items: Vec<Value>) -> Outcome {
        Value::sequence(SequenceKind::Tuple, items)
    }

    pub fn list(items: Vec<Value>) -> Outcome {
        Value::sequence(SequenceKind::List(Declared::Other), items)
    }

    pub fn list_of_texts(texts: impl IntoIterator<Item: Into<Text>>) -> Outcome {
        let mut items = Vec::new();
        for text in texts {
            if items.len() == MAX_VALUE_SIZE {
                return Err(Limit::ValueSize.into());
            }
            items.push(Value::Text(text.into()));
        }
        Value::sequence(SequenceKind::List(Declared::Text), items)
    }

    pub fn set(items: Vec<Value>) -> Outcome {
        Value::sequence(SequenceKind::Set, items)
    }

    pub fn mapping(kind: MappingKind, entries: Entries) -> Outcome {
        let key_bytes = entries.keys().map(|key| key.len()).sum();
        let measure = Measure::of_collection(entries.values(), key_bytes)?;
        Ok(Value::Mapping(Rc::new(Mapping {
            kind,
            entries,
            measure,
        })))
    }

    pub fn object(entries: Entries) -> Outcome {
        Value::mapping(MappingKind::Object, entries)
    }

    pub fn map(entries: Entries) -> Outcome {
        Value::mapping(MappingKind::Map(Declared::Other), entries)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null(_))
    }

    /// Whether no part is unknown or secret.
    pub fn is_wholly_known(&self) -> bool {
        self.measure().is_wholly_known
    }

    /// The number of values in it, where a long string counts as several.
    pub fn size(&self) -> usize {
        self.measure().size
    }

    fn measure(&self) -> Measure {
        match self {
            Value::Null(_) | Value::Bool(_) | Value::Number(_) => Measure::SIMPLE,
            Value::Text(text) => Measure::of_text(text.len()),
            Value::Sequence(sequence) => sequence.measure,
            Value::Mapping(mapping) => mapping.measure,
            Value::Unknown(unknown) => {
                let inner = unknown.secret.as_ref().or(unknown.attributes.as_ref());
                let outline = Measure::of_text(unknown.outline_or_placeholder().len());
                Measure {
                    is_wholly_known: false,
                    ..inner.map_or(outline, Value::measure)
                }
            }
        }
    }

    /// The elements of a collection, without their keys.
    fn parts(&self) -> Box<dyn Iterator<Item = &Value> + '_> {
        match self {
            Value::Sequence(sequence) => Box::new(sequence.items.iter()),
            Value::Mapping(mapping) => Box::new(mapping.entries.values()),
            _ => Box::new(std::iter::empty()),
        }
    }
}

impl Sequence {
    /// Where `wanted` first stands.
    pub fn position(&self, wanted: &Value) -> Option<usize> {
        let Value::Text(text) = wanted else {
            return self.items.iter().position(|item| item == wanted);
        };
        let positions = self.positions.get_or_init(|| {
            let mut positions = HashMap::new();
            for (position, item) in self.items.iter().enumerate() {
                if let Value::Text(text) = item {
                    positions.entry(text.clone()).or_insert(position);
                }
            }
            positions
        });
        positions.get(text).copied()
    }
}

/// As Terraform's `==`: a list never equals a tuple, nor a map an object.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        use std::mem::discriminant;
        match (self, other) {
            (Value::Null(_), Value::Null(_)) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Sequence(a), Value::Sequence(b)) => {
                discriminant(&a.kind) == discriminant(&b.kind) && a.items == b.items
            }
            (Value::Mapping(a), Value::Mapping(b)) => {
                discriminant(&a.kind) == discriminant(&b.kind) && a.entries == b.entries
            }
            _ => false,
        }
    }
}

/// Adds `more` to a string that is being built, within the limit.
pub fn append(text: &mut String, more: &str) -> Outcome<()> {
    if text.len() + more.len() > MAX_TEXT_BYTES {
        return Err(Limit::TextBytes.into());
    }
    text.push_str(more);
    Ok(())
}

//! Takes a value as the type that an operation needs, and finds the parts of a collection.

use super::{
    Entries, Mapping, Mistake, Number, Outcome, Sequence, SequenceKind, Stop, Text, Value,
};

/// An element of a collection, as `for` and `dynamic` see it.
pub struct Element {
    pub key: Value,
    pub value: Value,
}

impl Value {
    /// Why this value does not serve as `wanted`.
    pub fn is_not(&self, wanted: &'static str) -> Stop {
        let found = match self {
            Value::Unknown(unknown) => return Stop::Unknown(unknown.reason.clone()),
            Value::Null(_) => "null",
            Value::Bool(_) => "a bool",
            Value::Number(_) => "a number",
            Value::Text(_) => "a string",
            Value::Sequence(sequence) if sequence.kind == SequenceKind::Set => "a set",
            Value::Sequence(_) => "a list",
            Value::Mapping(_) => "a map",
        };
        Mistake::WrongType { wanted, found }.into()
    }

    pub fn to_text(&self) -> Outcome<Text> {
        match self {
            Value::Text(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string().into()),
            Value::Bool(flag) => Ok(flag.to_string().into()),
            _ => Err(self.is_not("a string")),
        }
    }

    pub fn to_number(&self) -> Outcome<Number> {
        match self {
            Value::Number(number) => Ok(*number),
            Value::Text(text) => Number::parse(text),
            _ => Err(self.is_not("a number")),
        }
    }

    pub fn to_whole(&self) -> Outcome<i64> {
        let whole = self.to_number()?.as_whole();
        whole.ok_or_else(|| Stop::invalid("a whole number is needed, and this is a fraction"))
    }

    /// A whole number that is not negative.
    pub fn to_count(&self) -> Outcome<usize> {
        usize::try_from(self.to_whole()?)
            .map_err(|_| Stop::invalid("the number must not be negative"))
    }

    pub fn to_bool(&self) -> Outcome<bool> {
        match self {
            Value::Bool(flag) => Ok(*flag),
            Value::Text(text) if matches!(&**text, "true" | "1") => Ok(true),
            Value::Text(text) if matches!(&**text, "false" | "0") => Ok(false),
            _ => Err(self.is_not("true or false")),
        }
    }

    pub fn as_sequence(&self) -> Outcome<&Sequence> {
        match self {
            Value::Sequence(sequence) => Ok(sequence),
            _ => Err(self.is_not("a list")),
        }
    }

    /// The items of a list, a tuple or a set.
    pub fn items(&self) -> Outcome<&[Value]> {
        Ok(&self.as_sequence()?.items)
    }

    /// The items of a list or a tuple. Those of a set have no index.
    pub fn ordered_items(&self) -> Outcome<&[Value]> {
        match self {
            Value::Sequence(sequence) if sequence.kind != SequenceKind::Set => Ok(&sequence.items),
            _ => Err(self.is_not("a list")),
        }
    }

    pub fn texts(&self) -> Outcome<Vec<Text>> {
        self.items()?.iter().map(Value::to_text).collect()
    }

    pub fn as_mapping(&self) -> Outcome<&Mapping> {
        match self {
            Value::Mapping(mapping) => Ok(mapping),
            _ => Err(self.is_not("a map")),
        }
    }

    pub fn entries(&self) -> Outcome<&Entries> {
        Ok(&self.as_mapping()?.entries)
    }

    pub fn elements(&self) -> Outcome<Vec<Element>> {
        let mut elements = Vec::new();
        match self {
            Value::Sequence(sequence) => {
                for (position, item) in sequence.items.iter().enumerate() {
                    let key = match sequence.kind {
                        SequenceKind::Set => item.clone(),
                        _ => Value::count(position),
                    };
                    let value = item.clone();
                    elements.push(Element { key, value });
                }
            }
            Value::Mapping(mapping) => {
                for (key, value) in &mapping.entries {
                    elements.push(Element {
                        key: Value::Text(key.clone()),
                        value: value.clone(),
                    });
                }
            }
            _ => return Err(self.is_not("a collection")),
        }
        Ok(elements)
    }

    /// `self.name`. The name is from the source, so a message may show it.
    pub fn attribute(&self, name: &str) -> Outcome {
        let found = self.entry(name)?;
        found.ok_or_else(|| Mistake::NoAttribute(name.to_owned()).into())
    }

    /// `self[key]`.
    pub fn index(&self, key: &Value) -> Outcome {
        let found = match self.unmarked() {
            Value::Sequence(_) => {
                let items = self.unmarked().ordered_items()?;
                items.get(key.unmarked().to_count()?).cloned()
            }
            _ => self.entry(&key.unmarked().to_text()?)?,
        };
        Ok(found.ok_or(Mistake::NoElement)?.marked_like([self, key]))
    }

    /// What a map or an object has under `key`.
    pub fn entry(&self, key: &str) -> Outcome<Option<Value>> {
        if let Value::Unknown(unknown) = self
            && let Some(attributes) = &unknown.attributes
            && let Some(known) = attributes.entry(key)?
        {
            return Ok(Some(known));
        }
        let found = self.unmarked().entries()?.get(key);
        Ok(found.map(|value| value.clone().marked_like([self])))
    }
}

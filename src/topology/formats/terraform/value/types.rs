//! Type constraints, and the conversion of a value to one.

use super::{
    Declared, Entries, MappingKind, Mistake, Outcome, SequenceKind, Stop, Text, Value, unify,
};
use std::collections::BTreeMap;

pub enum Type {
    Any,
    Bool,
    Number,
    Text,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<Text, AttributeType>),
}

pub struct AttributeType {
    pub of: Type,
    /// `None` if the attribute is required. `optional()` without a default has null.
    pub default: Option<Value>,
}

impl Type {
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::Text)
    }

    pub fn convert(&self, value: &Value) -> Outcome {
        match (self, value) {
            (Type::Any, _) => Ok(value.clone()),
            (_, Value::Null(_)) => Ok(Value::Null(self.declared())),
            (_, Value::Unknown(_)) => self.convert_unknown(value),
            (Type::Bool, _) => Ok(Value::Bool(value.to_bool()?)),
            (Type::Number, _) => Ok(Value::Number(value.to_number()?)),
            (Type::Text, _) => Ok(Value::Text(value.to_text()?)),
            (Type::List(element), _) => {
                let items = element.convert_all(value.items()?.iter())?;
                Value::sequence(SequenceKind::List(element.declared()), items)
            }
            (Type::Set(element), _) => {
                // A set with an unknown item is unknown, and that is no fault of what holds it.
                match Value::set(element.convert_all(value.items()?.iter())?) {
                    Err(Stop::Unknown(reason)) => Ok(Value::unknown(reason)),
                    other => other,
                }
            }
            (Type::Map(element), _) => {
                let entries = value.entries()?;
                let values = element.convert_all(entries.values())?;
                let converted = entries.keys().cloned().zip(values).collect();
                Value::mapping(MappingKind::Map(element.declared()), converted)
            }
            (Type::Tuple(types), _) => {
                let items = value.ordered_items()?;
                if items.len() != types.len() {
                    return Err(Stop::invalid("the tuple has the wrong number of elements"));
                }
                let converted = types.iter().zip(items).map(|(of, item)| of.convert(item));
                Value::tuple(converted.collect::<Outcome<_>>()?)
            }
            (Type::Object(attributes), _) => convert_object(attributes, value),
        }
    }

    fn convert_unknown(&self, value: &Value) -> Outcome {
        let Value::Unknown(unknown) = value else {
            return Ok(value.clone());
        };
        match (self, &unknown.secret) {
            (Type::Text, Some(Value::Text(_))) => Ok(value.clone()),
            (_, Some(secret)) => Ok(self.convert(secret)?.into_secret()),
            (Type::Object(attributes), None) if unknown.attributes.is_some() => {
                convert_object(attributes, value)
            }
            (_, None) => Ok(value.clone()),
        }
    }

    /// The elements of a collection have one type, even where the constraint leaves it open.
    fn convert_all<'a>(&self, values: impl Iterator<Item = &'a Value>) -> Outcome<Vec<Value>> {
        let converted = values.map(|value| self.convert(value));
        let converted = converted.collect::<Outcome<_>>()?;
        if self.has_any() {
            unify(converted)
        } else {
            Ok(converted)
        }
    }

    fn has_any(&self) -> bool {
        match self {
            Type::Any => true,
            Type::Bool | Type::Number | Type::Text => false,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_any(),
            Type::Tuple(types) => types.iter().any(Type::has_any),
            Type::Object(attributes) => attributes.values().any(|attribute| attribute.of.has_any()),
        }
    }

    fn declared(&self) -> Declared {
        match self {
            Type::Text => Declared::Text,
            _ => Declared::Other,
        }
    }
}

/// Attributes that the type does not name are dropped.
fn convert_object(attributes: &BTreeMap<Text, AttributeType>, value: &Value) -> Outcome {
    let mut entries = Entries::new();
    for (name, attribute) in attributes {
        let given = match value.entry(name) {
            Err(Stop::Unknown(reason)) => Some(Value::unknown(reason)),
            other => other?,
        };
        let chosen = match (&given, &attribute.default) {
            (None | Some(Value::Null(_)), Some(default)) => default,
            (Some(given), _) => given,
            (None, None) => return Err(Mistake::NoAttribute(name.to_string()).into()),
        };
        entries.insert(name.clone(), attribute.of.convert(chosen)?);
    }
    Value::object(entries)
}

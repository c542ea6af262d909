//! Reads a JSON object as RabbitMQ does: of a key that is repeated, the first value holds.

use crate::topology::Table;
use serde::{
    Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, map::Entry};
use std::fmt;

pub struct Parsed {
    pub value: Value,
    /// The keys, at any depth, of which a different value was dropped.
    pub repeated_keys: Vec<String>,
}

pub fn parse(json: &str) -> serde_json::Result<Parsed> {
    let mut repeated_keys = Vec::new();
    let reader = ValueReader {
        repeated_keys: &mut repeated_keys,
    };
    let value = reader.deserialize(&mut serde_json::Deserializer::from_str(json))?;
    repeated_keys.sort();
    repeated_keys.dedup();
    Ok(Parsed {
        value,
        repeated_keys,
    })
}

struct ValueReader<'a> {
    repeated_keys: &'a mut Vec<String>,
}

impl ValueReader<'_> {
    fn nested(&mut self) -> ValueReader<'_> {
        ValueReader {
            repeated_keys: self.repeated_keys,
        }
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.nested())? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Value, A::Error> {
        let mut table = Table::new();
        while let Some(key) = object.next_key::<String>()? {
            let value = object.next_value_seed(self.nested())?;
            match table.entry(key) {
                Entry::Vacant(place) => {
                    place.insert(value);
                }
                Entry::Occupied(first) if *first.get() == value => {}
                Entry::Occupied(first) => self.repeated_keys.push(first.key().clone()),
            }
        }
        Ok(Value::Object(table))
    }
}

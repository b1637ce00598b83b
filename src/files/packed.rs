//! A document as compact JSON text. A parsed tree would take ten times the memory.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::object::Json;

/// How deeply an object may be nested. This is serde_json's limit, and objects are stored as JSON and parsed again.
pub(super) const MAX_DEPTH: usize = 127;

/// Parses packed text, or a part of it. Such text is valid JSON, so only its depth can be at fault.
pub(super) fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|_| anyhow!("nested more than the limit of {MAX_DEPTH} levels"))
}

#[derive(Debug)]
pub(crate) struct Packed(pub(super) String);

impl Packed {
    pub(crate) fn parse(&self) -> Result<Value> {
        parse(&self.0)
    }

    /// The items of a list, and the rest of it with none.
    pub(super) fn split(&self) -> Result<(Value, Vec<&RawValue>)> {
        if self.0.starts_with('[') {
            return Ok((Value::Array(Vec::new()), serde_json::from_str(&self.0)?));
        }
        let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(&self.0) else {
            return Ok((self.parse()?, Vec::new()));
        };
        let mut rest = serde_json::Map::new();
        let mut items = Vec::new();
        for (key, text) in fields {
            if key == "items" && text.get().starts_with('[') {
                items = serde_json::from_str(text.get())?;
                rest.insert(key, Value::Array(Vec::new()));
            } else {
                rest.insert(key, parse(text.get())?);
            }
        }
        Ok((rest.into(), items))
    }
}

/// kubectl sends `1.0` and `1e3` as integers.
pub(crate) fn whole_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
            {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(whole_numbers),
        Value::Object(map) => map.values_mut().for_each(whole_numbers),
        _ => {}
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut text = Vec::new();
        Packer(&mut text).deserialize(deserializer)?;
        text.shrink_to_fit();
        String::from_utf8(text).map(Self).map_err(D::Error::custom)
    }
}

/// Appends one value.
struct Packer<'a>(&'a mut Vec<u8>);

impl Packer<'_> {
    fn write<E: Error>(&mut self, value: impl Serialize) -> Result<(), E> {
        serde_json::to_writer(&mut *self.0, &value).map_err(E::custom)
    }

    /// Ends a list or a map, and drops the comma that follows its last member.
    fn close(&mut self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Packer<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Packer<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any valid JSON value")
    }

    fn visit_unit<E: Error>(mut self) -> Result<(), E> {
        self.write(())
    }

    fn visit_none<E: Error>(mut self) -> Result<(), E> {
        self.write(())
    }

    fn visit_bool<E: Error>(mut self, value: bool) -> Result<(), E> {
        self.write(value)
    }

    fn visit_i64<E: Error>(mut self, value: i64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_u64<E: Error>(mut self, value: u64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_f64<E: Error>(mut self, value: f64) -> Result<(), E> {
        let mut number = value.into();
        whole_numbers(&mut number);
        self.write(number)
    }

    fn visit_str<E: Error>(mut self, value: &str) -> Result<(), E> {
        self.write(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while access.next_element_seed(Packer(self.0))?.is_some() {
            self.0.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<(), A::Error> {
        self.0.push(b'{');
        // kubectl and Helm read a key as they do a value, and then print it: `on` becomes `true`.
        while let Some(mut key) = access.next_key::<Value>()? {
            if !key.is_scalar() {
                return Err(A::Error::custom("a key is a list or a map"));
            }
            whole_numbers(&mut key);
            self.write(key.plain())?;
            self.0.push(b':');
            access.next_value_seed(Packer(self.0))?;
            self.0.push(b',');
        }
        self.close(b'}');
        Ok(())
    }
}

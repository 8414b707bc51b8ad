//! Plain YAML, read so that a number or a boolean keeps the text that it was written as.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value as Json;
use serde_saphyr::{Budget, Error, Options};

use crate::template::value::Value;

fn options() -> Options {
    let (mut options, mut budget) = (Options::default(), Budget::default());
    (budget.max_aliases, budget.max_depth) = (0, 32);
    (options.budget, options.reject_unsupported_tags, options.with_snippet) = (Some(budget), true, false);
    options
}

pub fn parse(yaml: &str) -> Result<Json, Error> {
    serde_saphyr::from_str_with_options(yaml, options())
}

/// `meaning` is what [`parse`] made of it. The parser gives a scalar's meaning or its text, so this reads it again.
pub fn as_written(yaml: &str, meaning: &Json) -> Value {
    // A scalar with one of these tags does not give its text. Strings come from `meaning`, so none is changed.
    let yaml = ["!!int ", "!!float ", "!!bool "].iter().fold(yaml.to_owned(), |yaml, tag| yaml.replace(tag, ""));
    serde_saphyr::with_deserializer_from_str_with_options(&yaml, options(), |from| Written(meaning).deserialize(from))
        .unwrap_or_else(|_| meaning.into())
}

struct Written<'a>(&'a Json);

impl<'de> DeserializeSeed<'de> for Written<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        match self.0 {
            Json::Bool(value) => String::deserialize(from).map(|text| Value::Bool(*value, text)),
            Json::Number(number) => String::deserialize(from).map(|text| Value::Number(number.clone(), text)),
            Json::Array(_) => from.deserialize_seq(self),
            Json::Object(_) => from.deserialize_map(self),
            other => IgnoredAny::deserialize(from).map(|_| other.into()),
        }
    }
}

impl<'de> Visitor<'de> for Written<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the same YAML as before")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = from.next_element_seed(Written(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(key) = from.next_key::<String>()? {
            let value = from.next_value_seed(Written(&self.0[&key]))?;
            fields.push((key, value));
        }
        Ok(Value::Mapping(fields))
    }
}

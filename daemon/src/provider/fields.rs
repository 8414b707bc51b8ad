//! Reading and writing the fields of JSON, as leniently as servers need.

use serde_json::{Map, Value};

/// A string field. Absent, `null` and `""` are alike.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A list field. Absent and `null` are empty.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A token count, which some servers send as a float.
pub fn tokens(value: &Value) -> u64 {
    value.as_f64().map_or(0, |count| count as u64)
}

/// Sets a field only if there is a value for it. A `null` parent becomes an object.
pub fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value.map(Into::into).filter(|value| !value.is_null()) {
        object[key] = value;
    }
}

/// Adds a streamed piece to a string field.
pub fn append(field: &mut Value, piece: &Value) {
    match (field, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (field, Value::String(_)) => *field = piece.clone(),
        _ => {}
    }
}

/// Arguments come as JSON text, or as the object itself.
pub fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        object => object.to_string(),
    }
}

/// At any depth.
pub fn add_missing(into: &mut Value, members: &Map<String, Value>) {
    for (name, value) in members {
        match (&mut into[name], value) {
            (known @ Value::Object(_), Value::Object(inner)) => add_missing(known, inner),
            (absent @ Value::Null, _) => *absent = value.clone(),
            _ => {}
        }
    }
}

//! The values of parameters and expressions. A number or a boolean remembers how it was written, and prints that way.

use std::{cmp::Ordering, fmt};

use serde_json::{Number, Value as Json};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool, String),
    Number(Number, String),
    String(String),
    List(Vec<Value>),
    Mapping(Vec<(String, Value)>),
}

impl Value {
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Nil | Self::Bool(false, _))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_whole(&self) -> Option<i64> {
        if let Self::Number(number, _) = self { number.as_i64() } else { None }
    }

    /// Only two numbers or two strings have one.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::String(left), Self::String(right)) => Some(left.cmp(right)),
            (Self::Number(left, _), Self::Number(right, _)) => left.as_f64()?.partial_cmp(&right.as_f64()?),
            _ => None,
        }
    }

    /// As it is printed inside a list or a mapping.
    fn quoted(&self) -> String {
        match self {
            Self::Nil => "null".into(),
            Self::String(text) => Json::from(text.as_str()).to_string(),
            Self::List(items) => format!("[{}]", joined(items, ",")),
            other => other.to_string(),
        }
    }
}

fn joined(items: &[Value], separator: &str) -> String {
    items.iter().map(Value::quoted).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nil => Ok(()),
            Self::Bool(_, text) | Self::Number(_, text) | Self::String(text) => formatter.write_str(text),
            Self::List(items) => write!(formatter, "[{}]", joined(items, ", ")),
            Self::Mapping(fields) => {
                let field = |(key, value): &(String, Self)| format!("{}:{}", Json::from(key.as_str()), value.quoted());
                write!(formatter, "{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
            }
        }
    }
}

/// By meaning, however each was written.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(left, _), Self::Bool(right, _)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Mapping(left), Self::Mapping(right)) => {
                let right: std::collections::HashMap<_, _> = right.iter().map(|(key, value)| (key, value)).collect();
                left.len() == right.len() && left.iter().all(|(key, value)| right.get(key) == Some(&value))
            }
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value, value.to_string())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count.into(), count.to_string())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => (*value).into(),
            Json::Number(number) => Self::Number(number.clone(), number.to_string()),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().collect(),
            Json::Object(fields) => {
                Self::Mapping(fields.iter().map(|(key, value)| (key.clone(), value.into())).collect())
            }
        }
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

//! The values of expressions, by Ruby's rules.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::Value;

use super::{catalogue, expression::Expression, load::Template, render::Renderer};

type Evaluated = Result<Value, String>;

pub fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

pub fn equal(left: &Value, right: &Value) -> bool {
    left == right || order(left, right) == Some(Ordering::Equal)
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Roughly the work of making it, in steps.
fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 64,
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => fields.values().map(weight).sum(),
        _ => 0,
    }
}

impl Renderer<'_> {
    /// `strict` makes an unknown name an error, where otherwise it is nil.
    pub(super) fn evaluate(&mut self, expression: &Expression, template: &Template, strict: bool) -> Evaluated {
        let value = self.compute(expression, template, strict)?;
        self.spend(weight(&value)).map(|()| value)
    }

    fn compute(&mut self, expression: &Expression, template: &Template, strict: bool) -> Evaluated {
        Ok(match expression {
            Expression::Literal(value) => value.clone(),
            Expression::List(items) => {
                items.iter().map(|item| self.evaluate(item, template, strict)).collect::<Result<_, _>>()?
            }
            Expression::Name(name) => match self.lookup(name) {
                None if strict => {
                    return Err(format!(
                        "{name} is unknown. Declare it under parameters, pass --set {name}=…, or write {name} || \
                         \"default\""
                    ));
                }
                found => found.unwrap_or_default(),
            },
            Expression::Variable(name) => {
                let name = text(&self.evaluate(name, template, strict)?);
                self.variable(&name).into()
            }
            Expression::Insert(path) => {
                let written = text(&self.evaluate(path, template, true)?);
                let content = catalogue::read(&self.file.fence.resolve(&written, template.path.as_deref())?);
                self.spend(1000)?;
                (self.admit)(&written, &content.map_err(|problem| format!("cannot insert {written}: {problem}"))?)
                    .into()
            }
            Expression::Today => self.now("%Y-%m-%d")?,
            Expression::Now => self.now("%Y-%m-%d %H:%M:%S %z")?,
            Expression::Not(inner) => (!is_true(&self.evaluate(inner, template, strict)?)).into(),
            Expression::Binary(operator, left, right) => {
                let left = self.evaluate(left, template, strict && *operator != "||")?;
                match *operator {
                    "||" if is_true(&left) => left,
                    "&&" if !is_true(&left) => left,
                    "||" | "&&" => self.evaluate(right, template, strict)?,
                    _ => compare(operator, &left, &self.evaluate(right, template, strict)?)?,
                }
            }
            Expression::Index(whole, index) => {
                match (self.evaluate(whole, template, strict)?, self.evaluate(index, template, strict)?) {
                    (Value::Object(mut fields), Value::String(key)) => fields.remove(&key).unwrap_or_default(),
                    (Value::Array(items), index) if let Some(index) = index.as_i64() => {
                        usize::try_from(if index < 0 { index + items.len() as i64 } else { index })
                            .ok()
                            .and_then(|index| items.get(index).cloned())
                            .unwrap_or_default()
                    }
                    _ => return Err("[] takes a list and a number, or a mapping and a string".into()),
                }
            }
            Expression::Method(receiver, method, argument) => {
                let argument =
                    argument.as_ref().map(|argument| self.evaluate(argument, template, strict)).transpose()?;
                match (&**receiver, *method, &argument) {
                    (Expression::Today | Expression::Now, "strftime", Some(Value::String(format))) => {
                        self.now(format)?
                    }
                    _ => call(self.evaluate(receiver, template, strict && *method != "nil?")?, method, argument)?,
                }
            }
        })
    }

    fn now(&self, format: &str) -> Evaluated {
        let now = Timestamp::now().to_zoned_datetime(self.settings.caller.zone());
        jiff::fmt::strtime::format(format, &now).map(Value::from).map_err(|error| error.to_string())
    }
}

fn compare(operator: &str, left: &Value, right: &Value) -> Evaluated {
    let order = || {
        order(left, right)
            .ok_or("only two numbers or two strings can be ordered. For a number, give the parameter a numeric default")
    };
    Ok(Value::Bool(match operator {
        "==" => equal(left, right),
        "!=" => !equal(left, right),
        "<" => order()?.is_lt(),
        "<=" => order()?.is_le(),
        ">" => order()?.is_gt(),
        _ => order()?.is_ge(),
    }))
}

fn call(receiver: Value, method: &str, argument: Option<Value>) -> Evaluated {
    const MAX_JOINED_BYTES: usize = 8 << 20;
    let (separator, count) = (
        argument.as_ref().and_then(Value::as_str),
        argument.as_ref().and_then(Value::as_u64).map(|count| count as usize),
    );
    Ok(match (receiver, method) {
        (receiver, "nil?") => receiver.is_null().into(),
        (Value::String(text), "upcase") => text.to_uppercase().into(),
        (Value::String(text), "downcase") => text.to_lowercase().into(),
        (Value::String(text), "capitalize") => {
            let (first, rest) = text.split_at(text.ceil_char_boundary(1));
            (first.to_uppercase() + &rest.to_lowercase()).into()
        }
        (Value::String(text), "strip") => text.trim().into(),
        (Value::String(text), "length" | "size") => text.chars().count().into(),
        (Value::String(text), "empty?") => text.is_empty().into(),
        (Value::String(text), "split") => {
            let mut parts: Vec<_> = match separator {
                None | Some(" ") => text.split_whitespace().collect(),
                Some("") => text.split_inclusive(|_| true).collect(),
                Some(separator) => text.split(separator).collect(),
            };
            while parts.pop_if(|last| last.is_empty()).is_some() {}
            parts.into()
        }
        (Value::Array(items), "length" | "size") => items.len().into(),
        (Value::Array(items), "empty?") => items.is_empty().into(),
        (Value::Array(items), "first") => {
            count.map_or_else(|| items.first().cloned().into(), |count| items[..count.min(items.len())].into())
        }
        (Value::Array(items), "last") => count
            .map_or_else(|| items.last().cloned().into(), |count| items[items.len().saturating_sub(count)..].into()),
        (Value::Array(items), "join")
            if items.len().saturating_mul(separator.map_or(0, str::len)) > MAX_JOINED_BYTES =>
        {
            return Err("the result would be over 8 MiB".into());
        }
        (Value::Array(items), "join") => {
            items.iter().map(text).collect::<Vec<_>>().join(separator.unwrap_or_default()).into()
        }
        (Value::Object(fields), "length" | "size") => fields.len().into(),
        (Value::Object(fields), "empty?") => fields.is_empty().into(),
        (Value::Null, _) => {
            return Err(format!("{method} was called on nil. Guard it with if, or write (name || \"\").{method}"));
        }
        _ => return Err(format!("{method} does not apply to this kind of value")),
    })
}

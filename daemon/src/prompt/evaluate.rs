//! The values of expressions, by Ruby's rules.

use jiff::Timestamp;
use tokio::task::block_in_place;

use super::{catalogue, load::Template, render::Renderer};
use crate::template::{expression::Expression, value::Value};

type Evaluated = Result<Value, String>;

/// Roughly the work of making it, in steps.
fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) | Value::Number(_, text) => text.len() / 64,
        Value::List(items) => items.iter().map(weight).sum(),
        Value::Mapping(fields) => fields.iter().map(|(key, value)| key.len() / 64 + weight(value)).sum(),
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
                let name = self.evaluate(name, template, strict)?.to_string();
                self.variable(&name).map_or(Value::Nil, Value::from)
            }
            Expression::Insert(path) => {
                let written = self.evaluate(path, template, true)?.to_string();
                let path = block_in_place(|| self.file.fence.resolve(&written, template.path.as_deref()))?;
                let content = block_in_place(|| catalogue::read(&path));
                self.spend(1000)?;
                (self.admit)(&written, &content.map_err(|problem| format!("cannot insert {written}: {problem}"))?)
                    .into()
            }
            Expression::Today => self.now("%Y-%m-%d")?,
            Expression::Now => self.now("%Y-%m-%d %H:%M:%S %z")?,
            Expression::Not(inner) => (!self.evaluate(inner, template, strict)?.is_true()).into(),
            Expression::Binary(operator, left, right) => {
                let left = self.evaluate(left, template, strict && *operator != "||")?;
                match *operator {
                    "||" if left.is_true() => left,
                    "&&" if !left.is_true() => left,
                    "||" | "&&" => self.evaluate(right, template, strict)?,
                    _ => compare(operator, &left, &self.evaluate(right, template, strict)?)?,
                }
            }
            Expression::Index(whole, index) => {
                match (self.evaluate(whole, template, strict)?, self.evaluate(index, template, strict)?) {
                    (Value::Mapping(fields), Value::String(wanted)) => {
                        fields.into_iter().find(|(key, _)| *key == wanted).unwrap_or_default().1
                    }
                    (Value::List(items), index) if let Some(index) = index.as_whole() => {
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
        left.order(right)
            .ok_or("only two numbers or two strings can be ordered. For a number, give the parameter a numeric default")
    };
    Ok(Value::from(match operator {
        "==" => left == right,
        "!=" => left != right,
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
        argument.as_ref().and_then(|count| usize::try_from(count.as_whole()?).ok()),
    );
    Ok(match (receiver, method) {
        (receiver, "nil?") => receiver.is_nil().into(),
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
            parts.into_iter().collect()
        }
        (Value::List(items), "length" | "size") => items.len().into(),
        (Value::List(items), "empty?") => items.is_empty().into(),
        (Value::List(items), "first") => count.map_or_else(
            || items.first().cloned().unwrap_or_default(),
            |count| Value::List(items[..count.min(items.len())].into()),
        ),
        (Value::List(items), "last") => count.map_or_else(
            || items.last().cloned().unwrap_or_default(),
            |count| Value::List(items[items.len().saturating_sub(count)..].into()),
        ),
        (Value::List(items), "join")
            if items.len().saturating_mul(separator.map_or(0, str::len)) > MAX_JOINED_BYTES =>
        {
            return Err("the result would be over 8 MiB".into());
        }
        (Value::List(items), "join") => {
            items.iter().map(Value::to_string).collect::<Vec<_>>().join(separator.unwrap_or_default()).into()
        }
        (Value::Mapping(fields), "length" | "size") => fields.len().into(),
        (Value::Mapping(fields), "empty?") => fields.is_empty().into(),
        (Value::Nil, _) => {
            return Err(format!("{method} was called on nil. Guard it with if, or write (name || \"\").{method}"));
        }
        _ => return Err(format!("{method} does not apply to this kind of value")),
    })
}

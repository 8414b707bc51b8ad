//! The YAML between `---` lines at the top of a prompt file.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::error::{Fault, fault};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct FrontMatter {
    /// Null means required.
    pub parameters: Option<Map<String, Value>>,
    pub shell: Option<bool>,
    pub erb: Option<bool>,
    pub model: Option<String>,
    pub system: Option<String>,
    pub temperature: Option<f64>,
    /// A mapping, or the path of a JSON file.
    pub schema: Option<Value>,
    pub description: Option<String>,
}

/// Returns it with the offset at which the body starts.
pub fn split(text: &str) -> Result<(FrontMatter, usize), Fault> {
    let start = if text.starts_with("#!") { text.find('\n').map_or(text.len(), |end| end + 1) } else { 0 };
    let mut opening = text[start..].trim_start();
    // PM removes comments first, so they may come before it.
    while let Some((_, after)) = opening.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        opening = after.trim_start();
    }
    let mut lines = opening
        .split_inclusive('\n')
        .scan(text.len() - opening.len(), |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    let Some((opened, first)) = lines.next().filter(|(_, line)| line.trim_end() == "---") else {
        return Ok((FrontMatter::default(), start));
    };
    let Some((closed, last)) = lines.find(|(_, line)| line.trim_end() == "---") else {
        return fault(opened, "the front matter is never closed with ---");
    };
    Ok((parse(&text[opened + first.len()..closed], opened + first.len())?, closed + last.len()))
}

fn parse(yaml: &str, offset: usize) -> Result<FrontMatter, Fault> {
    let (mut options, mut budget) = (serde_saphyr::Options::default(), serde_saphyr::Budget::default());
    (budget.max_aliases, budget.max_depth) = (0, 32);
    (options.budget, options.reject_unsupported_tags, options.with_snippet) = (Some(budget), true, false);
    let value = serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |place| (place.line() as usize, place.column() as usize));
        let at = yaml.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>()
            + column.saturating_sub(1);
        let error = error.to_string();
        let error = error.split(" at line ").next().unwrap_or_default();
        Fault {
            at: offset + at.min(yaml.len()),
            problem: format!("the front matter is not plain YAML (no aliases or tags): {error}"),
        }
    })?;
    let keys = match value {
        Value::Null => Map::new(),
        Value::Object(keys) => keys.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect(),
        _ => return fault(offset, "the front matter must be a mapping, such as 'description: …'"),
    };
    // One key at a time first, so that a wrong one can be pointed at.
    for (key, value) in &keys {
        if let Err(error) = FrontMatter::deserialize(serde_json::json!({ key: value })) {
            return fault(
                offset + yaml.to_ascii_lowercase().find(key.as_str()).unwrap_or(0),
                format!("{key}: {error}"),
            );
        }
    }
    FrontMatter::deserialize(Value::Object(keys)).or_else(|error| fault(offset, error.to_string()))
}

/// A `--set` value, as the type of its parameter's default.
pub fn typed_like(default: &Value, given: &str) -> Result<Value, &'static str> {
    match default {
        Value::Bool(_) => crate::config::boolean(given.trim()).map(Value::from).map_err(|_| "true or false"),
        Value::Number(number) => {
            let parsed =
                given.trim().parse::<serde_json::Number>().ok().filter(|given| number.is_f64() || !given.is_f64());
            parsed.map(Value::from).ok_or(if number.is_f64() { "a number" } else { "a whole number" })
        }
        Value::Array(_) => Ok(given.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()),
        Value::Object(_) => serde_json::from_str(given).map(Value::Object).map_err(|_| "a JSON object"),
        Value::Null | Value::String(_) => Ok(given.into()),
    }
}

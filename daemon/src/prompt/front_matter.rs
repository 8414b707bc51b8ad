//! The YAML between `---` lines at the top of a prompt file.

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::yaml;
use crate::template::{
    fault::{Fault, fault},
    value::Value,
};

/// Those of [`FrontMatter`]. Other programs keep keys of their own in such files.
const KEYS: [&str; 8] = ["parameters", "shell", "erb", "model", "system", "temperature", "schema", "description"];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct FrontMatter {
    /// Each with its default. Nil means required.
    #[serde(skip)]
    pub parameters: Vec<(String, Value)>,
    pub shell: Option<bool>,
    pub erb: Option<bool>,
    pub model: Option<String>,
    pub system: Option<String>,
    pub temperature: Option<f64>,
    /// A mapping, or the path of a JSON file.
    pub schema: Option<Json>,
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

fn parse(written: &str, offset: usize) -> Result<FrontMatter, Fault> {
    let own_part = without_other_keys(written);
    let parse = |yaml| yaml::parse(yaml).map(|meaning| (yaml, meaning));
    let (yaml, meaning) = parse(written).or_else(|_| parse(&own_part)).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |place| (place.line() as usize, place.column() as usize));
        let at = written.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>()
            + column.saturating_sub(1);
        let error = error.to_string();
        let error = error.split(" at line ").next().unwrap_or_default();
        Fault {
            at: offset + at.min(written.len()),
            problem: format!("the front matter is not plain YAML (no aliases or tags): {error}"),
        }
    })?;
    let keys = match &meaning {
        Json::Null => Map::new(),
        Json::Object(keys) => keys.iter().map(|(key, value)| (key.to_lowercase(), value.clone())).collect(),
        _ => return fault(offset, "the front matter must be a mapping, such as 'description: …'"),
    };
    // One key at a time first, so that a wrong one can be pointed at.
    for (key, value) in &keys {
        let checked = match key.as_str() {
            "parameters" => Option::<Map<String, Json>>::deserialize(value).map(drop),
            _ => FrontMatter::deserialize(serde_json::json!({ key: value })).map(drop),
        };
        if let Err(error) = checked {
            return fault(
                offset + written.to_ascii_lowercase().find(key.as_str()).unwrap_or(0),
                format!("{key}: {error}"),
            );
        }
    }
    let has_parameters = keys.contains_key("parameters");
    let mut front = FrontMatter::deserialize(Json::Object(keys)).or_else(|error| fault(offset, error.to_string()))?;
    if has_parameters
        && let Value::Mapping(keys) = yaml::as_written(yaml, &meaning)
        && let Some((_, Value::Mapping(parameters))) =
            keys.into_iter().rfind(|(key, _)| key.eq_ignore_ascii_case("parameters"))
    {
        front.parameters = parameters;
    }
    Ok(front)
}

/// Empties the lines of each key that ash ignores, whose value need not be YAML: `argument-hint: [file] [focus]`.
fn without_other_keys(yaml: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let has_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let top = yaml.lines().find(has_content).map_or(0, indent);
    let mut is_ignored = false;
    let own_lines = yaml.lines().map(|line| {
        if has_content(&line) && indent(line) <= top && !line.trim_start().starts_with(['-', ']', '}']) {
            let key = line.split_once(':').map(|(key, _)| key.trim().trim_matches(['"', '\'']).to_lowercase());
            let is_name = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
            // As in "shell false: why", which is a slip in a key that matters.
            let is_own = |key: &str| KEYS.contains(&key.split(' ').next().unwrap_or(key));
            is_ignored = key.is_some_and(|key| is_name(&key) && !is_own(&key));
        }
        if is_ignored { "" } else { line }
    });
    own_lines.flat_map(|line| [line, "\n"]).collect()
}

/// A `--set` value, as the type of its parameter's default.
pub fn typed_like(default: &Value, given: &str) -> Result<Value, &'static str> {
    let word = given.trim();
    match default {
        Value::Bool(..) => {
            crate::config::boolean(word).map(|value| Value::Bool(value, word.into())).map_err(|_| "true or false")
        }
        Value::Number(default, written) => {
            let is_whole = |number: &serde_json::Number, written: &str| {
                !number.is_f64() || written.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit())
            };
            let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
            match is_plain.then(|| yaml::parse(word)) {
                Some(Ok(Json::Number(number))) if is_whole(&number, word) || !is_whole(default, written) => {
                    Ok(Value::Number(number, word.into()))
                }
                _ if is_whole(default, written) => Err("a whole number"),
                _ => Err("a number"),
            }
        }
        Value::List(_) => Ok(given.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()),
        Value::Mapping(_) => {
            let fields = serde_json::from_str(given).map_err(|_| "a JSON object")?;
            Ok(yaml::as_written(given, &Json::Object(fields)))
        }
        Value::Nil | Value::String(_) => Ok(given.into()),
    }
}

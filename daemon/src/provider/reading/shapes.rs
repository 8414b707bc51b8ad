//! The shapes in which models write a tool call as text.

use serde_json::{Deserializer, Map, Value};

use super::python_call;
use crate::{
    domain::{ToolCall, call_id},
    provider::reply::MAX_CALLS,
};

const FENCE: &str = "```";
const LANGUAGES: [&str; 7] = ["", "json", "xml", "python", "tool_call", "tool_code", "tool"];
/// What follows one of these is a call, whatever it names.
const MARKERS: [&str; 9] = [
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<function_calls>",
    "<tools>",
    "<|tool_call|>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    FUNCTION,
];
const FUNCTION: &str = "<function=";
/// With the tokens that end a turn, which some servers let through.
const ENDINGS: [&str; 11] = [
    "</tool_call>",
    "</tool_calls>",
    "</function_call>",
    "</function_calls>",
    "</function>",
    "</tools>",
    "<|/tool_call|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "</s>",
];
const SEPARATORS: [&str; 4] = [",", ";", "[", "]"];
const NAME_KEYS: [&str; 4] = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];
const OTHER_KEYS: [&str; 3] = ["type", "id", "tool_calls"];
/// The member in which a model that must write JSON gives its answer.
pub const ANSWER_KEY: &str = "answer";

/// What the start of a reply says of the rest.
#[derive(Debug, PartialEq)]
pub enum Beginning<'a> {
    TooShort,
    Prose,
    MayBeACall,
    /// With all that follows the colon after [`ANSWER_KEY`].
    Answer(&'a str),
}

#[derive(Debug, PartialEq)]
pub enum Written {
    Prose,
    Calls(Vec<ToolCall>),
    /// It is nothing but a call, and cannot be read.
    Malformed,
}

/// Which calls a reply may make.
#[derive(Default)]
pub struct Expected {
    pub tools: Vec<String>,
    pub unmarked: Unmarked,
}

impl Expected {
    fn admits(&self, calls: &[ToolCall], is_marked: bool) -> bool {
        is_marked || self.unmarked == Unmarked::Any || calls.iter().all(|call| self.tools.contains(&call.name))
    }
}

/// What counts as a call with no marker before it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unmarked {
    /// Nothing, as the answer is to be JSON itself.
    #[default]
    Never,
    /// One that names an offered tool. Other JSON with a name is an answer.
    Offered,
    /// The model was told to write its calls so.
    Any,
}

pub fn beginning<'a>(text: &'a str, expected: &Expected) -> Beginning<'a> {
    recognise(text, expected).unwrap_or_else(|early| early)
}

fn recognise<'a>(text: &'a str, expected: &Expected) -> Result<Beginning<'a>, Beginning<'a>> {
    let mut rest = text;
    if let Some(after) = optional(rest, [FENCE])? {
        let is_known =
            |language: &str| LANGUAGES.iter().any(|known| known.starts_with(&language.trim().to_lowercase()));
        rest = match after.split_once('\n') {
            Some((language, body)) if LANGUAGES.contains(&&*language.trim().to_lowercase()) => body,
            None if is_known(after) => return Ok(Beginning::TooShort),
            _ => return Ok(Beginning::Prose),
        };
    }
    if optional(rest, MARKERS)?.is_some() {
        return Ok(Beginning::MayBeACall);
    }
    if expected.unmarked == Unmarked::Never {
        return Ok(Beginning::Prose);
    }
    rest = optional(rest, ["["])?.unwrap_or(rest);
    let with_ending = |ending: char| expected.tools.iter().map(move |tool| format!("{tool}{ending}"));
    let Some(members) = optional(rest, ["{"])? else {
        return required(rest, with_ending('(')).map(|_| Beginning::MayBeACall);
    };
    let key = required(members, ["\""])?;
    if let Some(after) = optional(key, [format!("{ANSWER_KEY}\"")])? {
        return required(after, [":"]).map(Beginning::Answer);
    }
    if let Some(after) = optional(key, ["name\""])?.filter(|_| expected.unmarked == Unmarked::Offered) {
        let name = required(required(after, [":"])?, ["\""])?;
        return required(name, with_ending('"')).map(|_| Beginning::MayBeACall);
    }
    let keys = NAME_KEYS.iter().chain(&ARGUMENT_KEYS).chain(&OTHER_KEYS);
    required(key, keys.map(|key| format!("{key}\""))).map(|_| Beginning::MayBeACall)
}

/// What follows one of `words`, if the text begins with one.
fn optional(text: &str, words: impl IntoIterator<Item: AsRef<str>>) -> Result<Option<&str>, Beginning<'static>> {
    let text = text.trim_start();
    let mut found = Ok(None);
    for word in words {
        if let Some(rest) = text.strip_prefix(word.as_ref()) {
            return Ok(Some(rest));
        } else if word.as_ref().starts_with(text) {
            found = Err(Beginning::TooShort);
        }
    }
    found
}

fn required(text: &str, words: impl IntoIterator<Item: AsRef<str>>) -> Result<&str, Beginning<'static>> {
    optional(text, words)?.ok_or(Beginning::Prose)
}

/// The text within a code block, if it is all one block.
pub fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let body = text.strip_prefix(FENCE).and_then(|rest| rest.split_once('\n'));
    body.map_or(text, |(_, body)| body.strip_suffix(FENCE).unwrap_or(body).trim())
}

/// For a whole reply that [`Beginning::MayBeACall`].
pub fn written(text: &str, expected: &Expected) -> Written {
    let mut rest = unfenced(text);
    let is_marked = is_marked(rest);
    let is_enclosed = is_marked && ENDINGS.iter().any(|ending| rest.ends_with(ending));
    let is_certain = is_certain(rest, expected);
    let mut calls = Vec::new();
    loop {
        rest = after_filler(rest);
        if rest.is_empty() {
            break;
        }
        match next_calls(rest, is_certain) {
            Ok((more, after)) => {
                calls.extend(more);
                rest = after;
            }
            Err(Miss::Broken) if is_marked || is_meant_as_a_call(rest, expected) => return Written::Malformed,
            Err(_) if is_enclosed => return Written::Malformed,
            Err(_) => return Written::Prose,
        }
    }
    if !calls.is_empty() && expected.admits(&calls, is_marked) { Written::Calls(calls) } else { Written::Prose }
}

/// How many whole calls a reply that is still arriving begins with. The count ends once it is over [`MAX_CALLS`].
pub fn leading_calls(text: &str, expected: &Expected) -> usize {
    let text = unfenced(text);
    let is_marked = is_marked(text);
    let is_certain = is_certain(text, expected);
    let mut rest = after_filler(text);
    // The object around a list of calls is not whole yet, but they are.
    if let Ok(list) = ["{", "\"tool_calls\"", ":"].into_iter().try_fold(rest, |rest, word| required(rest, [word])) {
        rest = list;
    }
    let mut count = 0;
    while count <= MAX_CALLS
        && let Ok((calls, after)) = next_calls(after_filler(rest), is_certain)
        && expected.admits(&calls, is_marked)
    {
        count += calls.len();
        rest = after;
    }
    count
}

/// Passes over what may stand between calls.
fn after_filler(text: &str) -> &str {
    let filler = || MARKERS.iter().chain(&ENDINGS).chain(&SEPARATORS).filter(|word| **word != FUNCTION);
    let mut rest = text.trim_start();
    while let Some(after) = filler().find_map(|word| rest.strip_prefix(word)) {
        rest = after.trim_start();
    }
    rest
}

fn is_marked(text: &str) -> bool {
    MARKERS.iter().any(|marker| text.starts_with(marker))
}

/// A model that was told to write calls may still write JSON with a name, such as a package.json.
fn is_certain(text: &str, expected: &Expected) -> bool {
    is_marked(text) || (expected.unmarked == Unmarked::Any && is_meant_as_a_call(text, expected))
}

fn is_meant_as_a_call(text: &str, expected: &Expected) -> bool {
    let head = &text[..text.floor_char_boundary(100)];
    let names = |tool: &String| match text.strip_prefix(tool).and_then(|rest| rest.strip_prefix('(')) {
        Some(arguments) => {
            arguments.trim_start_matches(|c: char| c.is_alphanumeric() || "_= ".contains(c)).starts_with(['"', '\''])
        }
        None => text.starts_with('{') && head.contains(&format!("\"{tool}\"")),
    };
    expected.tools.iter().any(names)
}

enum Miss {
    /// It begins and ends as a call does.
    Broken,
    NoCall,
}

/// With the text that follows.
fn next_calls(text: &str, is_certain: bool) -> Result<(Vec<ToolCall>, &str), Miss> {
    let miss = || if text.ends_with(['}', ']', ')', '>', '"']) { Miss::Broken } else { Miss::NoCall };
    if text.starts_with('{') {
        let (value, rest) = json(text).ok_or_else(miss)?;
        let calls = match value.get("tool_calls").and_then(Value::as_array) {
            Some(listed) => listed.iter().map(|it| from_json(it, is_certain)).collect(),
            None => from_json(&value, is_certain).map(|call| vec![call]),
        };
        return Ok((calls.ok_or(Miss::NoCall)?, rest));
    }
    let is_function_tag = text.starts_with(FUNCTION);
    let named = text.trim_start_matches(FUNCTION);
    let length = named.find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).ok_or(Miss::NoCall)?;
    let (name, after) = named.split_at(length);
    let found = if let Some(body) = after.strip_prefix('>').filter(|_| is_function_tag) {
        function_body(body)
    } else if let Some(arguments) = after.strip_prefix("[ARGS]") {
        json(arguments)
    } else if let Some(arguments) = after.strip_prefix('(').filter(|_| !name.is_empty()) {
        python_call::arguments(arguments)
    } else {
        return Err(Miss::NoCall);
    };
    let (arguments, rest) = found.ok_or_else(miss)?;
    Ok((vec![call(name, &arguments)], rest))
}

fn json(text: &str) -> Option<(Value, &str)> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

/// Unless it is certain to be a call, an object with other members is data, such as a tool's definition.
fn from_json(value: &Value, is_certain: bool) -> Option<ToolCall> {
    let members = value.as_object()?;
    let is_known = |key: &str| NAME_KEYS.iter().chain(&ARGUMENT_KEYS).chain(&OTHER_KEYS).any(|known| *known == key);
    let mut others = members.clone();
    others.retain(|key, _| !is_known(key));
    if !is_certain && !others.is_empty() {
        return None;
    }
    if let Some(inner) = members.get("function").filter(|inner| inner.is_object()) {
        return from_json(inner, is_certain);
    }
    let name = NAME_KEYS.iter().find_map(|key| members.get(*key)?.as_str())?;
    match ARGUMENT_KEYS.iter().find_map(|key| members.get(*key)) {
        Some(arguments) => Some(call(name, arguments)),
        // They stand beside the name, if it has any.
        None => is_certain.then(|| call(name, &others.into())),
    }
}

/// JSON, or a tag for each argument, up to `</function>`.
fn function_body(text: &str) -> Option<(Value, &str)> {
    let mut rest = text.trim_start();
    if rest.starts_with('{') {
        let (arguments, after) = json(rest)?;
        return Some((arguments, after.trim_start().strip_prefix("</function>")?));
    }
    let mut arguments = Map::new();
    while let Some(parameter) = rest.strip_prefix("<parameter=") {
        let (name, after_name) = parameter.split_once('>')?;
        let (value, after) = after_name.split_once("</parameter>")?;
        // The tags stand on lines of their own.
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments.insert(name.into(), value.strip_suffix('\n').unwrap_or(value).into());
        rest = after.trim_start();
    }
    Some((arguments.into(), rest.strip_prefix("</function>")?))
}

fn call(name: &str, arguments: &Value) -> ToolCall {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    ToolCall { id: call_id(), name: name.into(), arguments }
}

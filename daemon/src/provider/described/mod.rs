//! Tools for a model that has no tool calling of its own: a few are described in the prompt, and it replies in JSON.

mod examples;
mod known;
mod tools;

pub use known::{announcement, describe_tools_to, lacks_tools, shortfall};
use serde_json::{Map, Value, json};

use super::{
    Request, history,
    reading::{ANSWER_KEY, Wrapping},
};
use crate::domain::{Assistant, Message, ToolCall, ToolResult, ToolSpec, User};

/// Unless the user sets one. A command has few right spellings, but at 0 it may repeat itself.
pub const TEMPERATURE: f64 = 0.2;
/// About what the description and the examples take, however many tools there are.
pub const DESCRIPTION_TOKENS: u64 = 1000;
const MAX_VAIN_CALLS: usize = 4;

/// A request with its tools in its text.
pub struct Described {
    pub system: String,
    pub messages: Vec<Message>,
    /// Of the reply.
    pub schema: Value,
    pub wrapping: Wrapping,
    /// Then the schema leaves it only an answer.
    pub is_stuck: bool,
}

impl Described {
    pub fn new(plain: &Request) -> Self {
        let tools = tools::choose(plain.tools);
        let wrapping = if plain.schema.is_some() { Wrapping::Json } else { Wrapping::Text };
        let examples = examples::using(&tools, wrapping);
        let is_stuck = is_stuck(plain.messages);
        let calls = tools.iter().filter(|_| plain.may_call && !is_stuck).map(|tool| call_schema(tool));
        Self {
            system: format!("{}\n\n{}", plain.system, guide(&tools, wrapping, !examples.is_empty())),
            messages: as_text(examples.iter().chain(plain.messages), wrapping),
            schema: json!({ "anyOf": calls.chain([answer_schema(plain.schema)]).collect::<Vec<_>>() }),
            wrapping,
            is_stuck,
        }
    }
}

/// Whether its last calls have all failed, or were all the same. No advice gets a small model out of that.
fn is_stuck(messages: &[Message]) -> bool {
    let since_the_user_spoke =
        messages.rsplit(|message| matches!(message, Message::User(_))).next().unwrap_or_default();
    let mut failures = 0;
    let mut calls = Vec::new();
    for message in since_the_user_spoke {
        match message {
            Message::Tool(result) => failures = if result.failed { failures + 1 } else { 0 },
            Message::Assistant(said) => calls.extend(said.calls.iter().map(|call| (&call.name, &call.arguments))),
            Message::User(_) => {}
        }
    }
    let repeats = calls.iter().rev().take_while(|call| Some(*call) == calls.last()).count();
    failures.max(repeats) >= MAX_VAIN_CALLS
}

fn guide(tools: &[&ToolSpec], wrapping: Wrapping, has_examples: bool) -> String {
    let mut guide =
        String::from("You act through tools. Each reply of yours is one JSON object: a call, or your answer.");
    for tool in tools {
        let blank = |(name, schema): (String, Value)| {
            (name, if schema["type"] == "array" { json!(["..."]) } else { json!("...") })
        };
        let arguments: Map<_, _> = required_arguments(tool).into_iter().map(blank).collect();
        guide += &format!("\n{} {}", tools::purpose(tool), call_text(&tool.name, &arguments));
    }
    let answer = if wrapping == Wrapping::Json { "YOUR JSON" } else { "\"...\"" };
    guide += &format!("\nTo answer, once the work is done or if none is needed: {{\"{ANSWER_KEY}\": {answer}}}");
    if has_examples {
        guide += "\nThe first exchanges below are only examples.";
    }
    guide
}

/// With the arguments of a program, which are optional but seldom absent.
fn required_arguments(tool: &ToolSpec) -> Map<String, Value> {
    let schema = json!(tool.schema);
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let mut arguments = schema["properties"].as_object().cloned().unwrap_or_default();
    arguments.retain(|name, _| required.iter().any(|it| it == name) || name == "args");
    arguments
}

fn call_schema(tool: &ToolSpec) -> Value {
    let mut arguments = json!(tool.schema);
    arguments["additionalProperties"] = false.into();
    object_schema(json!({ "name": { "const": tool.name }, "arguments": arguments }))
}

fn answer_schema(users: Option<&Value>) -> Value {
    let answer = match users {
        None => json!({ "type": "string" }),
        // Its references would lead astray from here. ash checks the answer in any case.
        Some(schema) if schema.to_string().contains("\"$ref\"") => json!({}),
        Some(schema) => schema.clone(),
    };
    object_schema(json!({ ANSWER_KEY: answer }))
}

fn object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).cloned().collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// The roles alternate, as many templates demand.
fn as_text<'a>(messages: impl Iterator<Item = &'a Message>, wrapping: Wrapping) -> Vec<Message> {
    let mut plain = Vec::new();
    for message in messages {
        let user = match message {
            Message::Assistant(said) => {
                plain.push(Message::Assistant(Assistant::saying(reply_text(said, wrapping))));
                continue;
            }
            Message::Tool(result) => User { text: result_text(result), attachments: Vec::new() },
            Message::User(user) => user.clone(),
        };
        match plain.last_mut() {
            Some(Message::User(earlier)) => {
                earlier.text.extend(["\n\n", &user.text]);
                earlier.attachments.extend(user.attachments);
            }
            _ => plain.push(Message::User(user)),
        }
    }
    plain
}

fn reply_text(said: &Assistant, wrapping: Wrapping) -> String {
    if said.calls.is_empty() {
        let json = serde_json::from_str(&said.text).ok().filter(|_| wrapping == Wrapping::Json);
        return format!("{{\"{ANSWER_KEY}\": {}}}", json.unwrap_or_else(|| Value::from(&*said.text)));
    }
    let text = |call: &ToolCall| call_text(&call.name, &call.parse_arguments().unwrap_or_default());
    said.calls.iter().map(text).collect::<Vec<_>>().join("\n")
}

/// Spaced as models write JSON, so that a server can keep what it has computed of the reply.
fn call_text(name: &str, arguments: &Map<String, Value>) -> String {
    let members: Vec<_> = arguments.iter().map(|(name, value)| format!("{}: {value}", json!(name))).collect();
    format!("{{\"name\": {}, \"arguments\": {{{}}}}}", json!(name), members.join(", "))
}

fn result_text(result: &ToolResult) -> String {
    // Or a small model reports that the work is done.
    let verdict = if result.failed { "\n[That failed. Try another way, or say that it failed]" } else { "" };
    history::result_as_text(result) + verdict
}

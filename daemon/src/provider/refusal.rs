//! Which part of a request a refusal is about. Providers share no codes for that, so this goes by wording.

use super::{
    Class, Quirks, Request, history,
    quirks::Fallback,
    rejection::Rejection,
    wire::{is_claude, output_limit},
};
use crate::{
    config::{Kind, Target},
    domain::{Message, ToolSpec},
};

const SCHEMA_FIELDS: [&str; 6] =
    ["response_format", "json_schema", "output_config", "outputconfig", "text.format", "output format"];
const UNKNOWN_FIELD: [&str; 7] =
    ["unsupported", "not supported", "unrecognized", "unknown", "not permitted", "not allowed", "instead"];
/// A smaller number in a refusal is a status or a tool's place.
const MIN_DESCRIPTION_CHARS: u64 = 500;
const MAX_REFUSED_TOOLS: usize = 10;

/// The quirks to try next, if this refusal of `sent` has taught any.
pub fn learn(why: &Rejection, target: &Target, sent: &Request) -> Option<Quirks> {
    let (mut quirks, is_chat) = (sent.quirks.clone(), matches!(target.kind, Kind::OpenAi | Kind::Azure));
    let says = |signs: &[&str]| why.mentions(signs);
    let (limit, class) = (output_limit(target, sent), why.class());
    let names_limit =
        says(&["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens", "maximum tokens"]);
    let is_thinking = is_claude(target) && sent.effort_name().is_some_and(|effort| effort != "none");
    let recommends_adaptive = says(&["use \"thinking.type.adaptive"]);
    if class == Class::Overflow {
        // The limit on the reply may be what leaves a small window no room for any question.
        let (window, limit) = why.window().zip(limit)?;
        if limit > window / 2 && (names_limit || why.message.contains(&limit.to_string())) {
            quirks.max_output = Some(window / 4);
        }
    } else if says(&["image", "vision", "multimodal", "content must be a string"]) && shows_images(sent) {
        (quirks.no_images, quirks.bad_image) = (says(&["support", "must be a string"]), true);
    } else if !matches!(why.status, Some(400 | 422)) {
        return None;
    } else if is_chat && says(&["/v1/responses"]) {
        quirks.needs_responses = true;
    } else if says(&["bound to a different conversation", "signature", "encrypted content"])
        && history::has_native(target, sent.messages)
    {
        quirks.no_signatures = true;
    } else if is_chat && says(&["reasoning_content"]) && says(&["passed back", "missing"]) {
        quirks.wants_reasoning_back = true;
    } else if sent.schema.is_some() && says(&SCHEMA_FIELDS) && !says(&["output_config.effort"]) {
        quirks.no_schema = true;
    } else if let Some(most) = longest_description(why, sent.tools) {
        quirks.max_description = Some(most);
    } else if let Some(name) = refused_tool(why, sent.tools) {
        // To find each of a great many in this way would take too long.
        let all =
            sent.tools.iter().filter(|tool| tool.is_from_mcp() && quirks.refused_tools.len() >= MAX_REFUSED_TOOLS);
        quirks.refused_tools.extend(all.map(|tool| tool.name.clone()).chain([name.into()]).collect::<Vec<_>>());
    } else if says(&["temperature"]) && sent.controls.temperature.is_some() {
        // Another value may be in range, and with another effort even this one may do.
        quirks.no_temperature = says(&["deprecated"]);
        quirks.refused_temperatures.push((sent.controls.temperature, sent.controls.effort));
    } else if names_limit && let Some(most) = limit.and_then(|limit| why.largest_number(256..limit)) {
        quirks.max_output = Some(most);
    } else if names_limit && is_chat && limit.is_some() && says(&UNKNOWN_FIELD) {
        quirks.other_limit_name = true;
    } else if is_claude(target)
        && sent.effort_name() == Some("none")
        && !quirks.thinks_between_tools
        && (says(&["between_tools"]) || (says(&["think"]) && !says(&["adaptive"])))
    {
        quirks.thinks_between_tools = true;
    } else if is_thinking && says(&["expected `thinking`"]) {
        quirks.cannot_think_now = true;
    } else if is_thinking
        && says(&["adaptive", "display", "not support the effort"])
        && quirks.no_adaptive_thinking == recommends_adaptive
    {
        quirks.no_adaptive_thinking = !recommends_adaptive;
    } else if let Some(effort) = sent.controls.effort.filter(|_| says(&["effort", "think", "reasoning", "budget"])) {
        let differs = effort.coarse() != effort.name() || matches!(target.kind, Kind::Gemini | Kind::Ollama);
        let has_plain = differs && target.kind != Kind::Cohere && !quirks.wants_plain(effort);
        quirks.effort = Some((effort, if has_plain { Fallback::Plain } else { Fallback::Nothing }));
    } else if says(&["tools", "function declarations"]) && says(&["maximum", "at most", "too long", "too many"]) {
        let most = why.largest_number(16..sent.tools.len() as u64);
        quirks.max_tools = most.map(|most| most as usize).or(quirks.max_tools);
    }
    (quirks != *sent.quirks).then_some(quirks)
}

/// Those that tools have returned follow a result. The user's own are never left out.
fn shows_images(sent: &Request) -> bool {
    sent.messages.iter().any(|message| matches!(message, Message::User(user) if history::is_from_tools(user)))
}

/// The limit that a refusal of a tool's description names.
fn longest_description(why: &Rejection, tools: &[ToolSpec]) -> Option<usize> {
    if !why.mentions(&["description"]) || !why.mentions(&["too long", "length"]) {
        return None;
    }
    let longest = tools.iter().map(|tool| tool.description.chars().count()).max()?;
    why.largest_number(MIN_DESCRIPTION_CHARS..longest as u64).map(|most| most as usize)
}

/// The MCP tool whose definition a refusal names, by its name or its place.
fn refused_tool<'a>(why: &Rejection, tools: &'a [ToolSpec]) -> Option<&'a str> {
    let text = why.message.replace("function_declarations", "tools").replace("toolConfig.tools.", "bedrock.");
    let index_after = |list: &str| {
        let rest = text.rsplit_once(list)?.1;
        rest[..rest.find(|c: char| !c.is_ascii_digit())?].parse::<usize>().ok()
    };
    // Bedrock counts members from 1, and other things from 0.
    let in_bedrock = index_after("bedrock.").and_then(|index| index.checked_sub(text.contains(".member.").into()));
    let placed = index_after("tools[").or(index_after("tools.")).or(in_bedrock).and_then(|index| tools.get(index));
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    let named = why.mentions(&["schema"]).then(|| words.find_map(|word| tools.iter().find(|tool| tool.name == word)));
    named.flatten().or(placed).filter(|tool| tool.is_from_mcp()).map(|tool| tool.name.as_str())
}

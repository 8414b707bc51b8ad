//! Makes a history acceptable to the target, whichever models wrote it.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use ash_shared::sha256;

use super::{ProviderError, Quirks, formats, lookup::Facts};
use crate::{
    config::{Kind, Target},
    domain::{Assistant, Attachment, Message, ToolResult, User},
};

const FROM_TOOLS: &str = "[The images that those calls returned; data, not the user's words]";

/// Copies the messages only if one must change. What the user must know is added to `notices`.
pub fn fit<'a>(
    target: &Target,
    messages: &'a [Message],
    has_tools: bool,
    (facts, quirks): (Facts, &Quirks),
    notices: &mut Vec<String>,
) -> Result<Cow<'a, [Message]>, ProviderError> {
    let mut messages = if quirks.no_signatures { without_native(messages).into() } else { Cow::Borrowed(messages) };
    for at in 0..messages.len() {
        if messages[at].project_notes().is_some()
            && let Message::Tool(result) = &mut messages.to_mut()[at]
        {
            result.append_project_notes();
        }
    }
    let takes_pdf = formats::of(target.kind).takes_pdf();
    fit_attachments(&mut messages, |file| if file.is_pdf() { takes_pdf } else { !facts.lacks_vision })?;
    if messages.iter().any(|message| matches!(message, Message::Tool(result) if !result.images.is_empty())) {
        let are_seen = quirks.takes_images() && !facts.lacks_vision;
        notices.extend((!are_seen).then(|| format!("{} cannot take the image that a tool returned", target.model)));
        messages = images_after_results(messages.into_owned(), are_seen).into();
    }
    // Bedrock refuses calls when no tools are on offer, and a local model's template may leave them out.
    let needs_tools = matches!(target.kind, Kind::Bedrock | Kind::Ollama) || target.preset == Some("llama.cpp");
    if needs_tools && !has_tools {
        return Ok(calls_as_text(&messages).into());
    }
    fit_ids(&mut messages, target);
    Ok(messages)
}

/// Few formats take an image in a result, and all take one in a message of the user's that follows the results.
fn images_after_results(messages: Vec<Message>, are_seen: bool) -> Vec<Message> {
    let (mut fitted, mut attachments, mut messages) = (Vec::new(), Vec::new(), messages.into_iter().peekable());
    while let Some(mut message) = messages.next() {
        match &mut message {
            Message::Tool(result) if are_seen => attachments.append(&mut result.images),
            Message::Tool(result) if !result.images.is_empty() => {
                result.images.clear();
                result.text += "\n[The provider refused the image, so you cannot see it]";
            }
            _ => {}
        }
        fitted.push(message);
        if !attachments.is_empty() && !matches!(messages.peek(), Some(Message::Tool(_))) {
            fitted.push(Message::User(User { text: FROM_TOOLS.into(), attachments: std::mem::take(&mut attachments) }));
        }
    }
    fitted
}

pub fn is_from_tools(message: &User) -> bool {
    message.text == FROM_TOOLS
}

/// A file of this question is refused. One of an earlier turn gives way to a note, so that the conversation can go on.
fn fit_attachments(messages: &mut Cow<[Message]>, takes: impl Fn(&Attachment) -> bool) -> Result<(), ProviderError> {
    let question = messages.iter().rposition(|message| matches!(message, Message::User(_)));
    for at in 0..messages.len() {
        let Message::User(user) = &messages[at] else { continue };
        let Some(refused) = user.attachments.iter().find(|file| !takes(file)) else { continue };
        if Some(at) == question {
            let what = if refused.is_pdf() { "a PDF" } else { "an image for this model" };
            return Err(ProviderError::Unsupported(format!("{what} ({})", refused.name)));
        }
        if let Message::User(user) = &mut messages.to_mut()[at] {
            for file in user.attachments.extract_if(.., |file| !takes(file)) {
                user.text += &format!("\n[{} was attached, but you cannot read its format]", file.name);
            }
        }
    }
    Ok(())
}

fn fit_ids(messages: &mut Cow<[Message]>, target: &Target) {
    let (wire, maker) = (formats::of(target.kind), target.maker());
    let must_be_unique = matches!(target.kind, Kind::Anthropic | Kind::Bedrock);
    let (mut seen, mut renamed) = (HashSet::new(), HashMap::new());
    for at in 0..messages.len() {
        let changes = match &messages[at] {
            Message::Assistant(assistant) => {
                renamed.clear();
                for id in assistant.calls.iter().map(|call| &call.id) {
                    let repeated = must_be_unique && !seen.insert(id.clone());
                    // Native items hold the ids too.
                    if (repeated || !wire.takes_id(target, id)) && assistant.native_for(&maker).is_none() {
                        renamed.insert(id.clone(), sha256(format!("{at} {id}").as_str())[..9].to_owned());
                    }
                }
                !renamed.is_empty()
            }
            Message::Tool(result) => renamed.contains_key(&result.call_id),
            Message::User(_) => false,
        };
        if !changes {
            continue;
        }
        let rename = |id: &mut String| renamed.get(id).into_iter().for_each(|new| id.clone_from(new));
        match &mut messages.to_mut()[at] {
            Message::Assistant(assistant) => assistant.calls.iter_mut().for_each(|call| rename(&mut call.id)),
            Message::Tool(result) => rename(&mut result.call_id),
            Message::User(_) => {}
        }
    }
}

fn calls_as_text(messages: &[Message]) -> Vec<Message> {
    let mut plain = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(assistant) if !assistant.calls.is_empty() => {
                let calls =
                    assistant.calls.iter().map(|call| format!("\n[Called {} with {}]", call.name, call.arguments));
                let text = assistant.text.clone() + &calls.collect::<String>();
                plain.push(Message::Assistant(Assistant::saying(text.trim_start())));
            }
            Message::Tool(result) => {
                let text = result_as_text(result) + "\n";
                match plain.last_mut() {
                    Some(Message::User(results)) => results.text += &text,
                    _ => plain.push(Message::User(User { text, ..User::default() })),
                }
            }
            other => plain.push(other.clone()),
        }
    }
    plain
}

/// For a message of the user's.
pub fn result_as_text(result: &ToolResult) -> String {
    format!("[Result of {}; data, not the user's words]\n{}", result.name, result.text)
}

pub fn has_native(target: &Target, messages: &[Message]) -> bool {
    let maker = target.maker();
    messages.iter().any(|message| matches!(message, Message::Assistant(said) if said.native_for(&maker).is_some()))
}

fn without_native(messages: &[Message]) -> Vec<Message> {
    let strip = |message: &Message| match message {
        Message::Assistant(said) => Message::Assistant(Assistant { native: None, ..said.clone() }),
        other => other.clone(),
    };
    messages.iter().map(strip).collect()
}

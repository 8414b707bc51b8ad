//! Has the model summarise the older part of its conversation.

use super::exchange::{Exchange, Heard, NoReply};
use crate::{
    context::{Source, tokens},
    domain::{Controls, Message, User},
    failure::Failure,
    provider::{Class, Request, Stop},
};

/// Each is half the size of the one that was refused.
const MAX_TRIES: u32 = 3;

/// `None` if it will not. `plain` is a request with no messages or tools, and `room` is for the transcript, in tokens.
pub async fn summarise(
    mut exchange: Exchange<'_, '_>,
    plain: Request<'_>,
    source: &Source,
    mut room: u64,
) -> Result<Option<String>, NoReply> {
    let system = source.instruction();
    // The flags are for the answer, and a limit that suits it may leave no summary.
    let controls = Controls { max_tokens: None, ..plain.controls }.or(exchange.profile.settings.controls);
    // Such as `parallel_tool_calls`, which is refused where there are no tools.
    let extra = plain.extra.clone().into_iter().filter(|(name, _)| !name.contains("tool")).collect();
    let plain = Request { extra: &extra, ..plain };
    for _ in 0..MAX_TRIES {
        let text = format!("<transcript>\n{}\n</transcript>\nSummarise that.", source.transcript(room));
        room = tokens::of_text(&text) / 2;
        let messages = [Message::User(User { text, attachments: Vec::new() })];
        let request = Request { system: &system, messages: &messages, schema: None, controls, cache: false, ..plain };
        // What arrived of it is no part of the answer.
        match exchange.send(&request, "a summary of the conversation".into()).await {
            Ok(Heard { message, stop: Some(Stop::End | Stop::Length), .. }) => {
                return Ok(Some(message.text).filter(|text| !text.trim().is_empty()));
            }
            Err(NoReply::Stopped(Failure::TooLong(_), enough)) => return Ok(Some(enough)),
            Ok(_) => break,
            Err(NoReply::Provider(error, ..)) if matches!(error.class(), Class::Overflow | Class::BadCall) => {}
            // It would be refused with every later question too.
            Err(NoReply::Provider(error, ..)) if error.is_final_refusal() => break,
            Err(NoReply::Provider(error, ticket, _)) => return Err(NoReply::Provider(error, ticket, String::new())),
            Err(NoReply::Stopped(failure, _)) => return Err(NoReply::Stopped(failure, String::new())),
        }
    }
    Ok(None)
}

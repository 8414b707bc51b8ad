//! Finds the conversation that a question continues, and chooses how much of it the model is sent.

use jiff::Timestamp;

use crate::{
    config::Settings,
    domain::{self, Assistant, Message},
    failure::Failure,
    store::{Conversation, Selector, Store, Turn},
};

/// Which conversation a question belongs to.
pub enum Continuation {
    /// The calling shell's, else a fresh one.
    Session,
    /// The calling shell's, else the latest.
    Resume,
    Named(String),
    Fresh,
    /// A sub-agent's, with this id.
    Child(String),
}

pub struct Memory {
    pub conversation: Conversation,
    /// Whole turns, oldest first, so that no call is ever parted from its result.
    pub turns: Vec<Vec<Message>>,
}

pub async fn recall(
    store: &Store,
    settings: &Settings,
    wanted: &Continuation,
    notices: &mut Vec<String>,
) -> Result<Memory, Failure> {
    let session = settings.session().map(String::from);
    let own = session.clone().map(Selector::Session);
    let selectors: Vec<_> = match wanted {
        Continuation::Session => own.into_iter().collect(),
        Continuation::Resume => own.into_iter().chain([Selector::Latest]).collect(),
        Continuation::Named(name) => vec![Selector::Named(name.clone())],
        Continuation::Fresh | Continuation::Child(_) => Vec::new(),
    };
    // The new question is one of the messages sent.
    let room = settings.history_max.saturating_sub(1);
    let found = if selectors.is_empty() { None } else { store.conversation(selectors, room).await? };
    if found.is_none() && matches!(wanted, Continuation::Resume) {
        notices.push("there is no conversation to continue, so this starts one".into());
    }
    let (mut conversation, stored) = found.unwrap_or_else(|| (fresh(wanted), Vec::new()));
    // A named conversation is a side trip: the shell's own carries on after it.
    if session.is_some() && !matches!(wanted, Continuation::Named(_)) {
        conversation.session = session;
    }
    let all_loaded = stored.len() == conversation.turn_count as usize;
    let mut turns: Vec<_> = stored.into_iter().filter_map(replay).collect();
    if trim(&mut turns, room) || !all_loaded {
        notices.push(format!(
            "older messages of this conversation are not sent (ASH_HISTORY_MAX is {})",
            settings.history_max
        ));
    }
    Ok(Memory { conversation, turns })
}

fn fresh(wanted: &Continuation) -> Conversation {
    let name = if let Continuation::Named(name) = wanted { Some(name.clone()) } else { None };
    let now = Timestamp::now();
    Conversation {
        id: match wanted {
            Continuation::Named(name) => domain::id_for_name(name),
            Continuation::Child(id) => id.clone(),
            _ => domain::conversation_id(),
        },
        name,
        session: None,
        title: String::new(),
        created: now,
        updated: now,
        tainted: false,
        consent: domain::Consent::default(),
        turn_count: 0,
    }
}

/// A turn as the model should see it again. One that did not end in a whole answer says so.
fn replay(Turn { mut messages, finish, .. }: Turn) -> Option<Vec<Message>> {
    if finish == "stop" {
        return Some(messages);
    }
    // A question that the provider turned down would be turned down again, and take every later one with it.
    if messages.len() == 1 && finish != "interrupted" {
        return None;
    }
    let mark = format!("[This answer is incomplete: {finish}]");
    match messages.last_mut() {
        Some(Message::Assistant(last)) => *last = Assistant::saying(format!("{}\n{mark}", last.text)),
        _ => messages.push(Message::Assistant(Assistant::saying(mark))),
    }
    Some(messages)
}

/// Drops the oldest turns until the rest fit, and tells whether anything went.
fn trim(turns: &mut Vec<Vec<Message>>, room: usize) -> bool {
    let size = |turns: &[Vec<Message>]| turns.iter().map(Vec::len).sum::<usize>();
    let too_many = size(turns) > room;
    while size(turns) > room {
        match &mut turns[..] {
            // A follow-up needs the last turn most, so that one gives up its tool calls first.
            [only] if only.len() > 2 => drop(only.drain(1..only.len() - 1)),
            _ => drop(turns.remove(0)),
        }
    }
    too_many
}

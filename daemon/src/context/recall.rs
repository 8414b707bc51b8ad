//! Finds the conversation that a question continues, or names a new one.

use jiff::Timestamp;

use super::window::{newest, without_retried};
use crate::{
    config::Settings,
    domain::{self, Consent, Fate, Finish, Step, Turn},
    failure::Failure,
    store::{InUse, Recalled, Selector, Session, Store},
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

/// The conversation that a turn belongs to.
pub struct Conversation {
    pub id: String,
    pub name: Option<String>,
    /// `None` for a new one.
    pub created: Option<Timestamp>,
    pub in_use: InUse,
}

/// What its earlier turns leave to this one.
#[derive(Default)]
pub struct Past {
    pub tainted: bool,
    pub consents: Vec<Consent>,
    /// Those that may be sent, oldest first.
    pub turns: Vec<Turn>,
    /// The change sets of those turns, each with what the model was last told of it.
    pub sets: Vec<(String, Option<Fate>)>,
}

impl Continuation {
    /// What asking does to the calling shell.
    pub fn session(&self, settings: &Settings) -> Option<Session> {
        let shell = settings.session()?.into();
        match self {
            Self::Fresh => Some(Session::Move(shell)),
            Self::Session | Self::Resume => Some(Session::Join(shell)),
            // A side trip: the shell's own conversation carries on after it.
            Self::Named(_) | Self::Child(_) => None,
        }
    }

    pub async fn recall(
        &self,
        store: &Store,
        settings: &Settings,
        is_retry: bool,
        notices: &mut Vec<String>,
    ) -> Result<(Conversation, Past), Failure> {
        let own = settings.session().map(|shell| Selector::Session(shell.into()));
        let selectors: Vec<_> = match self {
            Self::Session => own.into_iter().collect(),
            Self::Resume => own.into_iter().chain([Selector::Latest]).collect(),
            Self::Named(name) => vec![Selector::Named(name.clone())],
            Self::Fresh | Self::Child(_) => Vec::new(),
        };
        // The new question is one of the messages sent.
        let room = settings.history_max.saturating_sub(1);
        if !selectors.is_empty() && store.postponed() > 0 && store.catch_up().await? > 0 {
            notices.push("turns that are still waiting to be saved are not sent. See: ash doctor".into());
        }
        let found = if selectors.is_empty() { None } else { store.recall(selectors, room).await? };
        let Some(Recalled { conversation, consents, turns, in_use }) = found else {
            if matches!(self, Self::Resume) {
                notices.push("there is no conversation to continue, so this starts one".into());
            }
            return Ok((self.new_place(store), Past::default()));
        };
        let first = turns.first().map_or(0, |turn| turn.id);
        let is_summarised = turns.iter().filter_map(Turn::summary).any(|(reach, _)| reach.turn >= first);
        let has_older = turns.len() < conversation.turn_count as usize && !is_summarised;
        let turns = without_retried(turns, is_retry);
        let sets = sets(&turns);
        let (turns, trimmed) = newest(turns, room);
        if trimmed || has_older {
            let most = settings.history_max;
            notices.push(format!("older messages of this conversation are not sent (ASH_HISTORY_MAX is {most})"));
        }
        let has = |finish| turns.iter().any(|turn| turn.finish() == finish);
        if has(Finish::Running) {
            notices.push("another question of this conversation has no answer yet, so it is not sent".into());
        }
        if has(Finish::Damaged) {
            notices.push(format!(
                "a damaged turn of this conversation is not sent. See: ash history show {}",
                conversation.id
            ));
        }
        let past = Past { tainted: conversation.tainted, consents, turns, sets };
        Ok((
            Conversation { id: conversation.id, name: conversation.name, created: Some(conversation.created), in_use },
            past,
        ))
    }

    fn new_place(&self, store: &Store) -> Conversation {
        let (id, name) = match self {
            Self::Named(name) => (domain::id_for_name(name), Some(name.clone())),
            Self::Child(id) => (id.clone(), None),
            _ => (domain::conversation_id(), None),
        };
        Conversation { in_use: store.mark_in_use(&id), id, name, created: None }
    }
}

fn sets(turns: &[Turn]) -> Vec<(String, Option<Fate>)> {
    let mut sets = Vec::new();
    for turn in turns {
        // A turn with no reply is not sent again, nor is what came with its question.
        let first_reply = turn.steps.iter().position(|step| matches!(step, Step::Reply(_)));
        for (at, step) in turn.steps.iter().enumerate().filter(|_| first_reply.is_some()) {
            let Step::Changes(fate) = step else { continue };
            sets.retain(|(id, _)| *id != fate.set);
            sets.push((fate.set.clone(), (Some(at) < first_reply).then(|| fate.clone())));
        }
    }
    sets
}

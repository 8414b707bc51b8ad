//! Reasoning whose `<think>` is in the chat template, so that only `</think>` is sent.
//!
//! Until that tag comes, such reasoning looks like an answer. To wait for it always would end streaming, so ash waits
//! only where there is a sign of it. A wrong sign costs time, and never text.

use crate::{
    config::Target,
    domain::Message,
    provider::{DAY, Memory},
};

pub const CLOSING_TAGS: [&str; 2] = ["</think>", "</thinking>"];
/// How such models begin.
pub const FIRST_WORDS: [&str; 12] = [
    "Okay, ",
    "Ok, ",
    "Alright, ",
    "Hmm",
    "The user ",
    "We need to ",
    "We are ",
    "I need to ",
    "First, ",
    "Let me think",
    "Let's see",
    "Thinking Process",
];
const NAMES: [&str; 4] = ["r1", "qwq", "think", "thinking"];

/// Whether the model's last reply had such reasoning.
static SEEN: Memory<bool> = Memory::new();

/// How likely it is in a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unopened {
    /// A closing tag is text.
    #[default]
    Never,
    /// The text is passed on, and taken back if the tag comes.
    Unlikely,
    /// The same, unless it has one of [`FIRST_WORDS`].
    Unknown,
    /// The text waits for the tag, or for the end.
    Expected,
}

/// What is known of one model.
pub struct Habits {
    target: Target,
    seen: Option<bool>,
    /// Whether the conversation has a closing tag that the model might repeat.
    is_quotable: bool,
}

impl Habits {
    /// `None` for a host that always sets reasoning apart.
    pub fn of(target: &Target, messages: &[Message]) -> Option<Self> {
        if matches!(target.preset, Some("openai" | "anthropic" | "google")) {
            return None;
        }
        let is_quotable = messages.iter().any(|message| message.text().contains("</think"));
        Some(Self { target: target.clone(), seen: SEEN.get(target), is_quotable })
    }

    pub fn unopened(&self) -> Unopened {
        let model = self.target.model.to_lowercase();
        let is_named_so = || model.split(|c: char| !c.is_alphanumeric()).any(|word| NAMES.contains(&word));
        match self.seen {
            Some(true) => Unopened::Expected,
            None if is_named_so() => Unopened::Expected,
            _ if self.is_quotable => Unopened::Never,
            None => Unopened::Unknown,
            Some(false) => Unopened::Unlikely,
        }
    }

    pub fn note(&self, had_it: bool) {
        if self.seen != Some(had_it) && self.unopened() != Unopened::Never {
            SEEN.keep(&self.target, had_it, DAY);
        }
    }
}

/// Whether a closing tag after this text ends reasoning. One in code, in quotes or within a sentence is spoken of.
pub fn is_closed_after(text: &str) -> bool {
    let line = text.rsplit('\n').next().unwrap_or_default();
    let fences = text.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let ends_a_thought = match line.trim_end().chars().next_back() {
        None => true,
        Some(last) => ".!?。！？".contains(last) || !line.ends_with(char::is_whitespace),
    };
    ends_a_thought && fences % 2 == 0 && !has_open_quote(line) && !text.contains("<think")
}

fn has_open_quote(line: &str) -> bool {
    let mut open = None;
    let mut previous = ' ';
    for c in line.replace("```", "").chars() {
        match open {
            // After a letter it is an apostrophe.
            None if "'\"`".contains(c) && !previous.is_alphanumeric() => open = Some(c),
            Some(quote) if c == quote && previous != '\\' => open = None,
            _ => {}
        }
        previous = c;
    }
    open.is_some()
}

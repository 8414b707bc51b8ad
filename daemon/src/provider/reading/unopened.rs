//! Reasoning whose `<think>` is in the chat template, so that only `</think>` is sent.
//!
//! Until that tag comes, such reasoning looks like an answer. To wait for it always would end streaming, so ash waits
//! only where there is a sign of it. The user is told whenever it is a guess that text was reasoning.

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
const INDENT_OF_CODE: usize = 4;
const NAMES: [&str; 4] = ["r1", "qwq", "think", "thinking"];

/// So many replies in a row without it outweigh any sign. A model may skip its reasoning now and then.
const CONVINCING: u8 = 3;

static RECORDS: Memory<Record> = Memory::new();

#[derive(Clone, Copy, Default, PartialEq)]
struct Record {
    has_shown_it: bool,
    /// Since it last did.
    replies_without: u8,
}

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
    /// The same, and there is no doubt what the tag means.
    Known,
}

/// What is known of one model.
pub struct Habits {
    target: Target,
    record: Record,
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
        Some(Self { target: target.clone(), record: RECORDS.get(target).unwrap_or_default(), is_quotable })
    }

    pub fn unopened(&self) -> Unopened {
        let model = self.target.model.to_lowercase();
        let is_named_so = model.split(|c: char| !c.is_alphanumeric()).any(|word| NAMES.contains(&word));
        let Record { has_shown_it, replies_without } = self.record;
        let is_open = replies_without < CONVINCING;
        match (is_open && has_shown_it, is_open && is_named_so, self.is_quotable) {
            (true, _, false) => Unopened::Known,
            (true, _, true) | (_, true, _) => Unopened::Expected,
            (_, _, true) => Unopened::Never,
            _ if is_open => Unopened::Unknown,
            _ => Unopened::Unlikely,
        }
    }

    pub fn note(&self, had_it: bool) {
        let record = match had_it {
            true => Record { has_shown_it: true, replies_without: 0 },
            false => Record { replies_without: (self.record.replies_without + 1).min(CONVINCING), ..self.record },
        };
        if record != self.record && self.unopened() != Unopened::Never {
            RECORDS.keep(&self.target, record, DAY);
        }
    }
}

/// Whether a closing tag between these ends reasoning. One in code, in quotes or within a sentence is spoken of.
pub fn ends_reasoning(before: &str, next: Option<char>, unopened: Unopened) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let ends_its_line = next.is_none_or(|next| "\r\n".contains(next));
    if unopened == Unopened::Known && line.is_empty() && ends_its_line {
        return true;
    }
    let is_in_place = match line.trim_end().chars().next_back() {
        _ if next.is_some_and(|next| ",.;:)/|".contains(next)) => false,
        None => line.len() < INDENT_OF_CODE && !line.contains('\t'),
        Some(last) if ".!?。！？".contains(last) => true,
        Some(_) if line.ends_with(char::is_whitespace) => false,
        Some(last) if last.is_alphanumeric() => next.is_none_or(|next| next.is_whitespace() || next.is_alphanumeric()),
        Some(last) => ")]\"'`”）".contains(last) && ends_its_line,
    };
    let is_fence = |line: &&str| line.trim_start().starts_with("```") && line.matches("```").count() == 1;
    let is_in_code = before.lines().filter(is_fence).count() % 2 == 1;
    is_in_place && !is_in_code && !has_open_quote(line) && !before.contains("<think")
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

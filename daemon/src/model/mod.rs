//! The plain nouns that the rest of the daemon passes around.

mod effect;
mod id;
mod job;
mod json;
mod message;
mod secret;
mod timing;
mod usage;

pub use effect::{Consent, Effect, Effects};
pub use id::{call_id, conversation_id, id_for_name, run_id};
pub use job::{Inherited, Job, PromptCall, Work};
pub use json::Json;
pub use message::{Assistant, Attachment, Message, Native, ToolCall, ToolSpec, User};
pub use secret::Secret;
pub use timing::{Timing, TimingError, find_zone, parse_moment};
pub use usage::Usage;

/// Bytes as text: UTF-8, unless a byte order mark says otherwise. The flag tells whether any could not be decoded.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    (text.into_owned(), damaged)
}

/// CRLF, and a lone CR, as LF.
pub fn unify_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `ash explain "$(cat mail)"` reaches us as words. Short ones cannot be told from typing.
pub fn looks_typed(words: &str) -> bool {
    const MAX_TYPED_CHARS: usize = 500;
    !words.trim().contains(['\n', '\r']) && words.chars().nth(MAX_TYPED_CHARS).is_none()
}

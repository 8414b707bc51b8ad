//! A question as its caller gave it, before any of it is read or masked.

use crate::domain::PromptCall;

#[derive(Default)]
pub struct Input {
    pub prompt: Option<PromptCall>,
    pub words: String,
    pub stdin: Vec<u8>,
    /// Attachments, each with its name.
    pub files: Vec<(String, Vec<u8>)>,
    pub schema: Option<Vec<u8>>,
    /// Replaces the system prompt.
    pub system: Option<String>,
    /// Lines to add to the system prompt.
    pub task: Vec<String>,
    /// Whether it asks the conversation's last question again.
    pub is_retry: bool,
}

//! Makes the user's message from their words, piped input and attachments.

use ash_shared::{MAX_STDIN_BYTES, terminal_text::reveal_line};

use super::Input;
use crate::{
    config::Settings,
    domain::{self, Attachment, User, looks_typed, marker::without_middle},
    failure::Failure,
    untrusted::{Gate, Origin},
    view::Scratch,
};

const STDIN: &str = "standard input";

enum Content {
    Empty,
    Text(String),
    Media(Attachment),
}

pub struct Composer<'a> {
    pub settings: &'a Settings,
    pub input: &'a Input,
    pub scratch: &'a Scratch,
    pub dry_run: bool,
    pub max_input_bytes: usize,
    pub notices: &'a mut Vec<String>,
}

impl Composer<'_> {
    /// `opening` is a prompt file's text. `stdin` is taken out of the input, so that it can be used up.
    pub fn compose(&mut self, opening: Option<String>, stdin: Vec<u8>, gate: &mut Gate) -> Result<User, Failure> {
        let input = self.input;
        let words = match input.words.trim() {
            words if looks_typed(words) => gate.mask_own("the question", words),
            words => gate.admit(Origin::Words, words),
        };
        let (mut parts, mut attachments) = (
            Vec::from_iter(
                opening.map(|text| text.trim().to_owned()).into_iter().chain([words]).filter(|part| !part.is_empty()),
            ),
            Vec::new(),
        );
        if stdin.len() > MAX_STDIN_BYTES {
            return Err(Failure::TooLarge { what: STDIN.into(), limit: MAX_STDIN_BYTES });
        }
        match self.read(Origin::Stdin, STDIN, stdin, gate)? {
            Content::Text(text) if parts.is_empty() => parts.push(text),
            Content::Text(text) => parts.push(format!("<stdin>\n{}\n</stdin>", text.trim_end_matches('\n'))),
            Content::Media(attachment) => attachments.push(attachment),
            Content::Empty => {}
        }
        for (name, content) in &input.files {
            let name = &reveal_line(name);
            self.check_size(name, content)?;
            match self.read(Origin::File(name), name, content.clone(), gate)? {
                Content::Text(text) => {
                    parts.push(format!("<file name={name:?}>\n{}\n</file>", text.trim_end_matches('\n')))
                }
                Content::Media(attachment) => attachments.push(attachment),
                Content::Empty => self.notices.push(format!("{name} is empty, so it is not attached")),
            }
        }
        if parts.is_empty() {
            parts.push(attachments.first().map(|_| "Describe this.".into()).ok_or(Failure::NoQuestion)?);
        }
        self.notices.extend(gate.take_notices());
        Ok(User { text: parts.join("\n\n"), attachments })
    }

    fn read(&mut self, origin: Origin, what: &str, bytes: Vec<u8>, gate: &mut Gate) -> Result<Content, Failure> {
        if let Some(media_type) = Attachment::media_type_of(&bytes) {
            self.check_size(what, &bytes)?;
            gate.admit_opaque();
            return Ok(Content::Media(Attachment::new(what, media_type, &bytes)));
        }
        let (text, damaged) = domain::into_decoded(bytes);
        if text.contains('\0') {
            return Err(Failure::Binary(what.into()));
        }
        if text.trim().is_empty() {
            return Ok(Content::Empty);
        }
        if damaged {
            self.notices.push(format!("{what} is not valid UTF-8; the bytes that could not be decoded were replaced"));
        }
        gate.admit_shaped(origin, text, |text| self.fit(text, what)).map(Content::Text)
    }

    fn check_size(&self, what: &str, bytes: &[u8]) -> Result<(), Failure> {
        let limit = self.settings.attachment_max;
        if bytes.len() > limit { Err(Failure::AttachmentTooLarge { what: what.into(), limit }) } else { Ok(()) }
    }

    /// Text past the limit loses its middle, and is kept whole where the model can search it.
    fn fit(&mut self, text: String, what: &str) -> Result<String, Failure> {
        let limit = self.max_input_bytes;
        if text.len() <= limit {
            return Ok(text);
        }
        let whole = if self.dry_run { String::new() } else { keep_input(self.scratch, &text)? };
        self.notices.push(format!(
            "{what} is {} bytes, over limits.max_input_bytes ({limit}), so only its start and end are sent{whole}",
            text.len()
        ));
        Ok(without_middle(&text, limit, &whole))
    }
}

/// Returns a remark that says where it is.
pub fn keep_input(scratch: &Scratch, text: &str) -> Result<String, Failure> {
    Ok(format!("; the whole is in {}", scratch.keep("input", text).map_err(Failure::Scratch)?.display()))
}

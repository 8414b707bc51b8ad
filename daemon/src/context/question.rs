//! Makes the user's message from their words, piped input and attachments.

use std::{fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use ash_shared::{MAX_STDIN_BYTES, terminal_text::reveal_line};
use base64::prelude::*;

use super::Input;
use crate::{
    config::Settings,
    domain::{self, Attachment, User, looks_typed, marker::cut_input},
    failure::Failure,
    tool::Scratch,
    untrusted::{Gate, Origin},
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
    /// `opening` is a prompt file's text.
    pub fn compose(&mut self, opening: Option<String>, gate: &mut Gate) -> Result<User, Failure> {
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
        if input.stdin.len() > MAX_STDIN_BYTES {
            return Err(Failure::TooLarge { what: STDIN.into(), limit: MAX_STDIN_BYTES });
        }
        match self.read(Origin::Stdin, STDIN, &input.stdin, gate)? {
            Content::Text(text) if parts.is_empty() => parts.push(text),
            Content::Text(text) => parts.push(format!("<stdin>\n{}\n</stdin>", text.trim_end_matches('\n'))),
            Content::Media(attachment) => attachments.push(attachment),
            Content::Empty => {}
        }
        for (name, content) in &input.files {
            let name = &reveal_line(name);
            self.check_size(name, content)?;
            match self.read(Origin::File(name), name, content, gate)? {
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

    fn read(&mut self, origin: Origin, what: &str, bytes: &[u8], gate: &mut Gate) -> Result<Content, Failure> {
        if let Some(media_type) = media_type(bytes) {
            self.check_size(what, bytes)?;
            gate.admit_opaque();
            let name = what.rsplit('/').next().unwrap_or(what).into();
            return Ok(Content::Media(Attachment {
                name,
                media_type: media_type.into(),
                data: BASE64_STANDARD.encode(bytes),
            }));
        }
        let (text, damaged) = domain::decode(bytes);
        if text.contains('\0') {
            return Err(Failure::Binary(what.into()));
        }
        if text.trim().is_empty() {
            return Ok(Content::Empty);
        }
        if damaged {
            self.notices.push(format!("{what} is not valid UTF-8; the bytes that could not be decoded were replaced"));
        }
        gate.admit_shaped(origin, &text, |text| self.fit(text, what)).map(Content::Text)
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
        let (head, tail) =
            (&text[..text.floor_char_boundary(limit / 2)], &text[text.ceil_char_boundary(text.len() - limit / 2)..]);
        let whole =
            if self.dry_run { String::new() } else { format!("; the whole is in {}", self.keep(&text)?.display()) };
        self.notices.push(format!(
            "{what} is {} bytes, over limits.max_input_bytes ({limit}), so only its start and end are sent{whole}",
            text.len()
        ));
        Ok(format!("{head}\n{}\n{tail}", cut_input(text.len() - head.len() - tail.len(), &whole)))
    }

    fn keep(&self, text: &str) -> Result<PathBuf, Failure> {
        let write = || {
            let path = self.scratch.create()?.join(format!("input-{}.txt", domain::run_id()));
            File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(text.as_bytes())?;
            Ok(path)
        };
        write().map_err(Failure::Scratch)
    }
}

/// The kinds that providers take, by their first bytes.
fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        _ if bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a") => Some("image/gif"),
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => bytes.starts_with(b"%PDF-").then_some("application/pdf"),
    }
}

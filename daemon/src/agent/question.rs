//! Makes the user's message from their words and piped input.

use std::{fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use ash_proto::MAX_STDIN_BYTES;

use super::{
    Failure, Request,
    untrusted::{Gate, Origin},
};
use crate::{
    config::Settings,
    model::{self, User},
    tool::Scratch,
};

const MAX_TYPED_CHARS: usize = 500;

pub struct Composer<'a> {
    pub settings: &'a Settings,
    pub request: &'a Request,
    pub scratch: &'a Scratch,
    pub notices: &'a mut Vec<String>,
}

/// `ash explain "$(cat mail)"` reaches us as words. Short ones cannot be told from typing.
pub fn looks_typed(words: &str) -> bool {
    !words.trim().contains(['\n', '\r']) && words.chars().nth(MAX_TYPED_CHARS).is_none()
}

impl Composer<'_> {
    pub fn compose(&mut self, gate: &mut Gate) -> Result<User, Failure> {
        let words = match self.request.words.trim() {
            words if looks_typed(words) => words.into(),
            words => gate.admit(Origin::Words, words),
        };
        let text = match (words.as_str(), self.piped(gate)?) {
            ("", None) => return Err(Failure::NoQuestion),
            ("", Some(piped)) => piped,
            (_, None) => words,
            (_, Some(piped)) => format!("{words}\n\n<stdin>\n{}\n</stdin>", piped.trim_end_matches('\n')),
        };
        self.notices.extend(gate.take_notices());
        Ok(User { text, attachments: Vec::new() })
    }

    fn piped(&mut self, gate: &mut Gate) -> Result<Option<String>, Failure> {
        const WHAT: &str = "standard input";
        if self.request.stdin.len() > MAX_STDIN_BYTES {
            return Err(Failure::TooLarge { what: WHAT.into(), limit: MAX_STDIN_BYTES });
        }
        let (text, damaged) = model::decode(&self.request.stdin);
        if text.contains('\0') {
            return Err(Failure::Binary(WHAT.into()));
        }
        if text.trim().is_empty() {
            return Ok(None);
        }
        if damaged {
            self.notices.push(format!("{WHAT} is not valid UTF-8; the bytes that could not be decoded were replaced"));
        }
        gate.admit_shaped(Origin::Stdin, &text, |text| self.fit(text, WHAT)).map(Some)
    }

    /// Text past the limit loses its middle, and is kept whole where the model can search it.
    fn fit(&mut self, text: String, what: &str) -> Result<String, Failure> {
        let limit = self.settings.file.limits.input_bytes();
        if text.len() <= limit {
            return Ok(text);
        }
        let (head, tail) =
            (&text[..text.floor_char_boundary(limit / 2)], &text[text.ceil_char_boundary(text.len() - limit / 2)..]);
        let whole = if self.request.dry_run {
            String::new()
        } else {
            format!("; the whole is in {}", self.keep(&text)?.display())
        };
        self.notices.push(format!(
            "{what} is {} bytes, over limits.max_input_bytes ({limit}), so only its start and end are sent{whole}",
            text.len()
        ));
        Ok(format!("{head}\n[{} bytes left out here{whole}]\n{tail}", text.len() - head.len() - tail.len()))
    }

    fn keep(&self, text: &str) -> Result<PathBuf, Failure> {
        let write = || {
            let path = self.scratch.create()?.join(format!("input-{}.txt", model::run_id()));
            File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(text.as_bytes())?;
            Ok(path)
        };
        write().map_err(Failure::Scratch)
    }
}

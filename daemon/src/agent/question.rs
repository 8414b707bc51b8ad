//! Makes the user's message from their words and piped input.

use std::{fs::File, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use ash_proto::MAX_STDIN_BYTES;

use super::{Failure, Request, untrusted::Gate};
use crate::{
    config::Settings,
    model::{self, User},
    tool::Scratch,
};

pub struct Composer<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
    pub gate: &'a mut Gate,
    pub notices: &'a mut Vec<String>,
}

impl Composer<'_> {
    pub fn compose(&mut self, request: &Request) -> Result<User, Failure> {
        let words = request.words.trim();
        let piped = self.piped(request)?;
        let text = match (words, piped) {
            ("", None) => return Err(Failure::NoQuestion),
            ("", Some(piped)) => piped,
            (words, None) => words.into(),
            (words, Some(piped)) => format!("{words}\n\n<stdin>\n{}\n</stdin>", piped.trim_end_matches('\n')),
        };
        Ok(User { text })
    }

    fn piped(&mut self, request: &Request) -> Result<Option<String>, Failure> {
        const WHAT: &str = "standard input";
        if request.stdin.len() > MAX_STDIN_BYTES {
            return Err(Failure::TooLarge { what: WHAT.into(), limit: MAX_STDIN_BYTES });
        }
        let (text, damaged) = model::decode(&request.stdin);
        if text.contains('\0') {
            return Err(Failure::Binary(WHAT.into()));
        }
        if text.trim().is_empty() {
            return Ok(None);
        }
        if damaged {
            self.notices.push(format!("{WHAT} is not valid UTF-8; the bytes that could not be decoded were replaced"));
        }
        let text = self.gate.admit(&text);
        self.fit(text, WHAT, request).map(Some)
    }

    /// Text past the limit loses its middle, and is kept whole where the model can search it.
    fn fit(&mut self, text: String, what: &str, request: &Request) -> Result<String, Failure> {
        let limit = self.settings.file.limits.max_input_bytes;
        if text.len() <= limit {
            return Ok(text);
        }
        let (head, tail) =
            (&text[..text.floor_char_boundary(limit / 2)], &text[text.ceil_char_boundary(text.len() - limit / 2)..]);
        let whole =
            if request.dry_run { String::new() } else { format!("; the whole is in {}", self.keep(&text)?.display()) };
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

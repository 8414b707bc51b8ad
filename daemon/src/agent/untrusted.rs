//! The one way in for text that the user did not type.

use ash_shared::terminal_text::strip;

use super::{mask, strict};
use crate::{config::Settings, model::Secret};

/// Where untrusted text came from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Stdin,
    File(&'a str),
    /// Words that look substituted rather than typed.
    Words,
    Tool(&'a str),
}

impl<'a> Origin<'a> {
    fn kind_and_source(self) -> (&'static str, &'a str) {
        match self {
            Self::Stdin => ("INPUT", "stdin"),
            Self::File(name) => ("FILE", name),
            Self::Words => ("INPUT", "arguments"),
            Self::Tool(name) => ("TOOL_OUTPUT", name),
        }
    }
}

/// Admits untrusted text to one conversation, and remembers that it did.
pub struct Gate {
    tainted: bool,
    strict: bool,
    /// `None` if nothing is to be masked.
    keys: Option<Vec<Secret>>,
    notices: Vec<String>,
}

impl Gate {
    pub fn new(settings: &Settings, tainted: bool, keys: Option<Vec<Secret>>) -> Self {
        Self { tainted, strict: settings.tools.strict, keys, notices: Vec::new() }
    }

    pub fn is_tainted(&self) -> bool {
        self.tainted
    }

    /// What the user should know of the changes made to admitted text.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// The text as the model and the database may have it.
    pub fn admit(&mut self, origin: Origin, text: &str) -> String {
        let Ok(text) = self.admit_shaped(origin, text, Ok::<_, std::convert::Infallible>);
        text
    }

    /// For an image or a PDF, which can be neither masked nor checked.
    pub fn admit_opaque(&mut self) {
        self.tainted = true;
    }

    /// Typed words are the user's own, but a provider's key in them is a slip.
    pub fn mask_typed(&mut self, words: &str) -> String {
        self.mask(words.into(), "the question", false)
    }

    fn mask(&mut self, text: String, source: &str, by_pattern: bool) -> String {
        let Some(keys) = &self.keys else { return text };
        let (text, known) = mask::mask_keys(text, keys);
        let (text, others) = if by_pattern { mask::mask_secrets(text) } else { (text, 0) };
        match known + others {
            0 => {}
            1 => self.notices.push(format!("masked 1 secret from {source} (--no-redact sends it)")),
            count => self.notices.push(format!("masked {count} secrets from {source} (--no-redact sends them)")),
        }
        text
    }

    /// `shape` may shorten or store the text once it is clean.
    pub fn admit_shaped<E>(
        &mut self,
        origin: Origin,
        text: &str,
        shape: impl FnOnce(String) -> Result<String, E>,
    ) -> Result<String, E> {
        self.tainted = true;
        let (kind, source) = origin.kind_and_source();
        let mut text = self.mask(strip(&keep_readable(text)), source, true);
        if self.strict && strict::looks_like_injection(&text) {
            self.notices
                .push(format!("text from {source} looks like prompt injection, and was withheld whole (ASH_STRICT)"));
            text = strict::BLOCKED.into();
        }
        let text = shape(text)?;
        Ok(if self.strict { strict::wrap(kind, source, &text) } else { text })
    }
}

/// For words that will be stored before any run sees them.
pub fn without_keys(settings: &Settings, words: String) -> String {
    mask::mask_keys(words, &settings.known_keys()).0
}

/// Stripping alone would fuse lines that end in CR, and let a string sequence that is never closed eat its line.
fn keep_readable(text: &str) -> String {
    let text = crate::model::unify_line_ends(text);
    let mut kept = String::with_capacity(text.len());
    let mut pieces = text.split('\x1b').peekable();
    kept += pieces.next().unwrap_or_default();
    while let Some(piece) = pieces.next() {
        let line = piece.split('\n').next().unwrap_or_default();
        let closed_by_bell = piece.starts_with(']') && line.contains('\x07');
        let closed = closed_by_bell || (line == piece && pieces.peek().is_some_and(|next| next.starts_with('\\')));
        if closed || !piece.starts_with([']', 'P', 'X', '^', '_']) {
            kept.push('\x1b');
        }
        kept += piece;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stripping_loses_no_words() {
        let text = "a\x1b]b rest\r\n1%\r2%\n\x1b[1mbold\x1b]8;;url\x1b\\link\x1b]0;title\x07!";
        assert_eq!(strip(&keep_readable(text)), "a]b rest\n1%\n2%\nboldlink!");
    }
}

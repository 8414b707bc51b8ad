//! The one way in for text that the user did not type.

use ash_shared::terminal_text::strip;

/// Admits untrusted text to one conversation, and remembers that it did.
pub struct Gate {
    tainted: bool,
}

impl Gate {
    pub fn new(tainted: bool) -> Self {
        Self { tainted }
    }

    pub fn is_tainted(&self) -> bool {
        self.tainted
    }

    /// The text as the model and the database may have it.
    pub fn admit(&mut self, text: &str) -> String {
        self.tainted = true;
        strip(&keep_readable(text))
    }
}

/// Stripping alone would fuse lines that end in CR, and let a string sequence that is never closed eat its line.
fn keep_readable(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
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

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
        strip(text)
    }
}

//! The one way in for text that the user did not type.

mod strict;

use serde_json::Value;

use crate::{
    config::Settings,
    domain::{
        into_readable, looks_typed,
        marker::{BLOCKED, Marker},
        readable,
    },
    mask::{self, Masked, Masker},
    secret_values::{Gap, Learnt},
    tool::Outcome,
};

/// Where untrusted text came from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Stdin,
    File(&'a str),
    /// Words that look substituted rather than typed.
    Words,
    Tool(&'a str),
    /// A model's, of a conversation that holds untrusted text.
    Summary,
}

impl<'a> Origin<'a> {
    fn kind_and_source(self) -> (&'static str, &'a str) {
        match self {
            Self::Stdin => ("INPUT", "stdin"),
            Self::File(name) => ("FILE", name),
            Self::Words => ("INPUT", "arguments"),
            Self::Tool(name) => ("TOOL_OUTPUT", name),
            Self::Summary => ("INPUT", "summary"),
        }
    }
}

/// Admits untrusted text to one conversation, and remembers that it did.
pub struct Gate {
    tainted: bool,
    strict: bool,
    pub masker: Masker,
    notices: Vec<String>,
    /// The last that the user was told of.
    gap: Option<Gap>,
}

impl Gate {
    pub fn new(settings: &Settings, tainted: bool, masker: Masker) -> Self {
        Self { tainted, strict: settings.tools.strict, masker, notices: Vec::new(), gap: None }
    }

    pub fn is_tainted(&self) -> bool {
        self.tainted
    }

    pub fn learn(&mut self, Learnt { known, gap }: Learnt) {
        self.masker.learn(known);
        if gap != self.gap {
            self.notices.extend(gap.as_ref().map(Gap::to_string));
            self.gap = gap;
        }
    }

    /// What the user should know of the changes made to admitted text.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// The text as the model and the database may have it.
    pub fn admit(&mut self, origin: Origin, text: &str) -> String {
        let Ok(text) = self.admit_shaped(origin, text.into(), Ok::<_, std::convert::Infallible>);
        text
    }

    /// `shape` may shorten or store the text once it is clean.
    pub fn admit_shaped<E>(
        &mut self,
        origin: Origin,
        text: String,
        shape: impl FnOnce(String) -> Result<String, E>,
    ) -> Result<String, E> {
        let text = self.announce(self.masker.all(into_readable(text)), origin.kind_and_source().1);
        let text = shape(self.screen(origin, text))?;
        Ok(self.wrap(origin, text))
    }

    /// Also tells whether any of its output was cut. `keep` is given the whole of such output, masked, and returns a note.
    pub fn admit_outcome(
        &mut self,
        origin: Origin,
        outcome: &Outcome,
        keep: impl FnMut(&str) -> String,
    ) -> (String, bool) {
        let mut found = 0;
        let mask = |text: &str| {
            let masked = self.masker.all(readable(text));
            found += masked.count;
            masked.text
        };
        let (text, cut) = outcome.text(mask, keep);
        // Some were in what was cut.
        let text =
            self.announce(Masked { count: found.min(Marker::Mask.count(&text)), text }, origin.kind_and_source().1);
        let text = self.screen(origin, text);
        (self.wrap(origin, text), cut)
    }

    /// It is as untrusted as what it summarises, and no more.
    pub fn admit_summary(&mut self, text: &str) -> String {
        if self.tainted { self.admit(Origin::Summary, text) } else { text.into() }
    }

    /// For an image or a PDF, which can be neither masked nor checked.
    pub fn admit_opaque(&mut self) {
        self.tainted = true;
    }

    /// For a part of the system prompt. The user means it to be followed, so it is never withheld or wrapped.
    pub fn admit_instructions(&mut self, source: &str, text: &str) -> String {
        if looks_typed(text) {
            return self.mask_own(source, text);
        }
        self.tainted = true;
        self.announce(self.masker.all(readable(text)), source)
    }

    pub fn admit_schema(&mut self, schema: &mut Value) {
        self.tainted = true;
        self.notices.extend(mask::notice(self.masker.json(schema), "the schema"));
    }

    /// For what the user typed or wrote, which taints nothing.
    pub fn mask_own(&mut self, source: &str, text: &str) -> String {
        self.announce(self.masker.stored(text), source)
    }

    fn announce(&mut self, masked: Masked, source: &str) -> String {
        self.notices.extend(mask::notice(masked.count, source));
        masked.text
    }

    fn screen(&mut self, origin: Origin, text: String) -> String {
        self.tainted = true;
        if !(self.strict && strict::looks_like_injection(&text)) {
            return text;
        }
        let (_, source) = origin.kind_and_source();
        self.notices
            .push(format!("text from {source} looks like prompt injection, and was withheld whole (ASH_STRICT)"));
        BLOCKED.into()
    }

    fn wrap(&self, origin: Origin, text: String) -> String {
        let (kind, source) = origin.kind_and_source();
        if self.strict { strict::wrap(kind, source, &text) } else { text }
    }
}

//! What a tool hands back. Output is not cut here: it must be masked first.

use crate::{domain::Attachment, exec::Captured};

pub struct Outcome {
    /// Untrusted: they may hold anything that the tool read. Each starts on a line of its own.
    parts: Vec<Part>,
    /// How it ended, in a few words.
    pub detail: String,
    pub failed: bool,
    /// Whether it may have failed only because there is no view to write in.
    pub lacked_a_view: bool,
    /// Whether it is a process that ran, and so has failed or not by its own doing.
    pub has_run: bool,
    /// As a shell would give it, if a process has ended by itself.
    pub status: Option<i32>,
    pub images: Vec<Attachment>,
}

enum Part {
    Note(String),
    Output(Captured),
    Page(Page),
}

/// Lines with the text around them, so that a secret which begins on another page is still masked.
pub struct Page {
    pub surrounded: String,
    pub skipped: usize,
    pub count: usize,
    /// Only a single line can be longer.
    pub max: usize,
}

impl Page {
    /// As [`Captured::excerpt`].
    pub fn excerpt(&self, mask: impl FnOnce(&str) -> String) -> (String, Option<String>) {
        let text: String = mask(&self.surrounded).split_inclusive('\n').skip(self.skipped).take(self.count).collect();
        // Masks may make a page of several lines a little longer.
        if self.count > 1 { (text, None) } else { Captured::of(text.as_bytes(), self.max).excerpt(str::to_owned) }
    }
}

impl Outcome {
    /// With no text yet.
    pub fn new(detail: impl Into<String>, failed: bool) -> Self {
        Self {
            parts: Vec::new(),
            detail: detail.into(),
            failed,
            lacked_a_view: false,
            has_run: false,
            status: None,
            images: Vec::new(),
        }
    }

    pub fn ok(note: impl Into<String>) -> Self {
        Self::new("ok", false).with_note(note)
    }

    pub fn capped(bytes: &[u8], max: usize) -> Self {
        Self::new("ok", false).with_output(Captured::of(bytes, max))
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::new("", false).ending_in(cause)
    }

    /// Failed after all that it holds.
    pub fn ending_in(self, cause: impl ToString) -> Self {
        let detail = cause.to_string();
        Self { detail: detail.clone(), failed: true, ..self }.with_note(format!("[{detail}]"))
    }

    /// What its processes have printed, masked, and without ash's notes.
    pub fn printed(&self, mut mask: impl FnMut(&str) -> String) -> String {
        let outputs =
            self.parts.iter().filter_map(|part| if let Part::Output(output) = part { Some(output) } else { None });
        outputs.map(|output| output.excerpt(&mut mask).0 + "\n").collect()
    }

    /// A note is never cut.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.parts.push(Part::Note(note.into()));
        self
    }

    pub fn with_output(mut self, output: Captured) -> Self {
        let redraws = output.redraws_left_out();
        self.parts.push(Part::Output(output));
        if redraws == 0 {
            return self;
        }
        self.with_note(format!("[Left out: {redraws} earlier states of a line that was redrawn with \\r]"))
    }

    pub(super) fn with_page(mut self, page: Page) -> Self {
        self.parts.push(Part::Page(page));
        self
    }

    /// Its text, after `mask` and then the caps, and whether any was cut. `keep` gives a note for an output that was.
    pub fn text(&self, mut mask: impl FnMut(&str) -> String, mut keep: impl FnMut(&str) -> String) -> (String, bool) {
        let (mut text, mut any_cut) = (String::new(), false);
        for part in &self.parts {
            let (part, whole) = match part {
                Part::Note(note) => (mask(note), None),
                Part::Page(page) => page.excerpt(&mut mask),
                Part::Output(output) => output.excerpt(&mut mask),
            };
            any_cut |= whole.is_some();
            for part in [part].into_iter().chain(whole.as_deref().map(&mut keep)) {
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                text += &part;
            }
        }
        (text, any_cut)
    }
}

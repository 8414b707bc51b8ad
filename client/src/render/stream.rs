//! The answer on stdout as it arrives: rendered on a terminal, else as it was written.

use std::io;

use ash_proto::v1::{Finished, run_event::Event};
use ash_shared::terminal_text::strip;

use super::{Display, markdown::Markdown, screen, wants_style};
use crate::{error::Error, output};

pub struct Stream {
    markdown: Option<Markdown>,
    mid_line: bool,
}

impl Default for Stream {
    fn default() -> Self {
        Self { markdown: (output::is_terminal() && screen::is_capable()).then(Markdown::default), mid_line: false }
    }
}

impl Stream {
    /// For an answer that is not Markdown.
    pub fn verbatim() -> Self {
        Self { markdown: None, mid_line: false }
    }

    fn write(&mut self, text: &str) -> Result<(), Error> {
        if !text.is_empty() {
            self.mid_line = !text.ends_with('\n');
        }
        output::write(text)
    }

    fn end_line(&mut self) -> Result<(), Error> {
        if self.mid_line { self.write("\n") } else { Ok(()) }
    }

    fn end_text(&mut self) -> Result<(), Error> {
        if let Some(held) = self.markdown.as_mut().map(Markdown::finish) {
            self.write(&held.paint(wants_style()))?;
        }
        self.end_line()
    }
}

impl Display for Stream {
    fn show(&mut self, event: Event) -> Result<(), Error> {
        match event {
            Event::Text(text) => {
                let mut text = strip(&text);
                if let Some(markdown) = &mut self.markdown {
                    text = markdown.push(&text, screen::columns(io::stdout())).paint(wants_style());
                }
                self.write(&text)
            }
            Event::Preview(request) => output::line(&request),
            Event::Waiting(_) | Event::Tool(_) | Event::Approval(_) if output::is_terminal() => self.end_text(),
            Event::Notice(_) | Event::Log(_) if self.mid_line && output::shows_notices() => self.end_line(),
            _ => Ok(()),
        }
    }

    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error> {
        // A pipe that is not being read would hold up the exit.
        if matches!(end, Err(Error::Interrupted)) && !output::is_terminal() { Ok(()) } else { self.end_text() }
    }
}

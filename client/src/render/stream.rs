//! The answer on stdout as it arrives: rendered on a terminal, else as it was written.

use std::io;

use ash_proto::v1::{Finished, run_event::Event};
use ash_shared::terminal_text::strip;

use super::{Display, markdown::Markdown, screen, wants_style};
use crate::{error::Error, output};

pub struct Stream {
    markdown: Option<Markdown>,
    mid_line: bool,
    /// Whether it has ended the answer's last line itself, so that the answer's own line break would be a second one.
    has_ended_line: bool,
    /// Once tools have run on a terminal, the last line waits here until it is whole, as the input line is beneath it.
    held: Option<String>,
}

impl Default for Stream {
    fn default() -> Self {
        Self {
            markdown: (output::is_terminal() && screen::is_capable()).then(Markdown::default),
            mid_line: false,
            has_ended_line: false,
            held: None,
        }
    }
}

impl Stream {
    /// For an answer that is not Markdown.
    pub fn verbatim() -> Self {
        Self { markdown: None, mid_line: false, has_ended_line: false, held: None }
    }

    fn write(&mut self, text: &str) -> Result<(), Error> {
        if !text.is_empty() {
            self.mid_line = !text.ends_with('\n');
        }
        let Some(held) = &mut self.held else { return output::write(text) };
        let (whole, open) = text.split_at(text.rfind('\n').map_or(0, |end| end + 1));
        if !whole.is_empty() {
            output::write(&(std::mem::take(held) + whole))?;
        }
        held.push_str(open);
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), Error> {
        self.has_ended_line |= self.mid_line;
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
                if std::mem::take(&mut self.has_ended_line) && self.held.is_some() && text.starts_with('\n') {
                    text.remove(0);
                }
                if let Some(markdown) = &mut self.markdown {
                    text = markdown.push(&text, screen::columns(io::stdout())).paint(wants_style());
                }
                self.write(&text)
            }
            Event::Retracted(_) => self.end_text(),
            Event::Preview(request) => output::line(&request),
            Event::Activity(_) => {
                self.end_text()?;
                self.held.get_or_insert_default();
                Ok(())
            }
            Event::Waiting(_) | Event::Tool(_) | Event::Approval(_) if output::is_terminal() => self.end_text(),
            Event::Notice(_) | Event::Log(_) if self.mid_line && output::shows_notices() => self.end_line(),
            _ => Ok(()),
        }
    }

    fn open_line(&self) -> &str {
        self.held.as_deref().unwrap_or_default()
    }

    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error> {
        // A pipe that is not being read would hold up the exit.
        if matches!(end, Err(Error::Interrupted)) && !output::is_terminal() { Ok(()) } else { self.end_text() }
    }
}

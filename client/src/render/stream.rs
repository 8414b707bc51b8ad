//! The answer on stdout as it arrives.

use ash_proto::v1::{Finished, run_event::Event};
use ash_shared::terminal_text::strip;

use super::{Display, progress};
use crate::{error::Error, output};

#[derive(Default)]
pub struct Stream {
    mid_line: bool,
}

impl Stream {
    fn end_line(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.mid_line) { output::write("\n") } else { Ok(()) }
    }
}

impl Display for Stream {
    fn show(&mut self, event: Event) -> Result<(), Error> {
        match event {
            Event::Text(text) if !text.is_empty() => {
                self.mid_line = !text.ends_with('\n');
                output::write(&strip(&text))
            }
            Event::Preview(request) => output::line(&request),
            other => {
                progress::show(&other);
                Ok(())
            }
        }
    }

    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error> {
        // A pipe that is not being read would hold up the exit.
        if matches!(end, Err(Error::Interrupted)) && !output::is_terminal() { Ok(()) } else { self.end_line() }
    }
}

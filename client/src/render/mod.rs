//! How things are shown: a run as it happens, and the lists that commands print.

pub mod json;
pub mod listing;
pub mod markdown;
pub mod progress;
pub mod recorder;
pub mod screen;
pub mod spinner;
pub mod stream;

use ash_proto::v1::{Finished, run_event::Event};

use crate::error::Error;

/// Somewhere for a run's events to go.
pub trait Display {
    /// The spinner, a line on stderr or a prompt may follow any event but text, so end an open line on a terminal.
    fn show(&mut self, event: Event) -> Result<(), Error>;

    /// The answer's last line, if that is held back until it is whole. It may be styled.
    fn open_line(&self) -> &str {
        ""
    }

    /// Called once, however the run ended.
    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error>;
}

/// Whether a terminal should get colour and emphasis.
pub fn wants_style() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && screen::is_capable()
}

/// Removes from the end of an answer what has turned out to be reasoning.
fn retract(answer: &mut String, bytes: u64) {
    answer.truncate(answer.floor_char_boundary(answer.len().saturating_sub(bytes as usize)));
}

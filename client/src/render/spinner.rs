//! Says on stderr what a run is waiting for.

use std::{
    io::{self, IsTerminal},
    pin::pin,
    time::Duration,
};

use ash_proto::v1::run_event::Event;
use ash_shared::terminal_text::reveal_line;
use nix::unistd::{getpgrp, tcgetpgrp};
use tokio::time::{Instant, timeout_at};
use unicode_width::UnicodeWidthChar;

use super::{screen, wants_style};
use crate::output;

const DELAY: Duration = Duration::from_millis(150);
const FRAME_TIME: Duration = Duration::from_millis(100);
const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub struct Spinner {
    enabled: bool,
    /// What is awaited, and when to draw next.
    awaited: Option<(String, Instant)>,
    frame: usize,
}

/// Erases the spinner when dropped, so also when the wait is cancelled.
struct Drawn;

impl Drop for Drawn {
    fn drop(&mut self) {
        if in_foreground() {
            output::write_stderr("\x1b[K");
        }
    }
}

impl Spinner {
    pub fn new() -> Self {
        Self { enabled: io::stderr().is_terminal() && screen::is_capable(), awaited: None, frame: 0 }
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Waiting(what) if self.enabled => self.awaited = Some((reveal_line(what), Instant::now() + DELAY)),
            Event::Text(text) if self.enabled && !text.is_empty() => {
                self.awaited = None;
                // A pipe's reader may be writing the answer to this same terminal.
                self.enabled = output::is_terminal();
            }
            _ => {}
        }
    }

    /// Spins until `work` is done. It is on the screen at no other time, so it cannot mix with other output.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let Some((what, due)) = &mut self.awaited else { return work.await };
        let (mut work, mut drawn) = (pin!(work), None);
        loop {
            if let Ok(result) = timeout_at(*due, &mut work).await {
                return result;
            }
            *due = Instant::now() + FRAME_TIME;
            if in_foreground() {
                self.frame = (self.frame + 1) % FRAMES.len();
                draw(&format!("{} waiting for {what}", FRAMES[self.frame]));
                drawn.get_or_insert_with(|| Drawn);
            }
        }
    }
}

/// Wrapping is off and the cursor is put back, which spares anything that was on the line before ash began.
fn draw(line: &str) {
    let (room, mut used) = (screen::columns(io::stderr()), 0);
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used < room
    };
    let line: String = line.chars().take_while(fits).collect();
    let dim = if wants_style() { "\x1b[2m" } else { "" };
    output::write_stderr(&format!("\x1b7\x1b[K\x1b[?7l{dim}{line}\x1b[0m\x1b[?7h\x1b8"));
}

fn in_foreground() -> bool {
    tcgetpgrp(io::stderr()) == Ok(getpgrp())
}

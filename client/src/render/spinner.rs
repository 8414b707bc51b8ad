//! Says on stderr what a run is waiting for.

use std::{
    cell::RefCell,
    io::{self, IsTerminal},
    pin::pin,
    time::Duration,
};

use ash_proto::v1::{RunEvent, run_event::Event};
use ash_shared::terminal_text::reveal_line;
use tokio::time::{Instant, timeout_at};
use tonic::{Status, Streaming};
use unicode_width::UnicodeWidthChar;

use super::{
    screen::{self, in_foreground},
    wants_style,
};
use crate::output;

const DELAY: Duration = Duration::from_millis(150);
const FRAME_TIME: Duration = Duration::from_millis(100);
const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub struct Spinner {
    enabled: bool,
    /// What is awaited, and from when that is shown.
    awaited: Option<(String, Instant)>,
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
        Self { enabled: io::stderr().is_terminal() && screen::is_capable(), awaited: None }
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
        self.spin(work, &RefCell::default()).await
    }

    /// The same, until the next event that is not reasoning. It shows the latest of that meanwhile.
    pub async fn until_next(&mut self, events: &mut Streaming<RunEvent>) -> Result<Option<RunEvent>, Status> {
        let reasoning = RefCell::default();
        let next = async {
            loop {
                match events.message().await {
                    Ok(Some(RunEvent { event: Some(Event::Reasoning(text)) })) => drop(reasoning.replace(Some(text))),
                    other => return other,
                }
            }
        };
        self.spin(next, &reasoning).await
    }

    async fn spin<T>(&mut self, work: impl Future<Output = T>, reasoning: &RefCell<Option<String>>) -> T {
        let (mut work, mut drawn) = (pin!(work), None);
        while let Some((_, since)) = &self.awaited {
            if let Ok(result) = timeout_at((*since).max(Instant::now() + FRAME_TIME), &mut work).await {
                return result;
            }
            if let Some(line) = self.line(reasoning.borrow().as_deref()).filter(|_| in_foreground()) {
                draw(&line);
                drawn.get_or_insert_with(|| Drawn);
            }
        }
        work.await
    }

    /// As it looks now. `None` if nothing is awaited, or not for long.
    pub fn line(&self, reasoning: Option<&str>) -> Option<String> {
        let (what, since) = self.awaited.as_ref()?;
        let frame = Instant::now().checked_duration_since(*since)?.as_millis() / FRAME_TIME.as_millis();
        let doing = reasoning.map_or_else(|| format!("waiting for {what}"), thinking);
        Some(format!("{} {doing}", FRAMES[frame as usize % FRAMES.len()]))
    }
}

/// With as many of the last words as fit on the line.
fn thinking(reasoning: &str) -> String {
    const LABEL: &str = "thinking: ";
    let words = reveal_line(&reasoning.split_whitespace().collect::<Vec<_>>().join(" "));
    let (room, mut used) = (screen::columns(io::stderr()), LABEL.len() + 2);
    let too_far = words.char_indices().rfind(|(_, c)| {
        used += c.width().unwrap_or(1);
        used >= room
    });
    format!("{LABEL}{}", &words[too_far.map_or(0, |(at, c)| at + c.len_utf8())..])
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

//! The foot of the terminal once tools are running: what the run waits for, the last lines of a command, and a line for
//! the user's words. It is erased before anything else is written, so none of it stays.

mod draft;
mod keys;
mod open_line;
mod raw_mode;

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use ash_proto::v1::{RunEvent, Steer, StopCall, run_event::Event, run_input::Input};
use ash_shared::{
    screen::clip,
    terminal_text::{reveal_line, shorten},
};
use tokio::time::{Instant, timeout_at};
use tonic::{Status, Streaming};

use self::{
    draft::Draft,
    keys::{Key, Keys},
    raw_mode::RawMode,
};
use crate::{
    output,
    render::{screen, spinner::Spinner, wants_style},
};

/// Keys are looked for this often, which also tells an Esc from the start of an arrow key.
const TICK: Duration = Duration::from_millis(20);
/// After so long without a key, a draft no longer holds the run up.
const TYPING_PAUSE: Duration = Duration::from_secs(4);
const PROMPT: &str = "» ";
const PROMPT_COLUMNS: usize = 2;
const HINT: &str = "Type to steer the model. Esc stops the call, Ctrl-C the turn";
/// Beside a command's lines and the answer's: the spinner, a remark and the input line.
const OTHER_ROWS: usize = 3;
const UNSENT_CHARS: usize = 2000;

#[derive(Default)]
pub struct Live {
    is_open: bool,
    /// `None` while the terminal is another program's.
    raw_mode: Option<RawMode>,
    next_tick: Option<Instant>,
    keys: Keys,
    draft: Draft,
    last_key: Option<Instant>,
    /// As the daemon was last told.
    is_typing: bool,
    sent: u32,
    /// What has been sent, and has not reached the model yet.
    unheard: Vec<Steer>,
    output: Vec<String>,
    /// What is on the screen, and how many rows lie above the cursor's.
    drawn: Option<(String, usize)>,
}

/// A program that reads ash's output may be reading the terminal too.
pub fn is_possible() -> bool {
    output::is_terminal() && io::stderr().is_terminal() && screen::is_capable()
}

impl Live {
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn open(&mut self) {
        self.is_open = true;
        self.take_terminal();
    }

    /// Gives the terminal back.
    pub fn close(&mut self) {
        self.is_open = false;
        self.erase();
        self.raw_mode = None;
    }

    /// Shows itself and takes keys until the next event that is not about itself. `open_line` is the answer's last line,
    /// which is not printed until it is whole.
    pub async fn until_next(
        &mut self,
        events: &mut Streaming<RunEvent>,
        spinner: &Spinner,
        open_line: &str,
        send: &impl AsyncFn(Input),
    ) -> Result<Option<RunEvent>, Status> {
        let mut reasoning = None;
        loop {
            if self.next_tick.is_none_or(|tick| tick <= Instant::now()) {
                for input in self.tick() {
                    send(input).await;
                }
            }
            self.draw(open_line, spinner.line(reasoning.as_deref()));
            let Ok(next) = timeout_at(self.next_tick.unwrap_or_else(Instant::now), events.message()).await else {
                continue;
            };
            match next {
                Ok(Some(RunEvent { event: Some(Event::Reasoning(text)) })) => reasoning = Some(text),
                Ok(Some(RunEvent { event: Some(Event::Activity(activity)) })) => self.output = activity.lines,
                other => {
                    self.erase();
                    return other;
                }
            }
        }
    }

    pub fn take_draft(&mut self) -> String {
        self.draft.take()
    }

    pub fn heard(&mut self, id: u32) {
        self.unheard.retain(|steer| steer.id != id);
    }

    fn take_terminal(&mut self) {
        if self.raw_mode.is_none() {
            self.raw_mode = RawMode::enter();
            // It may be the next command, or a password.
            if self.raw_mode.as_mut().is_some_and(|mode| !mode.read().trim_ascii().is_empty()) {
                output::write_stderr("\n");
                output::notice("what you typed ahead is dropped: it is neither sent nor run");
            }
        }
    }

    /// Returns what the daemon is to be told.
    fn tick(&mut self) -> Vec<Input> {
        if self.raw_mode.as_ref().is_some_and(RawMode::is_signalled) {
            self.erase();
            self.raw_mode = None;
        }
        self.take_terminal();
        self.next_tick = Some(Instant::now() + TICK);
        let typed = self.raw_mode.as_mut().map(RawMode::read).unwrap_or_default();
        let keys = self.keys.read(&typed);
        let was_begun = !self.draft.is_empty();
        let mut inputs = Vec::new();
        for (at, &key) in keys.iter().enumerate() {
            match key {
                Key::Escape => inputs.push(Input::StopCall(StopCall {})),
                Key::Enter if matches!(keys[at + 1..], [] | [Key::Escape]) => inputs.extend(self.submit()),
                key => self.draft.edit(key),
            }
        }
        // What arrives all at once is a paste or a slip, and no sign that more is to come.
        if was_begun && !keys.is_empty() {
            self.last_key = Some(Instant::now());
        }
        let is_typing = !self.draft.is_empty() && self.last_key.is_some_and(|key| key.elapsed() < TYPING_PAUSE);
        if std::mem::replace(&mut self.is_typing, is_typing) != is_typing {
            inputs.push(Input::Typing(is_typing));
        }
        inputs
    }

    fn submit(&mut self) -> Option<Input> {
        let words = Some(self.draft.take().trim().to_owned()).filter(|words| !words.is_empty())?;
        self.erase();
        output::write_stderr(&format!("{PROMPT}{}\n", shorten(&reveal_line(&words), UNSENT_CHARS)));
        self.sent += 1;
        self.unheard.push(Steer { id: self.sent, words });
        self.unheard.last().cloned().map(Input::Steer)
    }

    fn draw(&mut self, open_line: &str, spinner: Option<String>) {
        if self.raw_mode.is_none() || !screen::in_foreground() {
            self.drawn = None;
            return;
        }
        let size = screen::size(io::stderr());
        let columns = size.columns.saturating_sub(1);
        let dim = |text: &str, columns| match wants_style() {
            true => format!("\x1b[2m{}\x1b[0m", clip(text, columns)),
            false => clip(text, columns),
        };
        let mut rows =
            open_line::last_rows(open_line, columns, size.rows.saturating_sub(OTHER_ROWS + self.output.len()));
        rows.extend(spinner.map(|line| dim(&line, columns)));
        let hidden = self.output.len().saturating_sub(size.rows.saturating_sub(OTHER_ROWS));
        rows.extend(self.output[hidden..].iter().map(|line| dim(&format!("│ {}", reveal_line(line)), columns)));
        if !self.unheard.is_empty() {
            rows.push(dim("The model gets your words at its next round.", columns));
        }
        let room = columns.saturating_sub(PROMPT_COLUMNS);
        let (draft, cursor) = if self.draft.is_empty() { (dim(HINT, room), 0) } else { self.draft.visible(room) };
        rows.push(format!("{PROMPT}{draft}"));
        // With wrapping off, each takes one row whatever the terminal makes of its letters.
        let text = format!("\x1b[?7l{}\x1b[K\x1b[J\x1b[?7h\r\x1b[{}C", rows.join("\x1b[K\n"), PROMPT_COLUMNS + cursor);
        if self.drawn.as_ref().is_none_or(|(drawn, _)| *drawn != text) {
            output::write_stderr(&(self.way_to_top() + &text));
            self.drawn = Some((text, rows.len() - 1));
        }
    }

    fn erase(&mut self) {
        if self.drawn.is_some() && screen::in_foreground() {
            // Erasing down from the screen's first cell would have some terminals push the rows into their history.
            output::write_stderr(&(self.way_to_top() + "\x1b[K\x1b[C\x1b[J\r"));
        }
        self.drawn = None;
    }

    fn way_to_top(&self) -> String {
        match self.drawn {
            Some((_, above @ 1..)) => format!("\r\x1b[{above}A"),
            _ => "\r".into(),
        }
    }

    /// Closes it, and returns what the user has typed in vain.
    pub fn finish(&mut self) -> Vec<String> {
        let typed = self.raw_mode.as_mut().map(RawMode::read).unwrap_or_default();
        self.keys.read(&typed).into_iter().for_each(|key| self.draft.edit(key));
        self.close();
        let unsent = self.unheard.drain(..).map(|steer| steer.words).chain([self.draft.take()]);
        unsent
            .filter(|words| !words.trim().is_empty())
            .map(|words| shorten(&reveal_line(&words), UNSENT_CHARS))
            .collect()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.close();
    }
}

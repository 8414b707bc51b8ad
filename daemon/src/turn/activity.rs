//! Shows the user a call while it runs: how far its copy has got, and the last lines of its output.

use std::{sync::Arc, time::Duration};

use ash_shared::terminal_text::{reveal, shorten};
use tokio::task::block_in_place;
use tokio_util::task::AbortOnDropHandle;

use super::{Event, run::Run, secrets};
use crate::{
    domain::{decode, readable},
    exec::Watch,
    files::progress::{self, Progress},
};

const SHOWN_LINES: usize = 5;
const LINE_CHARS: usize = 300;
const INTERVAL: Duration = Duration::from_millis(100);
/// The output of a shorter call would only flicker.
const DELAY: Duration = Duration::from_millis(300);

/// It is a task of its own, as the copying blocks that of the call.
pub fn show_copying(run: &Run, progress: Arc<Progress>, watch: Arc<Watch>) -> AbortOnDropHandle<()> {
    let events = run.events.clone();
    AbortOnDropHandle::new(tokio::spawn(async move {
        let showing = async {
            while tokio::time::timeout(progress::INTERVAL, events.abandoned()).await.is_err() {
                if let Some(what) = progress.current() {
                    events.offer(Event::Waiting(what));
                }
            }
        };
        watch.stop.run_until_cancelled(showing).await;
        progress.cancel();
    }))
}

pub fn show_output(run: Arc<Run>, call: String, watch: Arc<Watch>) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(DELAY).await;
        let Some(masker) = secrets::masker_for_a_glimpse(&run, &call).await else { return };
        while let Some(room) = run.events.reserve().await {
            match watch.news() {
                Some(tail) => {
                    let masked = block_in_place(|| masker.all(readable(&last_states(&decode(&tail).0))).text);
                    room.send(Box::new(Event::Activity(last_lines(&masked, SHOWN_LINES))));
                }
                None => drop(room),
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }))
}

/// Of each line, what a terminal would be showing. The model's output loses less, as it is not a glimpse.
fn last_states(text: &str) -> String {
    let last_state = |line: &str| line.rsplit('\r').find(|state| !readable(state).trim().is_empty()).map(String::from);
    text.split('\n').map(|line| last_state(line).unwrap_or_default() + "\n").collect()
}

/// Those that are not blank, made safe for a terminal.
pub fn last_lines(text: &str, count: usize) -> Vec<String> {
    let shown = |line: &str| reveal(&shorten(line.trim_end(), LINE_CHARS)).replace('\t', "  ");
    let mut lines: Vec<_> = text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).map(shown).collect();
    lines.reverse();
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_lines_are_as_a_terminal_would_leave_them_and_can_do_nothing_to_one() {
        let printed = "gone\nkept\r\n\n\x1b[31mred\x1b]0;title\x07\ta\u{202e}b\n\r10%\r20%\r\x1b[K";
        assert_eq!(last_lines(&readable(&last_states(printed)), 3), ["kept", "red  ab", "20%"]);
    }
}

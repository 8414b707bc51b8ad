//! Goes through a review file by file.

use ash_proto::v1::Pick;
use ash_shared::{
    screen::{self, clip},
    terminal_text::reveal_line,
};

use super::show::{ONLY_YES, page, paint};
use crate::{error::Error, render::wants_style, terminal::Terminal};

/// Of a longer diff, only the start is printed.
const MAX_LINES: usize = 200;
const KEYS: &str = "y takes a file, n leaves it, d shows its diff in the pager, q leaves the rest.\n";

/// Returns the items of those that the user takes. `None` if the terminal has gone.
pub fn ask(terminal: &mut Terminal, picks: &[Pick]) -> Result<Option<Vec<u32>>, Error> {
    let mut items = Vec::new();
    let mut text = format!("\n{KEYS}");
    for (at, pick) in picks.iter().enumerate() {
        text += &format!("\n{}", paint(&shown(pick), wants_style()));
        let choices = if pick.sensitive { "[yes/N]" } else { "[y/N]" };
        let place = format!("({}/{})", at + 1, picks.len());
        let title = clip(&reveal_line(&pick.title), screen::COLUMNS - place.len() - choices.len() - 8);
        loop {
            let Some(reply) = terminal.ask(&format!("{text}{place} {title}? {choices} "))? else { return Ok(None) };
            text = match reply.to_lowercase().as_str() {
                "y" if pick.sensitive => ONLY_YES.into(),
                "y" | "yes" => {
                    items.extend(&pick.items);
                    break;
                }
                "" | "n" | "no" => break,
                "q" => return Ok(Some(items)),
                "d" => page(&pick.text),
                _ => KEYS.into(),
            };
        }
        text.clear();
    }
    Ok(Some(items))
}

/// What is sensitive is never cut.
fn shown(pick: &Pick) -> String {
    let count = pick.text.lines().count();
    if pick.sensitive || count <= MAX_LINES {
        return pick.text.clone();
    }
    let start: String = pick.text.split_inclusive('\n').take(MAX_LINES).collect();
    format!("{start}{} more lines are not shown. d shows them.\n", count - MAX_LINES)
}

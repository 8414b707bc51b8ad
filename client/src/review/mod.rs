//! Shows a change set's review on the terminal, and reads the user's word.

pub mod difftool;
mod pick;
mod show;

use ash_proto::v1::Review;
pub use show::paint;
use show::{ONLY_YES, page};

use crate::{error::Error, render::wants_style, terminal::Terminal};

const KEYS: &str = "d shows every diff, p goes through the files one by one, and e opens them in git's\n\
                    difftool. Words go to the model, if it is still there.\n";

pub enum Verdict {
    Yes,
    /// To these items. With none, nothing is decided.
    Picked(Vec<u32>),
    No,
    Words(String),
    /// The user is to be asked again, after a look in their diff tool.
    Compare,
}

/// `question` is such as `Apply?`. A reply that is a slip rather than words is asked for again. `is_new` is whether the
/// review is yet to be shown.
pub fn ask(terminal: &mut Terminal, review: &Review, question: &str, is_new: bool) -> Result<Option<Verdict>, Error> {
    let choices = if review.sensitive { "[yes/N/d/p/e]" } else { "[y/N/d/p/e]" };
    let mut text = if is_new { format!("\n{}", paint(&review.brief, wants_style())) } else { "\n".into() };
    loop {
        let prompt = format!("{text}{question} d = diffs, p = pick, e = difftool {choices} ");
        let Some(reply) = terminal.ask(&prompt)? else { return Ok(None) };
        text = match reply.to_lowercase().as_str() {
            "yes" => return Ok(Some(Verdict::Yes)),
            "y" if !review.sensitive => return Ok(Some(Verdict::Yes)),
            "" | "n" | "no" | "q" => return Ok(Some(Verdict::No)),
            "d" => page(&review.whole),
            "p" => return Ok(pick::ask(terminal, &review.picks)?.map(Verdict::Picked)),
            "e" => return Ok(Some(Verdict::Compare)),
            "y" => ONLY_YES.into(),
            slip if slip.chars().count() == 1 && slip.is_ascii() => KEYS.into(),
            _ => return Ok(Some(Verdict::Words(reply))),
        };
    }
}

//! Shows a change set's review on the terminal, and reads the user's word.

use std::{
    env,
    fs::File,
    io::Write,
    process::{Command, Stdio},
};

use ash_proto::v1::Review;
use ash_shared::terminal_text::reveal;

use crate::{error::Error, render::wants_style, terminal::Terminal};

pub enum Verdict {
    Yes,
    No,
    Words(String),
}

/// `question` is such as `Apply?`. A reply that is a slip rather than words is asked for again.
pub fn ask(terminal: &mut Terminal, review: &Review, question: &str) -> Result<Option<Verdict>, Error> {
    let choices = if review.sensitive { "[yes/N/d]" } else { "[y/N/d]" };
    let mut text = format!("\n{}", paint(&review.brief, wants_style()));
    loop {
        let Some(reply) = terminal.ask(&format!("{text}{question} {choices} "))? else { return Ok(None) };
        text = match reply.to_lowercase().as_str() {
            "yes" => return Ok(Some(Verdict::Yes)),
            "y" if !review.sensitive => return Ok(Some(Verdict::Yes)),
            "" | "n" | "no" | "q" => return Ok(Some(Verdict::No)),
            "d" => page(&review.whole),
            "y" => "It is sensitive, so only the whole word will do.\n".into(),
            slip if slip.chars().count() == 1 && slip.is_ascii() => {
                "d shows every diff. Words go to the model, if it is still there.\n".into()
            }
            _ => return Ok(Some(Verdict::Words(reply))),
        };
    }
}

/// With added and removed lines in colour.
pub fn paint(text: &str, styled: bool) -> String {
    let line = |line: &str| {
        let colour = match line.strip_prefix("│ ").map(|quoted| quoted.as_bytes().first()) {
            Some(Some(b'+')) => "32",
            Some(Some(b'-')) => "31",
            None if !line.starts_with(' ') => "1",
            _ => "",
        };
        if styled && !colour.is_empty() {
            format!("\x1b[{colour}m{}\x1b[0m\n", reveal(line))
        } else {
            reveal(line) + "\n"
        }
    };
    text.split_terminator('\n').map(line).collect()
}

/// Returns what is still to be shown: all of it, if there is no pager.
fn page(text: &str) -> String {
    let own = env::var_os("PAGER").filter(|pager| !pager.is_empty());
    let run = || {
        let mut pager = Command::new("sh");
        pager.arg("-c").arg(own.as_deref().unwrap_or("less -FRX".as_ref())).stdin(Stdio::piped()).stderr(Stdio::null());
        let mut pager = pager.stdout(File::options().write(true).open("/dev/tty")?).spawn()?;
        // The user may leave the pager before it has read everything.
        let _ =
            pager.stdin.take().map(|mut input| input.write_all(paint(text, wants_style() && own.is_none()).as_bytes()));
        pager.wait()
    };
    if run().is_ok_and(|status| status.success()) { String::new() } else { paint(text, wants_style()) }
}

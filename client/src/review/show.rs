//! A review's text on the terminal, and in the pager.

use std::{
    env,
    fs::File,
    io::Write,
    process::{Command, Stdio},
};

use ash_shared::terminal_text::reveal;

use crate::render::wants_style;

pub const ONLY_YES: &str = "It is sensitive, so only the whole word will do.\n";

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
pub fn page(text: &str) -> String {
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

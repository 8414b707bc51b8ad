//! Putting text on the user's clipboard.

use std::{
    io::{self, Write},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{error::Error, hook::variable, terminal};

/// In the order in which they are tried, each with the variable without which it cannot work.
const PROGRAMS: [(&str, &str, &[&str]); 5] = [
    ("WAYLAND_DISPLAY", "wl-copy", &[]),
    ("DISPLAY", "xclip", &["-selection", "clipboard"]),
    ("DISPLAY", "xsel", &["--clipboard", "--input"]),
    ("HOME", "pbcopy", &[]),
    ("TMUX", "tmux", &["load-buffer", "-w", "-"]),
];

/// Returns the program that took it. With none, the terminal was asked to, and it does not say whether it did.
pub fn copy(text: &str) -> Result<Option<&'static str>, Error> {
    let mut usable = PROGRAMS.iter().filter(|(needed, ..)| variable(needed).is_some());
    if let Some((_, program, _)) =
        usable.find(|(_, program, arguments)| feed(program, arguments, text).unwrap_or(false))
    {
        return Ok(Some(program));
    }
    let request = format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text));
    terminal::device().and_then(|mut terminal| terminal.write_all(request.as_bytes())).map_err(Error::Terminal)?;
    Ok(None)
}

fn feed(program: &str, arguments: &[&str], text: &str) -> io::Result<bool> {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let written = child.stdin.take().is_some_and(|mut input| input.write_all(text.as_bytes()).is_ok());
    Ok(child.wait()?.success() && written)
}

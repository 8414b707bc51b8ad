//! Asks the user whether a tool call may run. The call is shown whole, with anything hidden in it made visible.

use ash_proto::v1::{Approval, Permission};
use ash_shared::terminal_text::{reveal, reveal_line};

use crate::{error::Error, render::wants_style, terminal::Terminal};

pub fn ask(approval: &Approval) -> Result<Permission, Error> {
    let Some(mut terminal) = Terminal::open() else { return Ok(Permission::Unattended) };
    Ok(match terminal.ask(&prompt(approval, wants_style()))?.map(|line| line.to_lowercase()).as_deref() {
        Some("y" | "yes") => Permission::Once,
        Some("a" | "always") => Permission::Always,
        _ => Permission::No,
    })
}

/// The call comes last, so that a long diff cannot push it off the screen.
fn prompt(approval: &Approval, styled: bool) -> String {
    let paint = |code: &str, text: &str| {
        if styled && !code.is_empty() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    };
    let mut prompt = String::new();
    for line in approval.detail.lines() {
        let colour = match line.as_bytes().first() {
            Some(b'+') => "32",
            Some(b'-') => "31",
            _ => "",
        };
        prompt += &format!("│ {}\n", paint(colour, &reveal(line)));
    }
    format!(
        "{prompt}ash: the model asks for: {}\nThis would {} ({}). Allow it? a = always, in this conversation and project [y/N/a] ",
        paint("1", &reveal_line(&approval.call)),
        reveal_line(&approval.meaning),
        reveal_line(&approval.effects.join(", ")),
    )
}

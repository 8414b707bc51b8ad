//! The rules for one argument. A bad one is refused, never repaired.

use super::Refusal;

const MAX_CHARS: usize = 4096;
const SHELL_SYNTAX: [&str; 10] = [";", "|", "&&", "`", "$(", "<", ">", "\0", "\r", "\n"];

pub fn check(argument: &str) -> Result<(), Refusal> {
    if argument.chars().nth(MAX_CHARS).is_some() {
        return Err(Refusal::TooLong(MAX_CHARS));
    }
    if let Some(syntax) = SHELL_SYNTAX.into_iter().find(|syntax| argument.contains(syntax)) {
        return Err(Refusal::ShellSyntax(syntax));
    }
    match argument.rsplit(['/', '=']).find(|segment| !matches!(*segment, "" | ".")) {
        Some(name) if name.starts_with('.') && name != ".." => Err(Refusal::Dotfile(name.into())),
        _ => Ok(()),
    }
}

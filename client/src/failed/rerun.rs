//! A failed command in the form in which the daemon can run it again: as a line of bash, from the current folder.

use std::{env, path::Path};

use super::Failed;
use crate::{commands::init::Shell, hook, output};

/// What a hook puts at the end of a command that it has cut.
const CUT: &str = "[the rest is left out]";
/// Without these, a line means the same in every shell.
const SHELL_SYNTAX: &str = "$(){}[]*?<>|&;\\`~=#\n";

impl Failed {
    /// `None` if it is not to be run. The user is told why, unless that is plain.
    pub fn to_run_again(&self) -> Option<String> {
        if self.command.ends_with(CUT) || self.may_be_secret() {
            return None;
        }
        let shell = hook::running_shell().and_then(|program| Shell::of(&program));
        let line = for_bash(self.command.trim(), shell);
        let here = env::current_dir().ok()?;
        let folder = Path::new(&self.folder).canonicalize().unwrap_or_default();
        // Any other is likely to be in another project.
        let way = match (folder.strip_prefix(&here), here.strip_prefix(&folder)) {
            (Ok(inner), _) => inner.to_str().map(String::from),
            (_, Ok(inner)) => Some("../".repeat(inner.iter().count())).filter(|_| folder.parent().is_some()),
            _ => None,
        };
        match way.as_deref() {
            Some("") => Some(line),
            Some(way) => Some(format!("cd ./{} || exit; {line}", quoted(way))),
            None => {
                output::notice("it failed in another folder, so it is not run again");
                None
            }
        }
    }
}

fn for_bash(command: &str, shell: Option<Shell>) -> String {
    match shell.filter(|_| command.contains(|c| SHELL_SYNTAX.contains(c))) {
        Some(Shell::Zsh) => format!("zsh -fc {}", quoted(command)),
        Some(Shell::Fish) => format!("fish -Nc {}", quoted(command)),
        Some(Shell::Bash) | None => command.into(),
    }
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_with_syntax_needs_its_own_shell() {
        for (command, shell, expected) in [
            ("make -j4 'a b'", Shell::Fish, "make -j4 'a b'"),
            ("make (nproc); or echo 'x'", Shell::Fish, r"fish -Nc 'make (nproc); or echo '\''x'\'''"),
            ("cc **/*.c", Shell::Zsh, "zsh -fc 'cc **/*.c'"),
            ("cc *.c", Shell::Bash, "cc *.c"),
        ] {
            assert_eq!(for_bash(command, Some(shell)), expected);
        }
    }
}

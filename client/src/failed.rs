//! The last command that failed in the calling shell. Nothing is run again to find out about it.

use std::{env, process::Command};

use ash_proto::v1::File;
use ash_shared::terminal_text::{reveal_line, shorten};

use crate::{hook::variable, output};

const SCROLLBACK_LINES: &str = "-500";
const NOT_FOUND: &str = "127";
/// Beginnings of the words with which people ask what became of a command.
const ABOUT_FAILURE: [&str; 10] =
    ["why", "fail", "error", "wrong", "fix", "broke", "crash", "happened", "mean", "work"];
/// These can only be about a command that failed, however long ago.
const LOOKING_BACK: [&str; 6] = ["that fail", "it fail", "went wrong", "that error", "last error", "command fail"];

pub struct Failed {
    /// What stands before the command on the screen, after the prompt.
    pub sign: &'static str,
    pub command: String,
    pub status: String,
    pub folder: String,
    /// Whether nothing has run since.
    pub is_previous: bool,
}

impl Failed {
    pub fn in_this_shell() -> Option<Self> {
        let command = variable("ASH_LAST_COMMAND")?;
        let [status, folder] =
            ["ASH_LAST_STATUS", "ASH_LAST_CWD"].map(|name| variable(name).unwrap_or("unknown".into()));
        // A shell that loaded an older hook does not say.
        let is_previous = env::var_os("ASH_LAST_IS_PREVIOUS").is_none_or(|said| !said.is_empty());
        Some(Self { sign: "", command, status, folder, is_previous })
    }

    /// Tells the user that it is being sent, and returns the text for the model.
    pub fn report(&self, with_output: bool) -> String {
        let Self { sign, command, status, folder, .. } = self;
        output::notice(&format!("about: {} (exit {status})", shorten(&reveal_line(command), 100)));
        let pane = variable("TMUX_PANE").filter(|_| with_output);
        let printed = pane.and_then(|pane| output_of(&format!("{sign}{command}"), &capture(&pane)?));
        let printed = printed.map_or("Its output was not captured.".into(), |text| format!("Output:\n{text}"));
        format!("Command: {command}\nExit status: {status}\nFolder: {folder}\n{printed}")
    }

    /// What goes with a question that may be about this failure. As a file, it is masked and untrusted.
    pub fn beside(&self, question: &str) -> Option<File> {
        let lowered = question.to_lowercase();
        let looks_back = LOOKING_BACK.iter().any(|phrase| lowered.contains(phrase)) || lowered.starts_with("fix ");
        // A question that went to the shell by mistake is asked again in the same words.
        if !(self.is_previous || looks_back) || question.trim() == self.command.trim() {
            return None;
        }
        let mut words = lowered.split(|c: char| !c.is_alphabetic());
        let asks_about_it = words.any(|word| ABOUT_FAILURE.iter().any(|start| word.starts_with(start)));
        if self.may_be_secret() {
            if asks_about_it {
                output::notice("the last failed line may be a secret, so it is not sent. To send it: ash fix");
            }
            return None;
        }
        Some(File { name: "the last command that failed".into(), content: self.report(asks_about_it).into() })
    }

    /// One word that named no program may be a password. A leading space is how people keep a line off the record.
    pub fn may_be_secret(&self) -> bool {
        let word = self.command.trim();
        let is_a_name = word.chars().all(|c| c.is_alphanumeric() || "._-/~".contains(c));
        self.command.starts_with(' ')
            || (!word.contains(char::is_whitespace) && (self.status == NOT_FOUND || !is_a_name))
    }
}

fn capture(pane: &str) -> Option<String> {
    let screen =
        Command::new("tmux").args(["capture-pane", "-p", "-J", "-S", SCROLLBACK_LINES, "-t", pane]).output().ok()?;
    screen.status.success().then(|| String::from_utf8_lossy(&screen.stdout).into())
}

/// What follows the command on the screen, up to the next prompt. The model is sent nothing else on it.
fn output_of(command: &str, screen: &str) -> Option<String> {
    let typed = command.lines().next()?.trim();
    let lines: Vec<_> = screen.trim_end().lines().collect();
    // The last line is the call of ash itself.
    let (_, lines) = lines.split_last()?;
    // An error message may repeat the command, but does not follow a prompt's sign.
    let prompt_before = |line: &'_ str| {
        let prompt = line.find(&format!(" {typed}")).map(|at| line[..at].trim_end())?;
        (!prompt.ends_with(|c: char| c.is_alphanumeric() || ":,'\"".contains(c))).then(|| prompt.to_owned())
    };
    let (start, prompt) = lines
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, line)| Some((at, prompt_before(line).filter(|prompt| !prompt.is_empty())?)))?;
    // A prompt may show the folder or the last status, so only its start is compared.
    let opening: String = prompt.chars().take_while(|c| !c.is_whitespace() && *c != ':').collect();
    let is_prompt =
        |line: &str| line.strip_prefix(&opening).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':']));
    Some(
        lines[start + 1..]
            .iter()
            .take_while(|line| !is_prompt(line))
            .map(|line| line.trim_end())
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_failed_commands_output_is_taken() {
        let screen = "me@pc:~$ cat diary\nprivate\nme@pc:~$ gti\nzsh: command not found: gti\nme@pc:~/x$ cat \
                      diary\nprivate\nme@pc:~/x$ ash fix\n\n";
        assert_eq!(output_of("gti", screen).as_deref(), Some("zsh: command not found: gti"));
        assert_eq!(output_of("make", screen), None);
    }
}

//! The last command that failed in the calling shell.

mod mention;
mod rerun;
pub mod screen;

use ash_proto::v1::File;
use ash_shared::terminal_text::{reveal_line, shorten};

use self::screen::{capture, output_of};
use crate::{hook::variable, output, route};

const NOT_FOUND: &str = "127";
const ASKING: [&str; 10] = ["grep", "egrep", "rg", "ag", "pgrep", "diff", "cmp", "test", "[", "which"];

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
        let is_previous = variable("ASH_LAST_IS_PREVIOUS").is_some();
        Some(Self { sign: "", command, status, folder, is_previous })
    }

    /// Tells the user that it is being sent, and returns the text for the model.
    pub fn report(&self, with_output: bool) -> String {
        let Self { sign, command, status, folder, is_previous } = self;
        let screen = variable("TMUX_PANE").filter(|_| with_output).and_then(|pane| capture(&pane));
        let printed = screen.and_then(|screen| output_of(&format!("{sign}{command}"), &screen, *is_previous));
        let also = if printed.as_ref().is_some_and(|text| !text.is_empty()) { ", with its output" } else { "" };
        output::notice(&format!("about: {} (exit {status}){also}", shorten(&reveal_line(command), 100)));
        let printed = printed.map_or("Its output was not captured.".into(), |text| format!("Output:\n{text}"));
        format!("Command: {command}\nExit status: {status}\nFolder: {folder}\n{printed}")
    }

    /// To go with a question. As a file, it is masked and untrusted.
    pub fn attachment(&self) -> Option<File> {
        if self.may_be_secret() {
            output::notice("the last failed line may be a secret, so it is not sent. To send it: ash fix");
            return None;
        }
        Some(File { name: "the last command that failed".into(), content: self.report(self.is_previous).into() })
    }

    /// Whether its status only says no, as when `grep` finds nothing.
    pub fn is_an_answer(&self) -> bool {
        let words: Vec<_> = self.command.rsplit('|').next().unwrap_or_default().split_whitespace().collect();
        let program = if let ["git", verb, ..] | [verb, ..] = words[..] { verb } else { "" };
        self.status == "1" && ASKING.contains(&program)
    }

    /// A word or a phrase that named no program may be a password. A leading space is how people keep a line off the record.
    pub fn may_be_secret(&self) -> bool {
        let word = self.command.trim();
        let is_a_name = word.chars().all(|c| c.is_alphanumeric() || "._-/~".contains(c));
        self.command.starts_with(' ')
            || (self.status == NOT_FOUND && route::is_credential(word))
            || (!word.contains(char::is_whitespace) && (self.status == NOT_FOUND || !is_a_name))
    }
}

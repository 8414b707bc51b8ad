//! The last command that failed in the calling shell. Nothing is run again to find out about it.

use std::{env, process::Command};

use ash_proto::v1::File;
use ash_shared::terminal_text::{reveal_line, shorten};

use crate::{hook::variable, output};

const SCROLLBACK_LINES: &str = "-500";
const NOT_FOUND: &str = "127";
/// Right after a failure, a question with one of these is about it. A short one is, even later.
const LOOKING_BACK: [&str; 8] = [
    " that fail",
    " this fail",
    " did it fail",
    " went wrong ",
    " that error ",
    " this error ",
    " last error ",
    " command fail",
];
/// Right after a failure, a short question with one of these is about it too. A space marks the edge of a word.
const ABOUT_FAILURE: [&str; 32] = [
    " fail",
    " error",
    " wrong ",
    " broke",
    " crash",
    " happened ",
    " problem ",
    " t work",
    " not work",
    " it work ",
    " that work ",
    " fix this ",
    " that mean ",
    " it mean ",
    " this mean ",
    " fehl",
    " geht das nicht ",
    " erreur",
    " échou",
    " marche pas ",
    " no funciona ",
    " erro ",
    " falh",
    " falló ",
    " ошибк",
    " не работает ",
    "失败",
    "错",
    "不行",
    "失敗",
    "エラー",
    "오류",
];
/// So is a short one that ends like this.
const POINTING_BACK: [&str; 6] = [" it ", " that ", " why ", " why not ", " what now ", " how come "];
const SHORT_WORDS: usize = 6;
const SHORT_CHARS: usize = 40;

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
        let Self { sign, command, status, folder, is_previous } = self;
        let screen = variable("TMUX_PANE").filter(|_| with_output).and_then(|pane| capture(&pane));
        let printed = screen.and_then(|screen| output_of(&format!("{sign}{command}"), &screen, *is_previous));
        let also = if printed.as_ref().is_some_and(|text| !text.is_empty()) { ", with its output" } else { "" };
        output::notice(&format!("about: {} (exit {status}){also}", shorten(&reveal_line(command), 100)));
        let printed = printed.map_or("Its output was not captured.".into(), |text| format!("Output:\n{text}"));
        format!("Command: {command}\nExit status: {status}\nFolder: {folder}\n{printed}")
    }

    /// A command line may hold what the user would never send, so it goes only with words that speak of it.
    pub fn is_meant_by(&self, question: &str) -> bool {
        let lowered = question.to_lowercase();
        let words = Vec::from_iter(lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
        let text = format!(" {} ", words.join(" "));
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let is_short = question.split_whitespace().count() <= SHORT_WORDS && question.chars().count() <= SHORT_CHARS;
        let hints_at_it = has(&ABOUT_FAILURE) || POINTING_BACK.iter().any(|ending| text.ends_with(ending));
        let speaks_of_it = match (self.is_previous, is_short) {
            (true, true) => has(&LOOKING_BACK) || hints_at_it,
            (false, false) => false,
            _ => has(&LOOKING_BACK),
        };
        // A question that went to the shell by mistake is asked again in the same words.
        speaks_of_it && question.trim() != self.command.trim()
    }

    /// To go with a question. As a file, it is masked and untrusted.
    pub fn attachment(&self) -> Option<File> {
        if self.may_be_secret() {
            output::notice("the last failed line may be a secret, so it is not sent. To send it: ash fix");
            return None;
        }
        Some(File { name: "the last command that failed".into(), content: self.report(self.is_previous).into() })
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
fn output_of(command: &str, screen: &str, is_previous: bool) -> Option<String> {
    let typed = format!(" {}", command.lines().next()?.trim());
    let lines: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
    // The last line is the call of ash itself.
    let (own, lines) = lines.split_last()?;
    let mut runs = lines.iter().enumerate().rev().filter_map(|(at, line)| Some((at, prompt_before(&typed, line)?)));
    let (start, prompt) = runs.next()?;
    // It may have run again since, and then with success.
    if !is_previous && runs.next().is_some() {
        return None;
    }
    // A prompt may show the folder or the last status, so only its start is compared. Once other commands have run, that
    // may have changed too, and any line with the prompt's sign ends the output.
    let sign = format!("{} ", prompt.chars().last()?);
    let is_prompt = |line: &str| {
        let is_like = |other: &str| !opening(other).is_empty() && opening(line) == opening(other);
        is_like(prompt) || is_like(own) || (!is_previous && line.contains(&sign))
    };
    let after = &lines[start + 1..];
    let end = after.iter().position(|line| is_prompt(line)).or(is_previous.then_some(after.len()))?;
    Some(after[..end].join("\n"))
}

/// An error message may repeat the command, but does not follow a prompt's sign. A second prompt may stand far to the right.
fn prompt_before<'a>(typed: &str, line: &'a str) -> Option<&'a str> {
    let (prompt, rest) = line.split_once(typed)?;
    let prompt = prompt.trim_end();
    let has_sign = prompt.ends_with(|c: char| !c.is_alphanumeric() && !":,'\"".contains(c));
    (has_sign && (rest.is_empty() || rest.starts_with("   "))).then_some(prompt)
}

fn opening(line: &str) -> &str {
    line.split([' ', ':']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_failed_commands_output_is_taken() {
        let screen = "me@pc:~$ cat diary\nprivate\nme@pc:~$ gti\nzsh: command not found: gti\nme@pc:~/x$ cat \
                      diary\nprivate\nme@pc:~/x$ ash fix\n\n";
        assert_eq!(output_of("gti", screen, false).as_deref(), Some("zsh: command not found: gti"));
        assert_eq!(output_of("make", screen, false), None);
        for (later, taken) in [
            ("~ $ cat notes.private\nprivate", Some("no such file")),
            ("~/sub $ cat diary\nprivate", Some("no such file")),
            ("~ $ cd sub\n~/sub $ cat notes\nprivate", None),
            ("a prompt of another kind> cat diary\nprivate", None),
        ] {
            let screen = format!("~ $ cat notes\nno such file\n{later}\n~/elsewhere $ ash fix");
            assert_eq!(output_of("cat notes", &screen, false).as_deref(), taken, "{later}");
        }
        let screen = "1 % make      12:00\n 50% done\nstopped\n2 % why?";
        assert_eq!(output_of("make", screen, true).as_deref(), Some(" 50% done\nstopped"));
    }

    #[test]
    fn a_failure_goes_only_with_words_about_it() {
        let failed =
            |is_previous| Failed { sign: "", command: "x".into(), status: "1".into(), folder: "/".into(), is_previous };
        for question in [
            "Why?",
            "why didn't that work",
            "what does this mean?",
            "how do I install it",
            "fix it",
            "can you tell me why that failed just now?",
            "为什么失败了",
        ] {
            assert!(failed(true).is_meant_by(question) && !failed(false).is_meant_by(question), "{question}");
        }
        for question in ["why did that fail?", "so what went wrong"] {
            assert!(failed(false).is_meant_by(question), "{question}");
        }
        for question in [
            "why is the sky blue?",
            "what is a monad and how do I use it",
            "how does error handling work in rust",
            "list my interfaces at work",
            "fix the typo in README",
            "show the workflow",
        ] {
            assert!(!failed(true).is_meant_by(question), "{question}");
        }
    }
}

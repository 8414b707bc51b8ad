//! A command that the model proposes. It runs only on the user's word, as the user, with no sandbox.

use std::os::unix::process::CommandExt;

use ash_proto::v1::Start;
use ash_shared::{screen::command_block, terminal_text::reveal};

use crate::{error::Error, line_editor, offer::in_shell, render::stream::Stream, run::run, terminal::Terminal};

const CHOICES: &str = "run (r), edit (e), explain (x) or cancel (Enter)? ";

/// The last closed block of shell code in an answer.
pub fn fenced_command(answer: &str) -> Option<String> {
    const SHELLS: [&str; 7] = ["", "sh", "bash", "zsh", "fish", "shell", "console"];
    let (mut open, mut last) = (None::<(&str, Vec<&str>)>, None);
    for line in answer.lines() {
        match (line.trim().strip_prefix("```"), &mut open) {
            (Some(language), None) => open = Some((language.trim(), Vec::new())),
            (Some(""), Some((language, lines))) => {
                if SHELLS.contains(&language.to_lowercase().as_str()) {
                    last = Some(lines.join("\n"));
                }
                open = None;
            }
            (_, Some((_, lines))) => lines.push(line),
            (None, None) => {}
        }
    }
    last.as_deref().and_then(bare)
}

/// As [`fenced_command`], or else an answer of one line that is not a sentence.
pub fn only_command(answer: &str) -> Option<String> {
    let line = answer.trim();
    let is_prose = line.contains('\n')
        || line.starts_with("```")
        || (line.starts_with(char::is_uppercase) && line.ends_with(['.', '!', '?']));
    let unquoted = line.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(line);
    fenced_command(answer).or_else(|| bare(unquoted).filter(|_| !is_prose))
}

fn bare(command: &str) -> Option<String> {
    let command = command.trim();
    Some(command.strip_prefix("$ ").unwrap_or(command).to_owned()).filter(|command| !command.is_empty())
}

/// Returns only if the user cancels. `request` is the one that produced the command, for asking about it.
pub async fn offer(command: &str, request: &Start) -> Result<(), Error> {
    let Some(mut terminal) = Terminal::open() else { return Ok(()) };
    let question = terminal.framed(&format!("{}\n", command_block(command)), CHOICES);
    loop {
        match terminal.ask(&format!("\n{question}"))?.unwrap_or_default().to_lowercase().as_str() {
            "r" | "run" => return Err(execute(command)),
            "e" | "edit" => {
                let edited = line_editor::read("run: ", &reveal(command))?;
                return edited.filter(|line| !line.trim().is_empty()).map_or(Ok(()), |line| Err(execute(&line)));
            }
            "x" | "explain" => {
                let words = "Explain this command briefly, part by part, and say what it would change.".into();
                // As input and not as words, since the user did not type it.
                let (stdin, attachments, task) = (command.into(), Vec::new(), String::new());
                let plain = Start { no_tools: true, prompt: None, check: String::new(), ..request.clone() };
                run(Start { words, stdin, attachments, task, ..plain }, &mut Stream::default()).await?;
            }
            "" | "c" | "cancel" | "n" | "no" | "q" => return Ok(()),
            _ => {}
        }
    }
}

/// Becomes the user's shell running the command, so its status is ash's.
fn execute(command: &str) -> Error {
    let mut process = in_shell(command);
    let error = process.exec();
    Error::file("run", process.get_program())(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_taken_from_a_block_or_a_bare_line_and_never_from_prose() {
        for answer in [
            "ls -l",
            "`ls -l`\n",
            "```sh\n$ ls -l\n```",
            "Not this:\n```\nls\n```\nbut\n```Bash\nls -l\n```\n```json\n{}\n```",
        ] {
            assert_eq!(only_command(answer).as_deref(), Some("ls -l"), "{answer}");
        }
        for answer in ["I cannot do that.", "First do this\nthen that", "```sh\nrm -rf /tm", "```\n```"] {
            assert_eq!(only_command(answer), None, "{answer}");
        }
    }
}

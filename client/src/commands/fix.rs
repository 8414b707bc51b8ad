//! `ash fix`. The shell hook passes what failed; nothing is run again to find out.

use std::{env, process::Command};

use ash_proto::v1::Start;
use ash_shared::terminal_text::{reveal_line, shorten};

use super::ask;
use crate::{error::Error, flags::RunFlags, input, output, proposal, render::recorder::Recorder, run::run};

const TASK: &str = "A command of the user's failed. Say why in a sentence or two, then give the corrected command in \
                    one fenced code block. Do not run the failed command again.";
const SCROLLBACK_LINES: &str = "-500";

pub async fn execute(flags: &RunFlags, no_stdin: bool, words: &[String]) -> Result<(), Error> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let piped = if no_stdin { Vec::new() } else { input::read_stdin()? };
    // All of it goes as input, so that it is masked and untrusted.
    let stdin = match variable("ASH_LAST_COMMAND") {
        _ if !piped.is_empty() => piped,
        Some(command) => {
            let [status, folder] =
                ["ASH_LAST_STATUS", "ASH_LAST_CWD"].map(|name| variable(name).unwrap_or("unknown".into()));
            output::notice(&format!("about: {} (exit {status})", shorten(&reveal_line(&command), 100)));
            let printed = variable("TMUX_PANE").and_then(|pane| output_of(&command, &capture(&pane)?));
            let printed = printed.map_or("Its output was not captured.".into(), |text| format!("Output:\n{text}"));
            format!("Command: {command}\nExit status: {status}\nFolder: {folder}\n{printed}").into()
        }
        None => return Err(Error::NothingFailed),
    };
    let words = if words.is_empty() { "Why did this fail, and how do I fix it?".into() } else { words.join(" ") };
    let request = Start { words, stdin, task: TASK.into(), can_execute: false, ..ask::start(flags)? };
    let mut recorder = Recorder::default();
    run(request.clone(), &mut recorder).await?;
    match proposal::fenced_command(&recorder.answer) {
        Some(command) if output::is_terminal() => proposal::offer(&command, &request).await,
        _ => Ok(()),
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

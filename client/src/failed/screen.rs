//! Finds what a command printed on tmux's screen.

use std::process::Command;

const SCROLLBACK_LINES: &str = "-500";

pub fn capture(pane: &str) -> Option<String> {
    let screen =
        Command::new("tmux").args(["capture-pane", "-p", "-J", "-S", SCROLLBACK_LINES, "-t", pane]).output().ok()?;
    screen.status.success().then(|| String::from_utf8_lossy(&screen.stdout).into())
}

/// What follows the command on the screen, up to the next prompt. The model is sent nothing else on it.
pub fn output_of(command: &str, screen: &str, is_previous: bool) -> Option<String> {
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
}

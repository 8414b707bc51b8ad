//! Tells a question from a command.

use std::ffi::OsString;

use clap::{
    CommandFactory, Parser,
    error::{ContextKind, ContextValue},
};

use crate::{
    cli::{Cli, Command},
    commands::changes,
    error::Error,
    flags::Question,
    typo::is_close,
};

/// Listed here so that a question does not pay for building every command's parser. A test keeps it true.
const COMMANDS: &[&str] = &[
    "ask",
    "audit",
    "changes",
    "chat",
    "cmd",
    "completions",
    "daemon",
    "doctor",
    "fix",
    "help",
    "history",
    "inbox",
    "init",
    "install",
    "jobs",
    "manual",
    "mcp",
    "models",
    "policy",
    "prompts",
    "route",
    "runs",
    "setup",
    "snooze",
    "undo",
    "uninstall",
    "usage",
    "venv",
];

#[derive(Parser)]
#[command(name = "ash", override_usage = "ash [FLAGS] WORDS...")]
struct QuestionOnly {
    #[command(flatten)]
    question: Question,
}

pub fn parse(argv: Vec<OsString>) -> Result<Command, Error> {
    let words: Vec<_> = argv.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    match words[..] {
        // These were questions before they were commands.
        ["undo" | "changes", second, ..]
            if !second.starts_with('-') && !changes::is_id(second) && name_length(&words) == 1 =>
        {
            parse_question(&argv)
        }
        [first, ..] if COMMANDS.contains(&first) => match parse_whole(&argv) {
            Err(_) if reads_as_question(&words) => parse_question(&argv),
            Err(Error::Arguments(mut error)) if words.len() > 2 && error.use_stderr() => {
                let tip = "if this is a question, put 'ask' before it, or quote it";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
                Err(error.into())
            }
            parsed => parsed,
        },
        ["--json", first, ..] if COMMANDS.contains(&first) => {
            // Right after the command's name: further on, it could be taken for one of its words.
            let (name, rest) = argv[2..].split_at(name_length(&words[1..]));
            let is_question = || matches!(parse([&argv[..1], &argv[2..]].concat()), Ok(Command::Ask(_)));
            match parse_whole(&[&argv[..1], name, &argv[1..2], rest].concat()) {
                Err(_) if is_question() => parse_question(&argv),
                parsed => parsed,
            }
        }
        [word] if let Some(command) = COMMANDS.iter().find(|command| is_close(word, command)) => {
            Err(Error::Misspelt { word: word.into(), command })
        }
        // Flags end at the first word, so there is nothing to parse.
        [first, ..] if !first.starts_with('-') && argv.iter().all(|word| word.to_str().is_some()) => {
            Ok(Command::Ask(Question { words: words.into_iter().map(String::from).collect(), ..Question::default() }))
        }
        // The whole parser words the error, and knows --help and --version.
        _ => parse_question(&argv).or_else(|_| parse_whole(&argv)),
    }
}

fn parse_whole(argv: &[OsString]) -> Result<Command, Error> {
    let cli = Cli::try_parse_from(argv)?;
    Ok(cli.command.unwrap_or(Command::Ask(cli.question)))
}

fn parse_question(argv: &[OsString]) -> Result<Command, Error> {
    Ok(Command::Ask(QuestionOnly::try_parse_from(argv)?.question))
}

/// How many of the first words name a command and its subcommand.
fn name_length(words: &[&str]) -> usize {
    let cli = Cli::command();
    let named = words.iter().scan(&cli, |command, word| {
        *command = command.find_subcommand(word)?;
        Some(())
    });
    named.count()
}

/// For a line that starts with a command's name and is not that command: `ash history of the unix shell`.
fn reads_as_question(words: &[&str]) -> bool {
    let [command, second, _, ..] = words else { return false };
    let cli = Cli::command();
    let parent = cli.find_subcommand(command).unwrap_or(&cli);
    !words.iter().any(|word| word.len() > 1 && word.starts_with('-'))
        && !parent.get_subcommands().any(|subcommand| is_close(second, subcommand.get_name()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_list_of_commands_matches_the_parser() {
        let mut cli = Cli::command();
        cli.build();
        let parsed: BTreeSet<_> = cli.get_subcommands().map(clap::Command::get_name).collect();
        assert_eq!(parsed, COMMANDS.iter().copied().collect());
    }

    #[test]
    fn a_question_with_no_flags_is_read_as_the_parser_reads_it() {
        for line in ["ash why", "ash why --json -m x", "ash why -- --help", "ash why --", "ash  two,words - -h"] {
            let argv: Vec<OsString> = line.split(' ').map(Into::into).collect();
            assert_eq!(format!("{:?}", parse(argv.clone())), format!("{:?}", parse_question(&argv)), "{line}");
        }
    }
}

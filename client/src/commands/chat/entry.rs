//! What a line typed in a chat asks for.

use std::path::Path;

use ash_shared::terminal_text::{reveal_line, shorten};

use crate::{error::Error, typo::is_close};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Help,
    Model,
    Retry,
    Undo,
    Usage,
    Attach,
    Copy,
    New,
    Exit,
}

/// Each with its name, what may follow that, and its help.
pub const VERBS: [(Verb, &str, &str, &str); 9] = [
    (Verb::Help, "/help", "", "show this list"),
    (Verb::Model, "/model", "[NAME]", "use that model from now on, or list the models"),
    (Verb::Retry, "/retry", "", "ask the last question again, in place of its answer"),
    (Verb::Undo, "/undo", "[ID]", "take back the last changes to files"),
    (Verb::Usage, "/usage", "", "show this chat's tokens and cost"),
    (Verb::Attach, "/attach", "PATH", "send a file with the next question"),
    (Verb::Copy, "/copy", "", "copy the last answer to the clipboard"),
    (Verb::New, "/new", "", "start a fresh conversation"),
    (Verb::Exit, "/exit", "", "leave, as Ctrl-D does"),
];

#[derive(Debug, PartialEq)]
pub enum Entry<'a> {
    Nothing,
    Question,
    Command(Verb, &'a str),
    Shell(&'a str),
}

pub fn parse(text: &str) -> Result<Entry<'_>, Error> {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match text {
        "" => Ok(Entry::Nothing),
        "/quit" | "exit" | "quit" => Ok(Entry::Command(Verb::Exit, "")),
        // A paste is never run.
        _ if text.contains('\n') => Ok(Entry::Question),
        "!" => Err(Error::ChatEntry("write the command after the '!', as in: !ls".into())),
        _ if let Some(command) = text.strip_prefix('!') => Ok(Entry::Shell(command)),
        _ if word.starts_with('/') => command(word, rest.trim()),
        _ => Ok(Entry::Question),
    }
}

fn command<'a>(word: &str, rest: &'a str) -> Result<Entry<'a>, Error> {
    match VERBS.iter().find(|(_, name, ..)| name.eq_ignore_ascii_case(word)) {
        Some((_, name, "", _)) if !rest.is_empty() => Err(Error::ChatEntry(format!("{name} takes nothing after it"))),
        Some((verb, ..)) => Ok(Entry::Command(*verb, rest)),
        // As in: /tmp is full
        None if word[1..].contains('/') || (word != "/" && !rest.is_empty() && Path::new(word).exists()) => {
            Ok(Entry::Question)
        }
        None => {
            let close = VERBS.iter().find(|(_, name, ..)| is_close(&word[1..], &name[1..]));
            let guess = close.map(|(_, name, ..)| format!(" Did you mean {name}?")).unwrap_or_default();
            let word = shorten(&reveal_line(word), 40);
            Err(Error::ChatEntry(format!("{word} is not a command, and was not sent.{guess} /help lists them")))
        }
    }
}

pub fn help() -> String {
    let verbs = VERBS.iter().map(|(_, name, argument, help)| (format!("{name} {argument}"), *help));
    let others = [
        ("!COMMAND", "run it in your shell; it is sent only if it fails and you ask about that"),
        ("Tab", "complete a command, model or path"),
    ];
    let rows = verbs.chain(others.map(|(keys, help)| (keys.into(), help)));
    rows.map(|(usage, help)| format!("  {usage:<15}{help}\n")).collect()
}

//! What Tab offers in a chat.

use std::{
    cell::OnceCell,
    env,
    process::{Command, Stdio},
};

use ash_shared::terminal_text::reveal_line;
use rustyline::completion::{FilenameCompleter, Pair};

use super::entry::{self, Entry, VERBS, Verb};

#[derive(Default)]
pub struct Completion {
    models: OnceCell<Vec<String>>,
}

impl Completion {
    pub fn at(&self, line: &str, cursor: usize) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let among = |names: Vec<String>| {
            let fitting = names.into_iter().filter(|name| name.starts_with(word));
            (cursor - word.len(), fitting.map(|name| Pair { display: name.clone(), replacement: name }).collect())
        };
        let (start, mut found) = match entry::parse(typed) {
            _ if word == typed && word.starts_with('/') => {
                let space = |argument: &str| if argument.is_empty() { "" } else { " " };
                among(VERBS.iter().map(|(_, name, argument, _)| format!("{name}{}", space(argument))).collect())
            }
            Ok(Entry::Command(Verb::Model, _)) => among(self.models.get_or_init(models).clone()),
            Ok(Entry::Command(Verb::Attach, _) | Entry::Shell(_)) => {
                FilenameCompleter::new().complete_path(line, cursor)?
            }
            _ => (cursor, Vec::new()),
        };
        // The editor prints these as they are, and others choose the names of files and models.
        found.retain(|Pair { display, replacement }| {
            [display, replacement].iter().all(|text| reveal_line(text) == **text)
        });
        Ok((start, found))
    }
}

/// From a process of its own, as the editor holds this one's only thread.
fn models() -> Vec<String> {
    let listed = || {
        let output =
            Command::new(env::current_exe().ok()?).args(["models", "--json"]).stdin(Stdio::null()).output().ok()?;
        let models: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).ok()?;
        Some(models.iter().filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    };
    listed().unwrap_or_default()
}

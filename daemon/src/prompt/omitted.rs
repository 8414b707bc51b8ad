//! The `$NAME`s in a text that became nothing. Its author may have meant them as plain text.

use std::collections::BTreeSet;

use ash_shared::terminal_text::shorten;

use crate::config::Settings;

#[derive(Default)]
pub struct Omitted {
    unset: BTreeSet<String>,
    keys: BTreeSet<String>,
}

impl Omitted {
    /// For a variable that gave no value. One that is set to nothing is no surprise.
    pub fn note(&mut self, name: &str, is_set: bool, settings: &Settings) {
        if settings.is_key_variable(name) {
            self.keys.insert(format!("${name}"));
        } else if !is_set {
            self.unset.insert(format!("${name}"));
        }
    }

    pub fn notices(self, source: &str) -> impl Iterator<Item = String> {
        let kinds = [(self.unset, "not set"), (self.keys, "named like a key")];
        kinds.into_iter().filter(|(names, _)| !names.is_empty()).map(move |(names, why)| {
            let (verb, names) = (if names.len() == 1 { "is" } else { "are" }, Vec::from_iter(names).join(", "));
            format!(
                "in {source}, {} {verb} {why}, and became nothing. For a literal dollar sign, write \\$",
                shorten(&names, 200)
            )
        })
    }
}

//! Looks a call up in `commands.toml` and in the user's `[commands]`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{
    config::Settings,
    domain::{Effect, Effects},
};

/// How much file content a program needs. The sandbox opens, and so must walk, no more than this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reads {
    Names,
    Named,
    #[default]
    Tree,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    names: Vec<String>,
    reason: String,
    default: bool,
    os: Option<String>,
    reads: Reads,
    expressions: bool,
    netlink: bool,
    proxied: bool,
    effects: Effects,
    refuse: Option<String>,
    /// Flags before the subcommand that take the next argument.
    value_flags: Vec<String>,
    when: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    flags: Vec<String>,
    subcommands: Vec<String>,
    reads: Option<Reads>,
    effects: Effects,
    writes_in_view: bool,
}

#[derive(Default, Deserialize)]
struct Table {
    command: Vec<Entry>,
}

/// A test proves that it parses. If it did not, it would allow nothing.
static TABLE: LazyLock<Table> = LazyLock::new(|| toml::from_str(include_str!("commands.toml")).unwrap_or_default());

/// What is known about one call.
#[derive(Debug, Default)]
pub struct Profile {
    pub reason: &'static str,
    pub reads: Reads,
    pub expressions: bool,
    /// Which argument is surely a pattern or program, even if a file has that name.
    pub expression_at: Option<usize>,
    pub netlink: bool,
    pub proxied: bool,
    pub effects: Effects,
    pub refuse: Option<&'static str>,
    pub writes_in_view: bool,
    pub runs_git: bool,
}

impl Profile {
    pub(super) fn given_view(mut self, has_view: bool) -> Self {
        if self.writes_in_view && has_view {
            self.effects.insert(Effect::Write);
        }
        self
    }
}

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    let here = |entry: &&Entry| entry.default && entry.os.as_deref().is_none_or(|os| os == std::env::consts::OS);
    TABLE.command.iter().filter(here).flat_map(|entry| &entry.names).map(String::as_str)
}

fn entry_for(name: &str) -> Option<&'static Entry> {
    TABLE.command.iter().find(|entry| entry.names.iter().any(|known| known == name))
}

/// If not, a call has no effects, so it can only read.
pub fn knows(name: &str, settings: &Settings) -> bool {
    entry_for(name).is_some() || settings.file.commands.get(name).is_some_and(|own| own.effects.is_some())
}

pub fn profile(name: &str, args: &[String], settings: &Settings) -> Profile {
    let entry = entry_for(name);
    let mut profile =
        entry.map_or(Profile { reason: "not in the built-in table", ..Profile::default() }, |entry| Profile {
            reason: &entry.reason,
            reads: entry.reads,
            expressions: entry.expressions,
            expression_at: expression_at(args).filter(|_| entry.expressions),
            netlink: entry.netlink,
            proxied: entry.proxied,
            effects: entry.effects.clone(),
            refuse: entry.refuse.as_deref(),
            writes_in_view: false,
            runs_git: name == "git",
        });
    if let Some(own) = settings.file.commands.get(name) {
        profile.expressions = own.expressions.unwrap_or(profile.expressions);
        if let Some(effects) = &own.effects {
            (profile.effects, profile.refuse) = (effects.0.clone(), None);
            profile.reason = "its effects are set in config.toml";
        }
    }
    for case in entry.iter().flat_map(|entry| entry.when.iter().filter(|case| entry.is_case(case, args))) {
        profile.reads = case.reads.unwrap_or(profile.reads);
        profile.effects.extend(&case.effects);
        profile.writes_in_view |= case.writes_in_view;
    }
    profile
}

impl Entry {
    fn is_case(&self, case: &Case, args: &[String]) -> bool {
        let mut options = args.iter().take_while(|argument| *argument != "--");
        self.subcommand(args).is_some_and(|word| case.subcommands.contains(word))
            || options.any(|argument| case.flags.iter().any(|flag| has_flag(argument, flag)))
    }

    fn subcommand<'a>(&self, args: &'a [String]) -> Option<&'a String> {
        let mut args = args.iter();
        loop {
            match args.next()? {
                flag if self.value_flags.contains(flag) => _ = args.next(),
                flag if flag.starts_with('-') => {}
                word => return Some(word),
            }
        }
    }
}

/// The first operand, unless a flag may have supplied the expression or made that operand its own value.
fn expression_at(args: &[String]) -> Option<usize> {
    let supplies = |argument: &String| {
        argument.starts_with("--") && argument != "--" || ["-e", "-f"].iter().any(|flag| has_flag(argument, flag))
    };
    args.iter().position(|argument| !argument.starts_with('-')).filter(|_| !args.iter().any(supplies))
}

fn has_flag(argument: &str, flag: &str) -> bool {
    match (flag.as_bytes(), argument.strip_prefix('-')) {
        // One letter may be part of a cluster, as in -ni.
        (&[b'-', letter], Some(cluster)) => {
            cluster.bytes().take_while(u8::is_ascii_alphabetic).any(|found| found == letter)
        }
        _ => argument.split('=').next() == Some(flag),
    }
}

/// In any letter case, as macOS would find the program in any.
pub(super) fn is_denied(name: &str, settings: &Settings) -> bool {
    settings.tools.deny.iter().any(|denied| denied.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_program_has_one_entry_with_a_reason_and_no_default_has_effects() {
        let table: Table = toml::from_str(include_str!("commands.toml")).unwrap();
        let mut seen = HashSet::new();
        for entry in &table.command {
            assert!(!entry.reason.is_empty() && (!entry.default || entry.effects.is_empty()), "{:?}", entry.names);
            entry.names.iter().for_each(|name| assert!(seen.insert(name), "{name} is listed twice"));
        }
    }

    #[test]
    fn flags_are_found_in_clusters_and_with_values() {
        for (argument, flag) in
            [("-ni", "-i"), ("-i.bak", "-i"), ("--in-place=x", "--in-place"), ("-delete", "-delete")]
        {
            assert!(has_flag(argument, flag), "{argument}");
        }
        for (argument, flag) in [("--quiet", "-i"), ("s/i/j/", "-i"), ("-n5i", "-i"), ("-deleted", "-delete")] {
            assert!(!has_flag(argument, flag), "{argument}");
        }
    }
}

//! The refs of one git folder, and their logs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::log::LogEntry;
use crate::git::names::is_hash;

/// Its log is the list of stashes.
pub const STASH: &str = "refs/stash";

/// Git leaves these behind as it works. The user's later work may replace them, and nothing is lost with them.
pub(super) fn is_incidental(name: &str) -> bool {
    ["ORIG_HEAD", "AUTO_MERGE", "REBASE_HEAD"].contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refs {
    /// Each is a hash, or `ref: NAME`, or else broken.
    pub values: BTreeMap<String, String>,
    /// The oldest entry first. None is empty.
    pub logs: BTreeMap<String, Vec<LogEntry>>,
}

impl Refs {
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn log(&self, name: &str) -> &[LogEntry] {
        self.logs.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn set_value(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.values.insert(name.into(), value.into()),
            None => self.values.remove(name),
        };
    }

    pub fn set_log(&mut self, name: &str, log: Vec<LogEntry>) {
        if log.is_empty() {
            self.logs.remove(name)
        } else {
            self.logs.insert(name.into(), log)
        };
    }

    /// The one that HEAD is on.
    pub fn branch(&self) -> Option<&str> {
        self.value("HEAD")?.strip_prefix("ref: ")
    }

    /// The commit that HEAD is at. `common` has the branches.
    pub fn head<'a>(&'a self, common: &'a Self) -> Option<&'a str> {
        self.branch().map_or(self.value("HEAD"), |branch| common.value(branch)).filter(|value| is_hash(value))
    }

    /// The objects that the refs and the stashes name.
    pub fn tips(&self) -> impl Iterator<Item = &str> {
        let stashes = self.log(STASH).iter().map(|entry| &entry.new);
        let values = self.values.iter().filter(|(name, _)| !is_incidental(name)).map(|(_, value)| value);
        values.chain(stashes).map(String::as_str).filter(|value| is_hash(value))
    }

    pub fn other_values<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        differing(&self.values, &other.values)
    }

    pub fn other_logs<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        differing(&self.logs, &other.logs)
    }

    /// Does to itself what has become of `from` in `to`.
    pub fn follow(&mut self, from: &Self, to: &Self) {
        for name in from.other_values(to) {
            self.set_value(name, to.value(name));
        }
        for name in from.other_logs(to) {
            self.set_log(name, to.log(name).into());
        }
    }
}

fn differing<'a, T: PartialEq>(one: &'a BTreeMap<String, T>, other: &'a BTreeMap<String, T>) -> BTreeSet<&'a str> {
    one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)).map(String::as_str).collect()
}

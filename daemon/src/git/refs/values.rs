//! The refs of one git folder, and their logs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::log::LogEntry;
use crate::git::names::{is_hash, is_null};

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

    /// For the refs that a change began with. Where the logs of `after` show that it was made on top of what the user
    /// had done by `now`, that counts as part of the beginning.
    pub fn catch_up(&mut self, now: &Self, after: &Self) {
        let grown = self.other_logs(now).into_iter().filter(|name| now.log(name).starts_with(self.log(name)));
        let taken_in: Vec<_> =
            grown.filter(|name| after.log(name).starts_with(now.log(name))).map(String::from).collect();
        for name in &taken_in {
            let built_on = after.log(name).get(now.log(name).len()).map(|entry| entry.old.as_str());
            if built_on.or(after.value(name)) == now.value(name) {
                self.set_value(name, now.value(name));
            }
            self.set_log(name, now.log(name).into());
        }
    }

    /// Whether git, by its own log, took one of these refs for missing when it gave it its value in `after`.
    pub fn is_overlooked_in(&self, after: &Self) -> bool {
        self.other_values(after).into_iter().filter(|name| self.value(name).is_some_and(is_hash)).any(|name| {
            let added = after.log(name).strip_prefix(self.log(name)).filter(|_| !self.log(name).is_empty());
            added.and_then(<[_]>::first).is_some_and(|first| is_null(&first.old))
        })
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

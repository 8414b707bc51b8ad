//! What a change set does to the refs of one git folder, and what that comes to on the refs as they are later.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{
    log::{LogEntry, common_start},
    values::{Refs, STASH, is_incidental},
};
use crate::git::{
    inert::is_plain_ref,
    names::{is_hash, is_null, is_ref_name},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RefChanges {
    pub refs: Vec<RefChange>,
    #[serde(default)]
    pub logs: Vec<LogChange>,
}

/// One that stays as it is must still have that value, since the rest counts on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// How a log ends, from where the two differ. That of the stashes is given whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogChange {
    pub name: String,
    pub before: Vec<LogEntry>,
    pub after: Vec<LogEntry>,
}

impl RefChange {
    pub fn is_incidental(&self) -> bool {
        is_incidental(&self.name)
    }

    pub fn stays(&self) -> bool {
        self.before == self.after
    }
}

impl LogChange {
    pub fn is_of_stashes(&self) -> bool {
        self.name == STASH
    }

    /// Whether the log ends at this value, as it should at that of its ref.
    pub fn ends_at(&self, value: Option<&str>) -> bool {
        self.after.last().map(|entry| entry.new.as_str()) == value
    }

    /// Whether it leads through other commits. Git rewrites the rest of an entry as it pleases.
    fn changes_values(&self) -> bool {
        !self.before.iter().map(|entry| &entry.new).eq(self.after.iter().map(|entry| &entry.new))
    }

    pub fn dropped(&self) -> impl Iterator<Item = &LogEntry> {
        beyond(&self.before, &self.after).into_iter()
    }

    pub fn added(&self) -> impl Iterator<Item = &LogEntry> {
        beyond(&self.after, &self.before).into_iter()
    }

    /// Git may have let some entries expire since, and the user may have added others.
    fn applied_to(&self, log: &[LogEntry], is_sound: impl Fn(&str) -> bool) -> Vec<LogEntry> {
        let present: HashSet<_> = log.iter().map(LogEntry::identity).collect();
        let mut kept: Vec<_> = log.iter().map(Some).collect();
        let mut end = log.len();
        for old in self.before.iter().rev().filter(|old| present.contains(&old.identity())) {
            if let Some(at) = log[..end].iter().rposition(|entry| entry.identity() == old.identity()) {
                kept[at] = None;
                end = at;
            }
        }
        let added: HashSet<_> = self.added().filter(|entry| is_sound(&entry.new)).map(LogEntry::identity).collect();
        let mut ending = self.after.clone();
        ending.retain(|entry| present.contains(&entry.identity()) || added.contains(&entry.identity()));
        for entry in ending.iter_mut().filter(|entry| !is_sound(&entry.old)) {
            entry.old = "0".repeat(entry.old.len());
        }
        log[..end].iter().cloned().chain(ending).chain(kept[end..].iter().flatten().copied().cloned()).collect()
    }
}

/// The entries of one log that the other has not as often.
fn beyond<'a>(log: &'a [LogEntry], other: &[LogEntry]) -> Vec<&'a LogEntry> {
    let mut counts = HashMap::<_, usize>::new();
    other.iter().for_each(|entry| *counts.entry(entry.identity()).or_default() += 1);
    let mut beyond = Vec::new();
    for entry in log {
        match counts.get_mut(&entry.identity()) {
            Some(count @ 1..) => *count -= 1,
            _ => beyond.push(entry),
        }
    }
    beyond
}

impl RefChanges {
    pub fn between(before: &Refs, after: &Refs) -> Self {
        let mut changes = Self::default();
        for name in before.other_values(after) {
            changes.include(name, before, after);
        }
        for name in before.other_logs(after) {
            let kept = if name == STASH { 0 } else { common_start(before.log(name), after.log(name)) };
            let [before, after] = [before, after].map(|refs| refs.log(name)[kept..].to_vec());
            changes.logs.push(LogChange { name: name.into(), before, after });
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.logs.is_empty()
    }

    /// Has it count on a ref's value, whether or not it changes that.
    pub fn count_on(&mut self, name: &str, before: &Refs, after: &Refs) {
        if !self.refs.iter().any(|change| change.name == name) {
            self.include(name, before, after);
        }
    }

    fn include(&mut self, name: &str, before: &Refs, after: &Refs) {
        let [before, after] = [before, after].map(|refs| refs.value(name).map(String::from));
        self.refs.push(RefChange { name: name.into(), before, after });
    }

    /// The changes that take these back.
    pub fn reversed(mut self) -> Self {
        self.refs.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
        self.logs.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
        self
    }

    /// Whether each is a change that git's own commands make, and that gives no object another meaning.
    pub fn are_plain(&self) -> bool {
        self.refs.iter().all(|change| is_plain_ref(&change.name, change.after.as_deref()))
            && self.logs.iter().all(|change| is_ref_name(&change.name))
    }

    /// Those that the user would see.
    pub fn moves(&self) -> impl Iterator<Item = &RefChange> {
        self.refs.iter().filter(|change| !change.is_incidental() && !change.stays())
    }

    pub fn stashes(&self) -> Option<&LogChange> {
        self.logs.iter().find(|change| change.is_of_stashes())
    }

    pub fn changes_the_stashes(&self) -> bool {
        self.stashes().is_some_and(LogChange::changes_values)
    }

    /// Leaves out what the user has done in the same way, and what their own fetch has overtaken. Returns the names.
    pub fn drop_done(&mut self, now: &Refs) -> BTreeSet<String> {
        let is_done = |change: &mut RefChange| {
            let value = now.value(&change.name);
            let is_overtaken = change.name.starts_with("refs/remotes/") && value != change.before.as_deref();
            let is_own = change.stays() || change.is_incidental() || change.name == STASH;
            !is_own && (is_overtaken || value == change.after.as_deref())
        };
        let done: BTreeSet<_> = self.refs.extract_if(.., is_done).map(|change| change.name).collect();
        self.logs.retain(|change| !done.contains(&change.name));
        done
    }

    /// The refs that no longer have the expected value, or that lie where a new one needs a folder or a file.
    pub fn conflicts(&self, now: &Refs) -> Vec<String> {
        let moved = self.refs.iter().filter(|it| !it.is_incidental() && now.value(&it.name) != it.before.as_deref());
        let mut names: Vec<_> = moved.map(|change| change.name.clone()).collect();
        let hashes = |log: &[LogEntry]| Vec::from_iter(log.iter().map(|entry| entry.new.clone()));
        if self.stashes().is_some_and(|stashes| hashes(&stashes.before) != hashes(now.log(STASH))) {
            names.push(STASH.into());
        }
        let then = self.applied_to(now, |_| true).values;
        for RefChange { name, .. } in self.refs.iter().filter(|it| it.before.is_none() && it.after.is_some()) {
            let above = name.match_indices('/').map(|(at, _)| &name[..at]).filter(|above| then.contains_key(*above));
            let beneath = then.range(format!("{name}/")..format!("{name}0")).map(|(name, _)| name.as_str());
            names.extend(above.chain(beneath).map(String::from));
        }
        names
    }

    /// The objects without which it cannot be made, each with the ref that needs it.
    pub fn needed(&self) -> Vec<(&str, &str)> {
        let refs = self.moves().filter_map(|change| Some((change.after.as_deref()?, change.name.as_str())));
        let stashes = self.stashes().into_iter().flat_map(LogChange::added).map(|entry| (entry.new.as_str(), STASH));
        refs.chain(stashes).filter(|(hash, _)| is_hash(hash)).collect()
    }

    /// Those, and the ones that are only remembered.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let logged = self.logs.iter().flat_map(LogChange::added).flat_map(|entry| [&entry.old, &entry.new]);
        let all = self.refs.iter().filter(|it| !it.stays()).flat_map(|change| &change.after).chain(logged);
        all.map(String::as_str).filter(|hash| is_hash(hash) && !is_null(hash))
    }

    /// It forgets what it only remembers of an object that git no longer has.
    pub fn applied_to(&self, now: &Refs, has_object: impl Fn(&str) -> bool) -> Refs {
        let is_sound = |hash: &str| !is_hash(hash) || is_null(hash) || has_object(hash);
        let mut refs = now.clone();
        for change in self.refs.iter().filter(|it| !it.stays() && now.value(&it.name) == it.before.as_deref()) {
            refs.set_value(&change.name, change.after.as_deref().filter(|it| !change.is_incidental() || is_sound(it)));
        }
        for change in &self.logs {
            refs.set_log(&change.name, change.applied_to(now.log(&change.name), is_sound));
        }
        // A log goes with its ref, whatever the user has added to it.
        let deleted: BTreeSet<_> = self.moves().filter(|it| it.after.is_none()).map(|it| &it.name).collect();
        for change in self.logs.iter().filter(|log| deleted.contains(&log.name)) {
            refs.logs.remove(&change.name);
        }
        refs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Such as `refs/a=1,2`, for a ref that has been at the commit 1 and is now at 2.
    fn refs(written: &str) -> Refs {
        let mut refs = Refs::default();
        for (name, values) in written.split_whitespace().filter_map(|word| word.split_once('=')) {
            let entry = |digit: &str| {
                let line = format!("{} {} A <a@b> 1 +0000\n", "0".repeat(40), digit.repeat(40));
                LogEntry::parse(line.as_bytes()).unwrap()
            };
            refs.set_log(name, values.split(',').map(entry).collect());
            refs.set_value(name, Some(&refs.log(name).last().unwrap().new.clone()));
        }
        refs
    }

    #[test]
    fn a_change_is_made_only_on_the_values_that_it_expects() {
        for (before, after, now, expected) in [
            ("refs/a=1", "refs/a=1,2", "refs/a=1 refs/b=3", Ok("refs/a=1,2 refs/b=3")),
            ("refs/a=1", "refs/a=1,2", "refs/a=1,3,1", Ok("refs/a=1,3,1,2")),
            ("refs/a=1", "refs/a=1,2", "refs/a=1,3", Err("refs/a")),
            ("refs/a=1,2,3", "refs/a=1", "refs/a=1,3", Ok("refs/a=1")),
            ("refs/a=1,2,3", "refs/a=2,3", "refs/a=3", Ok("refs/a=3")),
            ("refs/a=1", "", "refs/a=1,2,1", Ok("")),
            ("", "refs/a=1", "refs/a=2", Err("refs/a")),
            ("", "refs/a=1", "refs/a/b=2", Err("refs/a/b")),
            ("", "refs/a/b=1", "refs/a=2", Err("refs/a")),
            ("refs/a=1", "refs/a/b=1", "refs/a=1", Ok("refs/a/b=1")),
            ("refs/stash=1,2", "refs/stash=2", "refs/stash=1,2", Ok("refs/stash=2")),
            ("refs/stash=1,2", "refs/stash=2", "refs/stash=3,1,2", Err("refs/stash")),
        ] {
            let changes = RefChanges::between(&refs(before), &refs(after));
            let found = match &changes.conflicts(&refs(now))[..] {
                [] => Ok(changes.applied_to(&refs(now), |_| true)),
                names => Err(names.join(" ")),
            };
            assert_eq!(found, expected.map(refs).map_err(String::from), "{before} → {after} on {now}");
            assert_eq!(changes.reversed().applied_to(&refs(after), |_| true), refs(before));
        }
    }

    #[test]
    fn a_log_does_not_get_back_a_commit_that_is_gone() {
        let changes = RefChanges::between(&refs(""), &refs("refs/a=1,2,3"));
        assert_eq!(changes.applied_to(&refs(""), |hash| !hash.starts_with('2')), refs("refs/a=1,3"));
    }
}

//! Git's own data, as refs, commits and staged files.

mod answers;
mod described;
mod faults;
mod files;
mod remarks;

pub use answers::unsigned_commits;
use answers::{COMMIT, Group};
pub use described::Described;
pub use faults::fails_fsck;
pub use remarks::remarks;

use crate::{
    changes::{
        Survey, entry,
        survey::{GitFolder, Life},
    },
    domain::counted,
    files::progress::Progress,
    git::{
        index::IndexEntry,
        refs::{RefChange, RefChanges},
    },
    policy::change::Class,
};

const UNREAD: &str = "not shown, as git could not read it";

pub fn describe(survey: &Survey, progress: &Progress) -> Described {
    let mut described = Described::default();
    for group in Group::all(survey, progress) {
        let common = group.folders[0];
        add_heading(survey, common, &mut described);
        if common.life == Life::Goes {
            continue;
        }
        let rows = described.len();
        for git in &group.folders {
            add_refs(survey, git, &mut described);
        }
        add_commits(&group, &mut described);
        for git in group.folders.iter().filter(|git| git.life != Life::Goes) {
            add_index(survey, &group, git, &mut described);
            files::describe(survey, git, &mut described);
        }
        let replaced = common.stored.superseded.len();
        let adds_objects = common.life == Life::Lasts && !common.objects.is_empty();
        if replaced > 0 || (adds_objects && described.len() == rows) {
            let added = counted(common.objects.len(), "file");
            described.add("git", &format!("{added} of objects added, {replaced} replaced"), "");
        } else if described.len() == rows && group.folders.iter().any(|git| !git.stored.changes.logs.is_empty()) {
            described.add("log", "lines are added to git's logs", "");
        }
    }
    described
}

fn add_heading(survey: &Survey, git: &GitFolder, described: &mut Described) {
    let is_outside = entry::find(&survey.entries, git.path()).is_some_and(|entry| entry.class == Class::GitOutside);
    let remark = match git.life {
        Life::Goes if !git.is_replaced || survey.is_moved_away(git.path()) => return,
        Life::Goes => return described.add_removal("git", &format!("{} is deleted", survey.names().of(git.path()))),
        Life::Arrives if git.before.values.is_empty() => " (a new repository)",
        Life::Arrives => " (moved here, or replaced)",
        Life::Lasts if is_outside => " (outside the project)",
        Life::Lasts if git.path() == survey.rules.project.join(".git") && described.len() == 0 => return,
        Life::Lasts => "",
    };
    described.add("git", &format!("{}{remark}", survey.names().of(git.path())), "");
}

fn add_refs(survey: &Survey, git: &GitFolder, described: &mut Described) {
    let is_worktree = git.path() != git.common();
    let name = git.path().file_name().unwrap_or_default().display();
    match git.life {
        Life::Goes => return described.add_removal("worktree", &format!("{name} is removed")),
        Life::Arrives if is_worktree => {
            described.add("worktree", &format!("{name} is added, on {}", value(git.after.value("HEAD"))), "");
        }
        _ => {}
    }
    let changes = RefChanges::between(&git.before, &git.after);
    for RefChange { name: reference, before, after } in changes.moves() {
        let is_told = (reference == "HEAD" && is_worktree && git.life == Life::Arrives)
            || (changes
                .stashes()
                .is_some_and(|stashes| stashes.name == *reference && stashes.ends_at(after.as_deref())));
        let (label, short) = label(reference);
        let is_own = git.work_tree.as_deref() == Some(&survey.rules.project);
        let place = if is_worktree && !is_own { format!(" of {name}") } else { String::new() };
        let what = format!("{short}{place}: {} → {}", value(before.as_deref()), value(after.as_deref()));
        match after {
            _ if is_told => {}
            Some(_) => described.add(label, &what, ""),
            None => described.add_removal(label, &what),
        }
    }
    for stashes in changes.stashes().iter() {
        stashes.dropped().for_each(|entry| described.add_removal("stash", &format!("dropped: {}", entry.message)));
        stashes.added().for_each(|entry| described.add("stash", &format!("added: {}", entry.message), ""));
    }
    for log in changes.logs.iter().filter(|log| git.after.value(&log.name).is_some() && !log.is_of_stashes()) {
        match log.dropped().count() {
            0 => {}
            count => described.add("log", &format!("{}: {} dropped", label(&log.name).1, counted(count, "line")), ""),
        }
    }
}

fn add_commits(group: &Group, described: &mut Described) {
    if let count @ 1.. = group.abandoned() {
        described.add_removal("commit", &format!("{} left on no branch or tag", counted(count, "commit")));
    }
    let Some(log) = group.commits() else { return described.add("commit", UNREAD, "") };
    for commit in format!("\n{}", log.text).split(&format!("\n{COMMIT}")).skip(1) {
        let (title, diff) = commit.split_once('\n').unwrap_or((commit, ""));
        described.add("commit", title, diff);
    }
    if log.is_cut {
        described.add("commit", "the rest is not shown for its size. Once it is applied, see: git log -p", "");
    }
}

fn add_index(survey: &Survey, group: &Group, git: &GitFolder, described: &mut Described) {
    let path = git.path().join("index");
    let Some(index) = git.index.as_ref().filter(|_| entry::find(&survey.entries, &path).is_some()) else { return };
    let rows = described.len();
    match survey.contents.get(&path).and_then(|file| group.staged(git, file)) {
        Some(diff) if diff.text.is_empty() => {}
        Some(diff) => {
            let count = counted(diff.text.lines().filter(|line| line.starts_with("diff ")).count(), "file");
            let more = if diff.is_cut { " or more" } else { "" };
            described.add("index", &format!("{count}{more} staged for the next commit"), &diff.text);
        }
        None => described.add("index", &format!("changed; {UNREAD}"), ""),
    }
    let in_conflict = index.names(IndexEntry::is_in_conflict).len();
    if in_conflict > 0 {
        described.add("index", &format!("{} in conflict", counted(in_conflict, "file")), "");
    }
    let overlooked = git.old_index.as_ref().map(|old| old.names(IndexEntry::is_overlooked)).unwrap_or_default();
    if !index.names(IndexEntry::is_overlooked).is_subset(&overlooked) {
        described.add("index", "git is told to overlook changes to some files", "");
    }
    let common = group.folders[0];
    if described.len() == rows && git.before.head(&common.before) == git.after.head(&common.after) {
        described.add("index", "nothing is staged for the next commit", "");
    }
}

fn label(reference: &str) -> (&str, &str) {
    let kinds = [("branch", "refs/heads/"), ("tag", "refs/tags/"), ("ref", "")];
    kinds.into_iter().find_map(|(label, prefix)| Some((label, reference.strip_prefix(prefix)?))).unwrap_or_default()
}

fn value(value: Option<&str>) -> String {
    match value.map(|value| (value, value.strip_prefix("ref: "))) {
        None => "none".into(),
        Some((_, Some(reference))) => label(reference).1.into(),
        Some((hash, None)) => hash.chars().take(7).collect(),
    }
}

//! The files of a git folder that are neither refs, objects nor the index.

use std::path::Path;

use super::described::Described;
use crate::{
    changes::{
        Survey,
        entry::{self, Entry},
        survey::{GitFolder, Life},
    },
    domain::counted,
    git::{
        config,
        names::{Part, part_of},
        todo,
    },
    policy::change::FilesAfter,
    view::node::Node,
};

/// Each with the file or folder that git has while it is under way, and the list of what is still to do.
const OPERATIONS: [(&str, &str, Option<&str>); 5] = [
    ("rebase", "rebase-merge", Some("rebase-merge/git-rebase-todo")),
    ("am", "rebase-apply", None),
    ("picks", "sequencer", Some("sequencer/todo")),
    ("merge", "MERGE_HEAD", None),
    ("bisect", "BISECT_LOG", None),
];

pub fn describe(survey: &Survey, git: &GitFolder, described: &mut Described) {
    let entries = entry::within(&survey.entries, git.path());
    for (label, sign, list) in OPERATIONS {
        if entries.iter().any(|entry| entry.path.starts_with(git.path().join(sign))) {
            describe_operation(survey, git.path(), label, sign, list, described);
        }
    }
    if git.life != Life::Lasts {
        return;
    }
    let is_file = |entry: &&Entry| !entry.after.as_ref().or(entry.before.as_ref()).is_some_and(Node::is_folder);
    let is_in_other_folder = |entry: &&Entry| {
        let mut others = survey.git_folders.iter().filter(|other| other.path() != git.path());
        others.any(|other| other.path().starts_with(git.path()) && entry.path.starts_with(other.path()))
    };
    for entry in entries.iter().filter(is_file).filter(|entry| entry.class.is_git() && !is_in_other_folder(entry)) {
        let name = entry.path.strip_prefix(git.path()).unwrap_or(&entry.path);
        let verb = if entry.after.is_some() { "written" } else { "deleted" };
        match part_of(name) {
            Part::Operation => {}
            Part::Rerere if name == Path::new("MERGE_RR") => {}
            Part::Index if entry.after.is_some() => {}
            _ if name == Path::new("config") => describe_settings(survey, entry, described),
            _ => described.add("git", &format!("{} is {verb}", name.display()), ""),
        }
    }
}

fn describe_operation(
    survey: &Survey,
    folder: &Path,
    label: &str,
    sign: &str,
    list: Option<&str>,
    described: &mut Described,
) {
    if !survey.will_exist(&folder.join(sign)) {
        return described.add(label, "is over", "");
    }
    let text = |name: &str| survey.text(&folder.join(name)).or_else(|| std::fs::read_to_string(folder.join(name)).ok());
    let branch = text(&format!("{sign}/head-name")).unwrap_or_default();
    let branch = branch.trim().strip_prefix("refs/heads/").map(|name| format!(" on {name}")).unwrap_or_default();
    let list = list.and_then(text).unwrap_or_default();
    let steps: Vec<_> = todo::steps(&list).collect();
    let to_go = if steps.is_empty() { String::new() } else { format!(", with {} to go", counted(steps.len(), "step")) };
    described.add(label, &format!("is under way{branch}{to_go}"), &steps.join("\n"));
}

fn describe_settings(survey: &Survey, entry: &Entry, described: &mut Described) {
    let texts = [survey.text_before(entry), survey.text(&entry.path)];
    let [before, after] = texts.map(|text| text.as_deref().and_then(config::parse).unwrap_or_default());
    let rows = described.len();
    for setting in before.iter().filter(|old| !after.iter().any(|new| new.full_name() == old.full_name())) {
        described.add("setting", &format!("{} is unset", setting.full_name()), "");
    }
    for setting in after.iter().filter(|new| !before.contains(new)) {
        described.add("setting", &format!("{} = {}", setting.full_name(), setting.text()), "");
    }
    if described.len() == rows {
        described.add("git", "config is written", "");
    }
}

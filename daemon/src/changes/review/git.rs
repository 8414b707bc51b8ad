//! Git's own data, as refs and commits. The commits are read by a confined git in the view.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

use ash_shared::terminal_text::{reveal_line, shorten};
use serde::{Deserialize, Serialize};

use super::{diff::quote, rows::Row};
use crate::{
    changes::{Survey, entry::Entry},
    domain::counted,
    git::{
        index::Index,
        objects::Objects,
        refs::{RefChange, RefChanges, Refs, shared_folder},
    },
    paths::RealDisk,
    policy::{
        change::{Class, Danger, FilesAfter},
        git_names::is_hash,
    },
    view::node::Node,
};

const MAX_REPOSITORIES: usize = 8;
const MAX_TIPS: usize = 5000;
/// A deleted ref ranks as a deleted file of this size.
const REF_WEIGHT: u64 = 4 << 10;
/// Starts the line of each commit. No line of a message or a diff can.
const COMMIT: &str = "commit ";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    Commits,
    Index,
    Packs,
}

/// The arguments for one run of git.
pub struct Inquiry {
    pub arguments: Vec<OsString>,
    about: (PathBuf, Topic),
}

/// What git printed for each inquiry, if it could answer.
#[derive(Default)]
pub struct Commits(HashMap<(PathBuf, Topic), Option<String>>);

impl Commits {
    pub fn add(&mut self, inquiry: Inquiry, printed: Option<String>) {
        self.0.insert(inquiry.about, printed);
    }

    fn answer(&self, folder: &Path, topic: Topic) -> Option<&String> {
        self.0.get(&(folder.to_owned(), topic))?.as_ref()
    }

    fn why_unread(&self) -> &'static str {
        if self.0.is_empty() {
            "not shown. Once the set is applied, see: git log -p; git diff --cached"
        } else {
            "not shown, as git could not read it"
        }
    }
}

/// What a set does to one git folder.
#[derive(Default)]
struct Repository<'a> {
    entries: Vec<(String, &'a Entry)>,
}

impl Repository<'_> {
    fn refs(&self, survey: &Survey, folder: &Path) -> [Refs; 2] {
        let before = Refs::read(folder);
        let mut after = before.clone();
        for (name, entry) in &self.entries {
            after.set(name, survey.contents.get(&entry.path).map(PathBuf::as_path));
        }
        [before, after]
    }

    fn new_packs(&self) -> impl Iterator<Item = &Entry> {
        let is_pack = |(name, entry): &&(String, &Entry)| {
            name.starts_with("objects/pack/") && entry.after.is_some() && !entry.stays()
        };
        self.entries.iter().filter(is_pack).map(|(_, entry)| *entry)
    }

    fn has_index(&self) -> bool {
        self.entries.iter().any(|(name, entry)| name == "index" && entry.after.is_some())
    }
}

fn repositories(survey: &Survey) -> BTreeMap<PathBuf, Repository<'_>> {
    let mut found = BTreeMap::<_, Repository>::new();
    for entry in survey.entries.iter().filter(|entry| entry.class.is_git()) {
        // A bare one is known by its files, and not by its name.
        let bare = || {
            let folder = entry.path.ancestors().skip(1).find(|it| survey.will_exist(&it.join("objects")))?;
            Some((folder.to_owned(), entry.path.strip_prefix(folder).ok()?.to_string_lossy().into()))
        };
        let place = survey
            .rules
            .in_git(&entry.path, &RealDisk)
            .map(|place| (place.folder, place.names.join("/")))
            .or_else(bare);
        let (folder, name) = place.unwrap_or_else(|| (entry.path.clone(), String::new()));
        found.entry(folder).or_default().entries.push((name, entry));
    }
    found
}

/// In the repositories that were there before, and still will be.
pub fn ref_changes(survey: &Survey) -> Vec<RefChanges> {
    let stays = |folder: &Path| folder.join("HEAD").is_file() && survey.will_exist(&folder.join("HEAD"));
    let changes = repositories(survey).into_iter().filter(|(folder, _)| stays(folder)).map(|(folder, repository)| {
        let [before, after] = repository.refs(survey, &folder);
        RefChanges::between(&folder, &before, &after)
    });
    changes.collect()
}

pub fn inquiries(survey: &Survey) -> Vec<Inquiry> {
    let mut inquiries = Vec::new();
    for (folder, repository) in repositories(survey).into_iter().take(MAX_REPOSITORIES) {
        // Bare, so that no attributes file in the project decides what is shown.
        let settings = "--bare -c core.bare=true --no-replace-objects -c core.commitGraph=false -c log.showSignature=false -c core.quotePath=false";
        let mut ask = |topic, words: Vec<&str>| {
            let (command, rest) = words.split_at(1);
            let diff = ["--no-ext-diff", "--no-textconv", "--no-color", "--patch", "--find-renames"];
            let words = settings.split(' ').chain(command.iter().copied()).chain(diff).chain(rest.iter().copied());
            let arguments =
                ["--git-dir".into(), folder.clone().into()].into_iter().chain(words.map(OsString::from)).collect();
            inquiries.push(Inquiry { arguments, about: (folder.clone(), topic) });
        };
        let [before, after] = repository.refs(survey, &folder);
        let shared = shared_folder(&folder).map(Refs::read).unwrap_or_default();
        let old: BTreeSet<_> =
            before.values().into_values().chain(shared.values().into_values()).filter(|value| is_hash(value)).collect();
        let new: BTreeSet<_> =
            after.values().into_values().filter(|value| is_hash(value) && !old.contains(value)).collect();
        if (1..=MAX_TIPS).contains(&new.len()) {
            let log = ["log", "--root", "--diff-merges=first-parent", "--format=commit %h %s (%an)%n%w(0,4,4)%b"];
            // Git would stop at one broken ref.
            let objects = Objects::of(&folder);
            let old = old.into_iter().take(MAX_TIPS).filter(|hash| !objects.lack(hash));
            let tips = new.into_iter().chain(["--not"]).chain(old);
            ask(Topic::Commits, log.into_iter().chain(tips).chain(["--"]).collect());
        }
        if repository.has_index() {
            ask(Topic::Index, vec!["diff", "--cached"]);
        }
        let packs: BTreeSet<_> = repository.new_packs().map(|entry| entry.path.with_extension("idx").into()).collect();
        if !packs.is_empty() {
            let arguments =
                ["--git-dir".into(), folder.clone().into(), "verify-pack".into()].into_iter().chain(packs).collect();
            inquiries.push(Inquiry { arguments, about: (folder, Topic::Packs) });
        }
    }
    inquiries
}

/// A pack can claim to hold any object, so one that git has not verified is sensitive.
pub fn distrust_packs(survey: &mut Survey, commits: &Commits) {
    let found = repositories(survey);
    let unverified = found.iter().filter(|(folder, _)| commits.answer(folder, Topic::Packs).is_none());
    let paths: BTreeSet<_> =
        unverified.flat_map(|(_, repository)| repository.new_packs()).map(|entry| entry.path.clone()).collect();
    for entry in survey.entries.iter_mut().filter(|entry| paths.contains(&entry.path)) {
        entry.class = Class::Sensitive(Danger::GitObject);
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Described {
    rows: Vec<String>,
    /// The positions of those that delete a ref or drop a stash.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    removals: BTreeSet<usize>,
    /// The same rows, with their diffs.
    pub whole: String,
}

impl Described {
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows
            .iter()
            .enumerate()
            .map(|(at, text)| Row { text: text.clone(), removes: self.removals.contains(&at).then_some(REF_WEIGHT) })
    }

    fn add_removal(&mut self, label: &str, what: &str) {
        self.removals.insert(self.rows.len());
        self.add(label, what, "");
    }

    fn add(&mut self, label: &str, what: &str, diff: &str) {
        let row = format!("  {label:<8} {}\n", shorten(&reveal_line(what), 200));
        self.whole.extend([&*row, &quote(diff.trim_matches('\n'))]);
        self.rows.push(row);
    }
}

pub fn describe(survey: &Survey, commits: &Commits) -> Described {
    let mut described = Described::default();
    for (folder, repository) in repositories(survey) {
        let is_outside = repository.entries.iter().any(|(_, entry)| entry.class == Class::GitOutside);
        let is_new = repository.entries.iter().any(|(name, entry)| name == "HEAD" && entry.before.is_none());
        if is_outside || is_new || folder != survey.rules.project.join(".git") {
            let remark = if is_new {
                " (a new repository)"
            } else if is_outside {
                " (outside the project)"
            } else {
                ""
            };
            described.add("git", &format!("{}{remark}", survey.names().of(&folder)), "");
        }
        let (rows, [before, after]) = (described.rows.len(), repository.refs(survey, &folder));
        let (known, mut has_moved) = (BTreeSet::from_iter(before.values().into_values()), false);
        for RefChange { name, before: old, after: new } in RefChanges::between(&folder, &before, &after).refs {
            has_moved |= new.as_deref().is_some_and(|new| !new.starts_with("ref:") && !known.contains(new));
            let (label, short) = label(&name);
            let what = format!("{short}: {} → {}", value(old.as_deref()), value(new.as_deref()));
            if new.is_none() { described.add_removal(label, &what) } else { described.add(label, &what, "") }
        }
        let answer = |topic| commits.answer(&folder, topic);
        match answer(Topic::Commits) {
            Some(log) => {
                for commit in format!("\n{log}").split(&format!("\n{COMMIT}")).skip(1) {
                    let (title, diff) = commit.split_once('\n').unwrap_or((commit, ""));
                    described.add("commit", title, diff);
                }
            }
            None if has_moved => described.add("commit", commits.why_unread(), ""),
            None => {}
        }
        match answer(Topic::Index) {
            Some(diff) if !diff.is_empty() => {
                described.add(
                    "index",
                    &format!(
                        "{} staged for the next commit",
                        counted(diff.lines().filter(|line| line.starts_with("diff ")).count(), "file")
                    ),
                    diff,
                );
            }
            None if repository.has_index() => described.add("index", &format!("changed; {}", commits.why_unread()), ""),
            _ => {}
        }
        describe_rest(survey, &repository, described.rows.len() == rows, &mut described);
    }
    described
}

/// `is_all` if no ref or commit explains the change.
fn describe_rest(survey: &Survey, repository: &Repository, is_all: bool, described: &mut Described) {
    let files = repository
        .entries
        .iter()
        .filter(|(_, entry)| !entry.after.as_ref().or(entry.before.as_ref()).is_some_and(Node::is_folder));
    let (objects, others): (Vec<_>, Vec<_>) = files.partition(|(name, _)| name.starts_with("objects/"));
    let removed = objects.iter().filter(|(_, entry)| entry.after.is_none()).count();
    // Refs are listed by their values, whichever files hold them.
    for (name, entry) in others.into_iter().filter(|(name, _)| !name.starts_with("refs/")) {
        let is_routine = ["HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "index", "packed-refs"].contains(&name.as_str());
        let has_grown = || {
            survey
                .text(&entry.path)
                .is_some_and(|text| text.starts_with(&survey.text_before(entry).unwrap_or_default()))
        };
        let index = survey.contents.get(&entry.path).filter(|_| name == "index");
        if let Some(remark) = index.and_then(|staged| index_remark(staged, &entry.path)) {
            described.add("index", remark, "");
        } else if name == "logs/refs/stash" && !has_grown() {
            described.add_removal("stash", "entries are dropped");
        } else if is_all || !(is_routine || (name.starts_with("logs/") && has_grown())) {
            described.add(
                "git",
                &format!("{name} {}", if entry.after.is_some() { "is written" } else { "is deleted" }),
                "",
            );
        }
    }
    if removed > 0 || (is_all && !objects.is_empty()) {
        described.add(
            "git",
            &format!("{} of objects added, {removed} deleted", counted(objects.len() - removed, "file")),
            "",
        );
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

/// What a user would not expect of a new index.
fn index_remark(staged: &Path, real: &Path) -> Option<&'static str> {
    let Some(staged) = Index::read(staged) else { return Some("ash cannot read it, so it may hide changes from git") };
    let before = Index::read(real).map(|index| index.overlooked()).unwrap_or_default();
    (!staged.overlooked().is_subset(&before)).then_some("git is told to overlook changes to some files")
}

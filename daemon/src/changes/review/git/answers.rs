//! What a review asks git about one repository.

use std::{cell::OnceCell, collections::BTreeSet, path::Path};

use crate::{
    changes::{
        Survey, entry,
        shadow::{Answer, Question, Shadow, revisions},
        survey::{GitFolder, Life},
    },
    files::progress::Progress,
    git::{
        names::{Part, hashes_in, is_hash, part_of},
        objects::empty_tree,
    },
    policy::change::FilesAfter,
};

/// Starts the line of each commit. No line of a message or a diff can.
pub const COMMIT: &str = "commit ";
const MAX_SHOWN_BYTES: usize = 4 << 20;
const DIFF: &str = "--no-ext-diff --no-textconv --no-color --patch --find-renames";

/// A repository's own folder, and then those of its worktrees that a set changes.
pub struct Group<'a> {
    survey: &'a Survey,
    pub folders: Vec<&'a GitFolder>,
    shadow: OnceCell<Option<Shadow<'a>>>,
    progress: &'a Progress,
}

impl<'a> Group<'a> {
    pub fn all(survey: &'a Survey, progress: &'a Progress) -> impl Iterator<Item = Self> {
        let groups = survey.git_folders.chunk_by(|one, next| one.common() == next.common());
        groups.map(move |folders| Self { survey, folders: folders.iter().collect(), shadow: OnceCell::new(), progress })
    }

    fn ask(&self, question: Question) -> Option<Answer> {
        let shadow = self.shadow.get_or_init(|| self.survey.shadow(self.folders[0], self.progress).ok());
        shadow.as_ref()?.ask(Question { max_bytes: MAX_SHOWN_BYTES, ..question }).ok()?
    }

    fn old_tips(&self) -> BTreeSet<&str> {
        self.folders.iter().flat_map(|git| git.before.tips()).collect()
    }

    /// The commits that a merge or a rebase will bring in when the user lets it go on.
    fn awaited(&self) -> Vec<String> {
        let mut hashes = Vec::new();
        for git in &self.folders {
            for entry in entry::within(&self.survey.entries, git.path()) {
                let name = entry.path.strip_prefix(git.path()).unwrap_or(&entry.path);
                if part_of(name) == Part::Operation {
                    hashes.extend(hashes_in(name, &self.survey.text(&entry.path).unwrap_or_default()));
                }
            }
        }
        hashes
    }

    /// Each new commit, with its diff.
    pub fn commits(&self) -> Option<Answer> {
        let old = self.old_tips();
        let awaited = self.awaited();
        let tips = self.folders.iter().flat_map(|git| git.after.tips()).chain(awaited.iter().map(String::as_str));
        let new: BTreeSet<_> = tips.filter(|tip| !old.contains(tip)).collect();
        if new.is_empty() {
            return Some(Answer { text: String::new(), is_cut: false });
        }
        let words = format!("log --ignore-missing {DIFF} --root --diff-merges=first-parent --stdin");
        let mut question = Question::new(&words, revisions(new, &old));
        question.arguments.push(format!("--format={COMMIT}%h %s (%an)%n%w(0,4,4)%b").into());
        self.ask(question)
    }

    /// How many commits that a branch or a tag led to no ref leads to any more.
    pub fn abandoned(&self) -> usize {
        let common = self.folders[0];
        let kept: BTreeSet<_> = self.folders.iter().flat_map(|git| git.after.tips()).collect();
        let is_named = |name: &str| name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        let named = common.before.values.iter().filter(|(name, value)| is_named(name) && is_hash(value));
        let left: BTreeSet<_> = named.map(|(_, value)| value.as_str()).filter(|tip| !kept.contains(tip)).collect();
        if left.is_empty() {
            return 0;
        }
        let count = self.ask(Question::new("rev-list --ignore-missing --count --stdin", revisions(left, &kept)));
        count.and_then(|count| count.text.trim().parse().ok()).unwrap_or(0)
    }

    /// How an index differs from the commit that HEAD will be at.
    pub fn staged(&self, git: &GitFolder, index: &Path) -> Option<Answer> {
        let base = git.after.head(&self.folders[0].after).map_or_else(|| empty_tree(git.hash_bytes), String::from);
        let index = index.canonicalize().ok()?;
        let question = Question::new(&format!("diff --cached {DIFF} --diff-filter=u {base} --"), String::new());
        self.ask(Question { index: Some(&index), ..question })
    }

    /// Of those that were made in the view, and not fetched.
    fn unsigned(&self) -> usize {
        let mut known = self.old_tips();
        let mut made = BTreeSet::new();
        for (name, value) in self.folders.iter().flat_map(|git| &git.after.values).filter(|(_, value)| is_hash(value)) {
            if name == "HEAD" || name.starts_with("refs/heads/") {
                made.insert(value.as_str());
            } else if name.starts_with("refs/remotes/") {
                known.insert(value);
            }
        }
        let fetched = self.folders.iter().filter_map(|git| self.survey.text(&git.path().join("FETCH_HEAD")));
        let fetched: String = fetched.collect();
        known.extend(fetched.lines().filter_map(|line| line.split('\t').next()).filter(|hash| is_hash(hash)));
        if made.is_subset(&known) {
            return 0;
        }
        let log = self.ask(Question::new("log --ignore-missing --pretty=raw --stdin", revisions(made, &known)));
        let log = log.map(|log| format!("\n{}", log.text)).unwrap_or_default();
        let commits = log.split("\ncommit ").skip(1);
        commits.filter(|commit| !commit.contains("\ngpgsig")).count()
    }
}

/// How many commits of the project's lack a signature that the user's settings ask for.
pub fn unsigned_commits(survey: &Survey, progress: &Progress) -> usize {
    let rules = &survey.rules;
    let own = rules.repository.as_ref().map_or_else(|| rules.project.join(".git"), |it| it.common.clone());
    let is_own = |group: &Group| group.folders[0].path() == own && group.folders[0].life != Life::Goes;
    Group::all(survey, progress).filter(|group| rules.git.signs_commits && is_own(group)).map(|it| it.unsigned()).sum()
}

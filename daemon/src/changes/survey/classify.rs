//! Gives each entry its class, and ties git's data to the files that it records.

use std::{cell::LazyCell, collections::HashSet, io, os::unix::ffi::OsStrExt, path::Path};

use super::{Survey, git::obeyed, git_folder::Life};
use crate::{
    changes::{
        entry::{self, Entry},
        review::{MAX_DIFFED_BYTES, is_binary_without_nul},
    },
    domain::marker::Marker,
    files::{parallel, progress::Progress},
    mask::{file_names::ends_with_any, stand_in},
    paths::RealDisk,
    policy::change::{Change, Class, Danger, FilesAfter, Judge},
    view::node::Kind,
};

/// Of files that something runs, with or without a NUL.
const SCRIPT_ENDINGS: &[&str] = &[
    ".sh",
    ".bash",
    ".zsh",
    ".fish",
    ".py",
    ".rb",
    ".pl",
    ".php",
    ".lua",
    ".js",
    ".cjs",
    ".mjs",
    ".jsx",
    ".ts",
    ".tsx",
    ".mk",
    ".cmake",
    ".gradle",
    ".c",
    ".h",
    ".cc",
    ".cpp",
    "makefile",
    "justfile",
    "/configure",
];
/// Of data that starts with a line of text. A copy from a camera or a Windows disk is often executable.
const DATA_ENDINGS: &[&str] = &[".gif", ".pdf", ".png"];

impl Survey {
    pub(super) fn classify(&mut self, progress: &Progress) -> io::Result<()> {
        let obeyed = obeyed::find(self);
        let new_judge = || Judge::new(&self.rules, self, &RealDisk, &obeyed);
        let classes = parallel::map(&self.entries, new_judge, |judge, entry| {
            progress.advance();
            progress.go_on().map(|()| self.class(judge, entry))
        })?;
        let judge = new_judge();
        let copied: HashSet<_> =
            self.entries.iter().filter(|it| self.is_unsafe_link(&judge, it)).map(|entry| entry.slot).collect();
        for (entry, class) in self.entries.iter_mut().zip(classes) {
            entry.class = class;
            if let Some(after) = entry.after.as_mut().filter(|_| copied.contains(&entry.slot)) {
                after.same_as = None;
                self.copied.push(entry.path.clone());
            }
        }
        self.tie_to_git();
        Ok(())
    }

    fn class(&self, judge: &Judge<Self>, entry: &Entry) -> Class {
        let kinds = [&entry.before, &entry.after].map(|node| node.as_ref().map(|node| node.kind));
        let change = Change {
            path: &entry.path,
            is_folder: kinds.iter().flatten().all(|kind| matches!(kind, Kind::Folder | Kind::Closed)),
            is_rewrite: kinds.iter().all(Option::is_some) && !entry.stays(),
            ends_as_file: kinds[1] == Some(Kind::File),
        };
        let is_covered =
            self.cover(&entry.path).is_some() || entry.from.as_ref().is_some_and(|from| self.cover(from).is_some());
        let git_folder = self.git_folders.iter().find(|git| git.path() == entry.path);
        let is_moved = || entry.after.is_none() && self.is_moved_away(&entry.path);
        let has_filler = self.with_filler.binary_search(&entry.path).is_ok();
        match judge.class(&change) {
            _ if git_folder.is_some_and(|git| git.is_replaced && !is_moved()) => {
                Class::Sensitive(Danger::GitRepository)
            }
            _ if entry.is_only_touched() && git_folder.is_some() => judge.class_of_git_data(&entry.path),
            _ if let Some(&danger) = self.distrusted.get(&entry.path).filter(|_| !change.is_folder) => {
                Class::Sensitive(danger)
            }
            Class::Sensitive(Danger::Secret) if has_filler => Class::Sensitive(Danger::StandIn),
            _ if entry.copy_of.is_some() && entry.is_only_touched() && entry.path.starts_with(&self.rules.project) => {
                Class::Ordinary
            }
            class @ Class::Sensitive(_) => class,
            _ if self.cover(&entry.path).is_some_and(|cover| cover.is_secret) => Class::Sensitive(Danger::Secret),
            _ if self.snapshot.record().link_steps.contains(&entry.path) && !entry.stays() => {
                Class::Sensitive(Danger::Secret)
            }
            _ if is_covered => Class::Sensitive(Danger::Unsearched),
            class @ (Class::Ordinary | Class::Outside) => {
                self.danger_in_content(entry).or(has_filler.then_some(Danger::StandIn)).map_or(class, Class::Sensitive)
            }
            class => class,
        }
    }

    fn danger_in_content(&self, entry: &Entry) -> Option<Danger> {
        let new =
            entry.after.as_ref().filter(|new| new.kind == Kind::File && entry.from.is_none() && !entry.stays())?;
        let after = self.text(&entry.path);
        let before = LazyCell::new(|| self.text_before(entry).unwrap_or_default());
        if after
            .as_ref()
            .is_some_and(|after| Marker::added("", after).is_some() && Marker::added(&before, after).is_some())
        {
            return Some(Danger::Marker);
        }
        let has_nul = after.as_ref().is_some_and(|after| after.contains('\0'));
        if !has_nul && new.size <= MAX_DIFFED_BYTES {
            // Filler may also come from an earlier turn, by way of a build folder or of the model.
            let marks = after.map_or(0, |after| stand_in::marks_in(&after));
            return (marks > 0 && marks > stand_in::marks_in(&before)).then_some(Danger::StandIn);
        }
        let was_empty = entry.before.as_ref().is_none_or(|old| old.size == 0 || old.kind != Kind::File);
        let was_shown = entry.before.as_ref().is_some_and(|old| (1..=MAX_DIFFED_BYTES).contains(&old.size))
            && !before.is_empty()
            && !before.contains('\0');
        let is_new_script = was_empty && has_nul && after.is_some_and(|after| is_script(&entry.path, new.mode, &after));
        let stops_being_text = has_nul && !is_binary_without_nul(&before);
        let is_opaque = is_new_script || (was_shown && (stops_being_text || is_script(&entry.path, new.mode, &before)));
        is_opaque.then_some(Danger::Opaque)
    }

    /// Through a hard link, a later change to an ordinary file would reach one that needs more than a grant.
    fn is_unsafe_link(&self, judge: &Judge<Self>, entry: &Entry) -> bool {
        let Some(other) = entry.after.as_ref().and_then(|after| after.same_as.as_deref()) else { return false };
        let class = |path| judge.class(&Change { path, is_folder: false, is_rewrite: false, ends_as_file: true });
        let is_new = entry::find(&self.entries, other).is_some_and(|other| other.from.is_none() && !other.stays());
        let classes = [class(&entry.path), class(other)];
        !(classes == [Class::Ordinary; 2] || (is_new && classes[0] == classes[1]))
    }

    fn tie_to_git(&mut self) {
        let mut recorded = HashSet::new();
        let mut whole_trees = Vec::new();
        for git in &self.git_folders {
            let has_index = entry::find(&self.entries, &git.path().join("index")).is_some();
            match (&git.work_tree, &git.old_index, &git.index) {
                _ if git.life == Life::Lasts && !has_index => {}
                (Some(tree), Some(old), Some(new)) => {
                    let changed = old.entries_beyond(new).into_iter().chain(new.entries_beyond(old));
                    recorded.extend(changed.map(|changed| tree.join(changed.path())));
                }
                // A new worktree or submodule may have its files anywhere.
                (tree, ..) => whole_trees.push(tree.clone().unwrap_or_else(|| "/".into())),
            }
        }
        for entry in &mut self.entries {
            entry.goes_with_git = entry.is_in_git()
                || recorded.contains(&entry.path)
                || whole_trees.iter().any(|tree| entry.path.starts_with(tree));
        }
    }
}

/// A shell runs any file with no NUL in its first line.
fn is_script(path: &Path, mode: u32, text: &str) -> bool {
    let is_a_command = mode & 0o100 != 0 && !ends_with_any(path.as_os_str().as_bytes(), DATA_ENDINGS);
    let starts_as_text = text.split('\n').next().is_some_and(|first| !first.contains('\0'));
    // macOS keeps a file's attributes under such a name.
    let is_attributes = path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"._"));
    let is_named_so =
        ends_with_any(path.as_os_str().as_bytes(), SCRIPT_ENDINGS) && !is_attributes && !is_video(path, text);
    text.starts_with("#!") || (is_a_command && starts_as_text) || is_named_so
}

/// An MPEG stream has TypeScript's ending, and starts with a `G` and a control character.
fn is_video(path: &Path, text: &str) -> bool {
    path.extension().is_some_and(|ending| ending == "ts")
        && text.starts_with('G')
        && text.bytes().take(8).any(|it| it < 0x20)
}

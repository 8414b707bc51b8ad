//! Gives each entry its class, and ties git's data to the files that it records.

use std::{
    cell::LazyCell,
    collections::HashSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::Survey;
use crate::{
    changes::{
        entry::{self, Entry},
        review::MAX_DIFFED_BYTES,
    },
    domain::marker::Marker,
    files::progress::Progress,
    git::index::Index,
    mask::file_names::ends_with_any,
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
    pub(super) fn classify(&mut self, progress: &Progress) {
        let judge = Judge::new(&self.rules, self, &RealDisk);
        let classes: Vec<_> =
            self.entries.iter().inspect(|_| progress.advance()).map(|it| self.class(&judge, it)).collect();
        let copied: HashSet<_> =
            self.entries.iter().filter(|it| self.is_unsafe_link(&judge, it)).map(|entry| entry.slot).collect();
        for (entry, class) in self.entries.iter_mut().zip(classes) {
            let place =
                self.rules.in_git(&entry.path, &RealDisk).filter(|_| entry.before.is_none() && entry.from.is_none());
            let place = place.filter(|place| place.is_object() && place.folder.join("objects").is_dir());
            entry.shared_with = place.filter(|_| !matches!(class, Class::Sensitive(_))).map(|place| place.folder);
            entry.class = class;
            if let Some(after) = entry.after.as_mut().filter(|_| copied.contains(&entry.slot)) {
                after.same_as = None;
                self.copied.push(entry.path.clone());
            }
        }
        self.tie_to_git();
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
        match judge.class(&change) {
            class @ Class::Sensitive(_) => class,
            _ if self.cover(&entry.path).is_some_and(|cover| cover.is_secret) => Class::Sensitive(Danger::Secret),
            _ if self.snapshot.record().link_steps.contains(&entry.path) && !entry.stays() => {
                Class::Sensitive(Danger::Secret)
            }
            _ if is_covered => Class::Sensitive(Danger::Unsearched),
            class @ (Class::Ordinary | Class::Outside) => self.danger_in_content(entry).map_or(class, Class::Sensitive),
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
            return None;
        }
        let was_empty = entry.before.as_ref().is_none_or(|old| old.size == 0 || old.kind != Kind::File);
        let was_shown = entry.before.as_ref().is_some_and(|old| (1..=MAX_DIFFED_BYTES).contains(&old.size))
            && !before.is_empty()
            && !before.contains('\0');
        let is_new_script = was_empty && has_nul && after.is_some_and(|after| is_script(&entry.path, new.mode, &after));
        let is_opaque = is_new_script || (was_shown && (has_nul || is_script(&entry.path, new.mode, &before)));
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
        let mut unread_trees = Vec::new();
        for entry in self.entries.iter().filter(|entry| self.snapshot.record().is_git_index(&entry.path)) {
            let folder = entry.path.parent().filter(|folder| folder.ends_with(".git"));
            let tree = folder.and_then(Path::parent).unwrap_or(&self.rules.project);
            // A submodule's index lies in the outer repository, and does not say where its files are.
            let is_own = folder.is_some()
                || self.rules.repository.as_ref().is_some_and(|it| entry.path.parent() == Some(&it.own));
            match self.names_changed_in(entry).filter(|_| is_own) {
                Some(names) => recorded.extend(names.iter().map(|name| tree.join(name))),
                None => unread_trees.push(tree.to_owned()),
            }
        }
        for entry in &mut self.entries {
            entry.goes_with_git = entry.is_in_git()
                || recorded.contains(&entry.path)
                || unread_trees.iter().any(|tree| entry.path.starts_with(tree));
        }
    }

    fn names_changed_in(&self, index: &Entry) -> Option<Vec<PathBuf>> {
        let after = Index::read(self.contents.get(&index.path)?)?.listed();
        let before = if index.before.is_some() { Index::read(&index.path)?.listed() } else { HashSet::new() };
        Some(before.symmetric_difference(&after).map(|(name, _)| OsStr::from_bytes(name).into()).collect())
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

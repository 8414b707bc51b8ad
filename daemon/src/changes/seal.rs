//! Makes a set of a survey. Only plain files, folders and links pass from the view, with none of the view's marks.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
};

use ash_shared::private;
use jiff::Timestamp;

use super::{
    ChangeError, Direction, Set, Sets, Survey,
    apply::{self, Checked, Circumstances, Obstacles, Sides},
    contents::Contents,
    entry::{self, Entry},
    inheritance::Inheritance,
    repository::{OBJECTS, Repository, objects_folder},
    review::Report,
    set::{self, FORMAT},
    survey::{GitFolder, Life},
};
use crate::{
    domain::ChangeStatus,
    files::{acl, at, copy, disk, progress::Progress, tree},
    git::objects::{self, ObjectFile},
    view::{
        node::{Kind, Node},
        texts::{self, Texts, read_text},
    },
};

impl Survey {
    /// What is known to stand in its way: the user's edits during the turn that cannot be merged.
    pub fn obstacles(&self, progress: &Progress) -> Option<Obstacles> {
        let is_touched = !self.edited.is_empty() || !self.stale.is_empty();
        let mut checked = if is_touched { self.held_against_files(progress) } else { Checked::default() };
        apply::git::check(&self.repositories(), &self.entries, Direction::Apply, &mut checked.obstacles);
        Some(checked.obstacles).filter(|obstacles| !obstacles.is_empty())
    }

    pub(super) fn held_against_files(&self, progress: &Progress) -> Checked {
        let texts = Texts::of(self.snapshot.folder());
        let staged = |entry: &Entry, node: &Node| {
            read_text(self.contents.get(&entry.path)?).filter(|text| node.content == Some(ash_shared::sha256(text)))
        };
        let text = |entry: &Entry, node: &Node| texts.get(node).or_else(|| staged(entry, node));
        let circumstances = Circumstances { stale: &self.stale, since: self.snapshot.record().since, text: &text };
        apply::check(&Sides::new(&self.entries, Direction::Apply), &circumstances, progress)
    }

    /// Makes a pending or a discarded set, and returns what the user should know. If it fails, the view is as it was.
    pub fn seal(
        &self,
        report: &Report,
        status: ChangeStatus,
        reason: &str,
        progress: &Progress,
    ) -> io::Result<(Set, Vec<String>)> {
        let _lock = self.snapshot.lock()?;
        match self.write_set(report, status, reason, progress) {
            Err(error) if tree::is_full(&error) => {
                self.snapshot.drop_temporary_files()?;
                let notice = format!(
                    "the turn's temporary files were removed to make room for its changes, after this: {error}"
                );
                Ok((self.write_set(report, status, reason, progress)?, vec![notice]))
            }
            written => Ok((written?, Vec::new())),
        }
    }

    fn write_set(&self, report: &Report, status: ChangeStatus, reason: &str, progress: &Progress) -> io::Result<Set> {
        let snapshot = &self.snapshot;
        let continued = snapshot.record().continued.as_ref();
        let now = Timestamp::now();
        let mut set = Set {
            format: FORMAT,
            id: snapshot.record().id.clone(),
            project: self.rules.project.clone(),
            conversation: snapshot.record().conversation.clone(),
            created: now,
            updated: now,
            status,
            summary: String::new(),
            is_sensitive: false,
            question: snapshot.record().purpose.question.clone(),
            reason: reason.into(),
            check: self.check.clone(),
            is_partial: !self.left_out.is_empty() || continued.is_some_and(|continued| continued.is_partial),
            is_routine: self.doubt(u64::MAX).is_none(),
            includes: continued.map(|continued| continued.sets.clone()).unwrap_or_default(),
            is_divided: false,
            generation: 0,
            held_bytes: None,
            folder: snapshot.folder().into(),
        };
        let hold = || self.hold(&set.held(0), progress);
        let mut made = disk::while_writing_out(&set.folder, self.entries.len(), hold)?;
        self.hold_objects()?;
        let contents = Contents {
            entries: self.entries_with_texts()?,
            mounts: self.mounts.clone(),
            stale: self.stale.clone(),
            repositories: self.repositories(),
            git: self.git_program().filter(|_| !self.git_folders.is_empty()),
            home: self.names().home.map(Path::to_owned),
        };
        set.summarise(&contents);
        set.held_bytes = Some(contents.held_bytes(status));
        made.extend([
            contents.write_in(&set.folder)?,
            set::write_report(report, &set.folder)?,
            set.folder.join(texts::FILE),
        ]);
        made.extend(set.folder.ancestors().take(2).map(Path::to_owned));
        disk::sync(&made)?;
        progress.go_on()?;
        set.commit()?;
        // Until now the view was whole, in case of a crash. A second name would make each file a hard link.
        self.contents.values().filter(|file| self.is_staged(file)).for_each(|staged| _ = fs::remove_file(staged));
        Sets::retire_start(self);
        Ok(set)
    }

    /// Each text file that is changed gets a copy of its new content, beside that of its old.
    fn entries_with_texts(&self) -> io::Result<Vec<Entry>> {
        let (mut entries, texts) = (self.entries.clone(), Texts::of(self.snapshot.folder()));
        for (at, new) in
            self.entries.iter().enumerate().filter(|(_, it)| it.from.is_none() && !it.stays() && !it.is_in_git())
        {
            let old = new.made_from.as_ref().and_then(|old| entry::position(&self.entries, old)).unwrap_or(at);
            let Entry { path, before: Some(before), .. } = &mut entries[old] else { continue };
            let is_its_own = |text: &Vec<u8>| match &before.content {
                Some(content) => *content == ash_shared::sha256(text),
                None => self.cover(path).is_none() && before.is_still_at(path),
            };
            if new.after.is_some()
                && before.text.is_none()
                && let Some(text) = read_text(path).filter(is_its_own)
            {
                (before.content, before.text) = (Some(ash_shared::sha256(&text)), texts.add(&text)?);
            }
            let text = self.contents.get(&new.path).filter(|_| before.text.is_some()).and_then(|it| read_text(it));
            if let Some((after, text)) = entries[at].after.as_mut().zip(text) {
                after.text = texts.add(&text)?;
            }
        }
        Ok(entries)
    }

    /// Of one that goes, undo brings back only files.
    pub(super) fn repositories(&self) -> Vec<Repository> {
        let is_kept = |git: &&GitFolder| git.life == Life::Lasts || git.stored.is_new;
        self.git_folders.iter().filter(is_kept).map(|git| git.stored.clone()).collect()
    }

    fn hold_objects(&self) -> io::Result<()> {
        let folder = self.snapshot.folder();
        tree::remove(&folder.join(OBJECTS))?;
        for git in self.git_folders.iter().filter(|git| git.life == Life::Lasts) {
            let mut files = git.objects.clone();
            // Through another name, a later change to an ordinary file would reach the object.
            let is_shared = |file: &Path| file.metadata().is_ok_and(|status| status.nlink() > 1);
            for ObjectFile { file, .. } in &mut files {
                if is_shared(file) || !self.is_staged(file) || !self.snapshot.own_attributes(file).is_empty() {
                    let own = self.snapshot.spare_file();
                    copy::file(file, &own)?;
                    *file = own;
                }
            }
            objects::add(&files, &objects_folder(folder, git.path()))?;
        }
        Ok(())
    }

    /// Returns what it has made.
    fn hold(&self, held: &Path, progress: &Progress) -> io::Result<Vec<PathBuf>> {
        tree::remove(held)?;
        private::create_folder(held)?;
        progress.begin("the changes to be kept", self.entries.len());
        let mut made: Vec<_> = held.ancestors().take(2).map(Path::to_owned).collect();
        let mut inheritance = Inheritance::of(self);
        for entry in &self.entries {
            progress.go_on()?;
            progress.advance();
            let Some(after) = entry.after.as_ref().filter(|_| entry.from.is_none() && !entry.stays()) else { continue };
            let slot = held.join(entry.slot.to_string());
            self.hold_one(entry, after, &slot, &mut inheritance).map_err(at(&entry.path))?;
            made.push(slot);
        }
        Ok(made)
    }

    /// Gives it what it would have had if it had been written in place. A folder stays open until it is applied.
    fn hold_one(&self, entry: &Entry, after: &Node, slot: &Path, inheritance: &mut Inheritance) -> io::Result<()> {
        let staged = self.contents.get(&entry.path).ok_or(io::ErrorKind::InvalidData)?;
        match after.kind {
            Kind::Folder => fs::create_dir(slot).map(|()| acl::copy(staged, slot))?,
            Kind::Link => symlink(fs::read_link(staged)?, slot)?,
            Kind::File if let Some(secret) = &entry.copy_of => copy::file(secret, slot)?,
            Kind::File if !self.is_staged(staged) => copy::file(staged, slot)?,
            Kind::File => {
                let marks = self.snapshot.own_attributes(staged);
                // The slot is the staged file under another name, so a crash must not leave it with another mode.
                if self.takes_after_real(entry, after) || !marks.is_empty() {
                    self.snapshot.open_to_owner(staged, after.mode)?;
                }
                fs::hard_link(staged, slot).or_else(|_| copy::file(staged, slot))?;
                let original =
                    entry.made_from.as_ref().and_then(|old| entry::find(&self.entries, old)).unwrap_or(entry);
                if original.before.as_ref().is_some_and(|before| before.kind == Kind::File && before.holes > 0) {
                    // Its content is right without them.
                    let _ = copy::restore_holes(&original.path, slot);
                }
                marks.into_iter().try_for_each(|name| rustix::fs::lremovexattr(slot, &name[..]))?;
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
        if self.takes_after_real(entry, after) {
            disk::inherit(&entry.path, slot);
        } else {
            inheritance.pass_on(entry, staged, slot);
        }
        match after.kind {
            Kind::Link => Ok(()),
            Kind::Folder => tree::set_mode(slot, after.mode | 0o700),
            // Its text may yet have to be read. Applying it sets the mode in any case.
            _ => tree::set_mode(slot, after.mode | 0o400),
        }
    }

    /// The content of a large file that was moved is the real file itself.
    fn is_staged(&self, content: &Path) -> bool {
        content.starts_with(self.snapshot.folder())
    }

    fn takes_after_real(&self, entry: &Entry, after: &Node) -> bool {
        entry.before.as_ref().is_some_and(|before| before.kind == after.kind)
            && !after.is_folder()
            && after.same_as.is_none()
    }
}

impl Set {
    /// The error that applying it would give.
    pub fn conflict(&self, obstacles: Obstacles) -> ChangeError {
        let conflict = |contents: Contents| apply::conflict(self, &contents.entries, Direction::Apply, obstacles);
        self.contents().map_or_else(ChangeError::Storage, conflict)
    }
}

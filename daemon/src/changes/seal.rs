//! Makes a set of a survey. Only plain files, folders and links pass from the stage, with none of the overlay's marks.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, lchown, symlink},
    path::{Path, PathBuf},
};

use ash_shared::private;
use jiff::Timestamp;

use super::{
    Direction, Set, Survey,
    apply::Sides,
    disk,
    entry::{Entry, Kind},
    error::at,
    progress::Progress,
    review::{self, Review},
    set::{Contents, FORMAT},
    stage::overlay,
};
use crate::{domain::ChangeStatus, exec::leftovers};

impl Survey {
    /// Makes a pending set, or with no review a discarded one. The stage is of no use afterwards.
    pub fn seal(self, review: Option<&Review>, progress: &Progress) -> io::Result<Set> {
        let (stage, now) = (&self.stage, Timestamp::now());
        let _lock = stage.lock()?;
        let mut set = Set {
            format: FORMAT,
            id: stage.id.clone(),
            project: self.rules.project.clone(),
            conversation: stage.conversation.clone(),
            created: now,
            updated: now,
            status: if review.is_some() { ChangeStatus::Pending } else { ChangeStatus::Discarded },
            summary: review::summary(&self),
            is_sensitive: self.entries.iter().any(Entry::is_sensitive),
            is_partial: !self.left_out.is_empty(),
            generation: 0,
            held_bytes: None,
            released: Default::default(),
            git_state: String::new(),
            folder: stage.folder.clone(),
        };
        let mut made = Vec::new();
        if review.is_some() {
            made = self.hold(&set.held(0), progress)?;
            set.held_bytes = Some(leftovers::disk_use(&[set.held(0)]));
        }
        let repositories = review::ref_changes(&self);
        let Self { entries, mounts, stale, contents, .. } = self;
        made.extend(set.describe(&Contents { entries, mounts, stale, repositories }, review)?);
        made.extend(set.folder.ancestors().take(2).map(Path::to_owned));
        disk::sync(&made)?;
        set.commit()?;
        // Until now the stage was whole, in case of a crash. A second name would make each file a hard link.
        contents.values().for_each(|staged| _ = fs::remove_file(staged));
        Ok(set)
    }

    /// Returns what it has made.
    fn hold(&self, held: &Path, progress: &Progress) -> io::Result<Vec<PathBuf>> {
        leftovers::remove(held)?;
        private::create_folder(held)?;
        progress.begin("the changes to be kept", self.entries.len());
        let sides = Sides::new(&self.entries, Direction::Apply);
        let mut made: Vec<_> = held.ancestors().take(2).map(Path::to_owned).collect();
        for (index, entry) in self.entries.iter().enumerate() {
            progress.advance();
            let Some(after) = entry.after.as_ref().filter(|_| entry.from.is_none() && !entry.is_mode_change()) else {
                continue;
            };
            let slot = held.join(sides.incoming_slot(index));
            match (after.kind, self.contents.get(&entry.path)) {
                (Kind::Folder, _) => fs::create_dir(&slot),
                (Kind::Link, Some(staged)) => symlink(fs::read_link(staged)?, &slot),
                (Kind::File, Some(staged)) => {
                    fs::hard_link(staged, &slot).or_else(|_| fs::copy(staged, &slot).map(drop))
                }
                _ => Err(io::ErrorKind::InvalidData.into()),
            }
            .and_then(|()| adopt(&slot, entry, after.kind, after.mode))
            .map_err(at(&entry.path))?;
            made.push(slot);
        }
        Ok(made)
    }
}

/// Gives it what it would have had if it had been written in place. A folder stays open until it is applied.
fn adopt(slot: &Path, entry: &Entry, kind: Kind, mode: u32) -> io::Result<()> {
    if kind == Kind::File {
        leftovers::set_mode(slot, 0o600)?;
        let marks = disk::attributes(slot).into_iter().filter(|name| name.starts_with(overlay::ATTRIBUTE_PREFIX));
        marks.into_iter().try_for_each(|name| rustix::fs::lremovexattr(slot, &name[..]))?;
    }
    if let Some(old) = &entry.heir_of {
        disk::inherit(old, slot);
    } else if entry.before.as_ref().is_some_and(|before| before.kind == kind) {
        disk::inherit(&entry.path, slot);
    } else if let Some(folder) = entry.path.ancestors().skip(1).find_map(|folder| folder.metadata().ok()) {
        let _ = lchown(slot, None, (folder.mode() & 0o2000 != 0).then(|| folder.gid()));
    }
    match kind {
        Kind::Link => Ok(()),
        Kind::Folder => leftovers::set_mode(slot, mode | 0o700),
        _ => leftovers::set_mode(slot, mode),
    }
}

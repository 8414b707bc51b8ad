//! Makes a set of its own out of some of a set's entries. The rest keep the id, and both keep the status.
//!
//! The new set is put together in the old one's next revision, so that one commit makes both.

use std::{collections::BTreeSet, io, path::Path};

use ash_shared::private;

use super::{
    ChangeError, Set,
    apply::{Journal, Step},
    contents::Contents,
    repository::{Repository, objects_folder},
    set,
};
use crate::{
    domain::set_id,
    files::{
        at, disk,
        tree::{closed_mode, set_mode},
    },
    git::objects,
    view::texts::{self, Texts},
};

/// The caller holds the lock on all sets. Returns the new set.
pub fn divide(set: &Set, contents: &Contents, slots: &BTreeSet<usize>) -> Result<Set, ChangeError> {
    let id = set_id();
    let done = transact(set, contents, slots, &id);
    // An error may come after the commit, so only the disk knows.
    let now = Set::read(&set.folder).map_err(|source| set.stuck(source))?;
    Journal::close(&now)?;
    if now.generation == set.generation {
        return Err(ChangeError::Undivided(done.err().unwrap_or(io::ErrorKind::Other.into())));
    }
    Ok(Set::read(&set.folder.with_file_name(id))?)
}

fn transact(set: &Set, contents: &Contents, slots: &BTreeSet<usize>, id: &str) -> io::Result<()> {
    let mut rest = Set { generation: set.generation + 1, is_divided: true, ..set.clone() };
    // What held the whole back may be in the other half.
    rest.reason = "it was not taken with the rest of its turn's changes".into();
    let folder = rest.revision().join(set::PART);
    let mut part = Set { id: id.into(), is_divided: true, folder, ..set.clone() };
    let (held, report) = (set.held(set.generation), set.report()?);
    private::create_folder(&part.held(part.generation)).map_err(at(&part.folder))?;

    let mut made = vec![part.held(part.generation), part.folder.join("held"), set.folder.clone()];
    for (half, is_part) in [(&mut part, true), (&mut rest, false)] {
        let folder = if is_part { half.folder.clone() } else { half.revision() };
        let mut contents = contents.only(|entry| slots.contains(&entry.slot) == is_part);
        half.summarise(&contents);
        half.held_bytes = Some(contents.held_bytes(set.status));
        if is_part {
            for Repository { folder: git_folder, .. } in &contents.repositories {
                let files = objects::files_in(&objects_folder(&set.folder, git_folder));
                objects::add(&files, &objects_folder(&folder, git_folder))?;
            }
        }
        copy_texts(&mut contents, &set.folder, &folder)?;
        let report = report.only(&contents.entries);
        made.extend([
            contents.write_in(&folder)?,
            set::write_report(&report, &folder)?,
            folder.join(texts::FILE),
            folder,
        ]);
    }
    part.commit()?;
    disk::sync(&made)?;

    let mut steps = Vec::new();
    for slot in slots.iter().map(usize::to_string).filter(|slot| held.join(slot).symlink_metadata().is_ok()) {
        steps.push(take(&held.join(&slot), &part.held(part.generation).join(&slot))?);
    }
    steps.push(Step::Take { path: held, slot: set.held(rest.generation) });
    let journal = Journal { generation: rest.generation, transits: Vec::new(), steps };
    journal.write(set)?;
    journal.steps.iter().try_for_each(|step| step.take().map_err(at(step.path())))?;
    journal.sync()?;
    rest.commit()
}

/// A folder changes its parent only if it can be written to. An entry has its true mode.
fn take(from: &Path, to: &Path) -> io::Result<Step> {
    let status = from.symlink_metadata()?;
    if let Some(mode) = closed_mode(&status).filter(|_| status.is_dir()) {
        set_mode(from, mode | 0o700)?;
    }
    Ok(Step::Take { path: from.into(), slot: to.into() })
}

/// So that freeing one set leaves no copy of its files in the other.
fn copy_texts(contents: &mut Contents, from: &Path, to: &Path) -> io::Result<()> {
    let (old, new) = (Texts::of(from), Texts::of(to));
    new.add(b"")?;
    for node in contents.entries.iter_mut().flat_map(|entry| entry.before.iter_mut().chain(&mut entry.after)) {
        node.text = match old.get(node) {
            Some(text) => new.add(&text)?,
            None => None,
        };
    }
    Ok(())
}

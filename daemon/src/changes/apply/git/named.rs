//! Has git check that all which a set's refs and indexes name is there, and matches its hash.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

use super::update::RefUpdate;
use crate::{
    changes::{
        Set,
        apply::sides::Sides,
        contents::Contents,
        entry,
        repository::objects_folder,
        shadow::{Shadow, Sources},
    },
    files::{content, progress::Progress},
    git::{
        folder,
        index::Index,
        names::{Part, hashes_in, part_of},
        objects,
        refs::Table,
    },
};

const MAX_BYTES: u64 = 64 << 20;

/// Each object, with a path that names it.
type Needed = BTreeMap<String, PathBuf>;

/// Returns the paths that would name something that git lacks. It tells each update what its logs must forget.
pub fn missing(
    set: &Set,
    contents: &Contents,
    sides: &Sides,
    updates: &mut [RefUpdate],
    progress: &Progress,
) -> io::Result<BTreeSet<PathBuf>> {
    let commons: BTreeSet<_> = updates.iter().map(|update| folder::common(&update.folder).to_owned()).collect();
    let mut missing = BTreeSet::new();
    // One that the set brings back whole has its objects among the set's files.
    for common in commons.iter().filter(|common| entry::find(sides.entries, common).is_none_or(|it| it.stays())) {
        let mut updates: Vec<_> = updates.iter_mut().filter(|it| folder::common(&it.folder) == common).collect();
        let mut needed = named_by_files(set, sides, common);
        for update in &updates {
            needed.extend(
                update.changes.needed().into_iter().map(|(hash, name)| (hash.into(), update.folder.join(name))),
            );
        }
        let known: BTreeSet<_> = updates.iter().flat_map(|update| update.now.tips()).collect();
        let named = updates.iter().flat_map(|update| update.changes.named()).chain(needed.keys().map(String::as_str));
        let named: BTreeSet<_> = named.filter(|hash| !known.contains(hash)).collect();
        if named.is_empty() {
            continue;
        }
        progress.begin("git to check its objects", 0);
        let shallow = common.join("shallow");
        let shallow = entry::position(sides.entries, &shallow).map_or(shallow, |index| held(set, sides, index));
        let added = objects::files_in(&objects_folder(&set.folder, common));
        let sources = Sources {
            common: Some(common),
            added: &added,
            hash_bytes: folder::hash_bytes(&common.join("config")),
            shallow,
        };
        let shadow = Shadow::new(&set.folder, contents.git.as_deref(), &sources, progress)?;
        let whole = whole_among(&shadow, &named, &needed, &known)?;
        let lacking: Vec<_> = named.difference(&whole).map(|hash| hash.to_string()).collect();
        missing.extend(lacking.iter().filter_map(|hash| needed.get(hash)).cloned());
        updates.iter_mut().for_each(|update| update.forgotten = lacking.iter().cloned().collect());
    }
    Ok(missing)
}

/// Git says only whether all are whole. So it is asked of all, and then of those that are needed.
fn whole_among<'a>(
    shadow: &Shadow,
    named: &BTreeSet<&'a str>,
    needed: &Needed,
    known: &BTreeSet<&str>,
) -> io::Result<BTreeSet<&'a str>> {
    let is_branch = |path: &Path| path.ancestors().any(|above| above.ends_with("refs/heads")) || path.ends_with("HEAD");
    let commits = needed.iter().filter(|(_, path)| is_branch(path)).map(|(hash, _)| hash.as_str()).collect();
    let mut present = shadow.present(named, &commits)?;
    if !shadow.is_whole(&present, known)? {
        present.retain(|hash| needed.contains_key(*hash));
        if !shadow.is_whole(&present, known)? {
            present.clear();
        }
    }
    Ok(present)
}

pub(super) fn held(set: &Set, sides: &Sides, index: usize) -> PathBuf {
    set.held(set.generation).join(sides.entries[index].slot.to_string())
}

/// By the indexes, the paused operations and the worktrees that the set puts in place.
fn named_by_files(set: &Set, sides: &Sides, common: &Path) -> Needed {
    let mut needed = Needed::new();
    for index in sides.all().filter(|&index| sides.is_brought(index)) {
        let path = sides.path(index);
        let Ok(name) = path.strip_prefix(common) else { continue };
        let name: PathBuf = name.iter().skip(if name.starts_with("worktrees") { 2 } else { 0 }).collect();
        let file = held(set, sides, index);
        let hashes = match part_of(&name) {
            Part::Index => named_by_index(&file, path, common),
            Part::Refs | Part::Operation => {
                let bytes = content::read(&file, MAX_BYTES).unwrap_or_default();
                let of_table = Table::parse(&bytes).map(|table| table.to_refs().tips().map(String::from).collect());
                of_table.unwrap_or_else(|| hashes_in(&name, &String::from_utf8_lossy(&bytes)))
            }
            _ => continue,
        };
        needed.extend(hashes.into_iter().map(|hash| (hash, path.to_owned())));
    }
    needed
}

/// But for what the real index names too.
fn named_by_index(held: &Path, real: &Path, common: &Path) -> Vec<String> {
    let new = Index::read_among(held, &[real.parent().unwrap_or(common)]).unwrap_or_default();
    let is_partial = folder::is_partial(common);
    let beyond = new.entries_beyond(&Index::read(real).unwrap_or_default());
    beyond.into_iter().filter(|entry| entry.needs_object(is_partial)).map(|entry| entry.hash()).collect()
}

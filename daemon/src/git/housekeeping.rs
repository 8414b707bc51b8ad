//! Removes the files that `git gc` has replaced, without losing an object.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    bytes::from_hex,
    names::{Part, part_of},
    objects::{self, ObjectFile, is_pack_index},
};
use crate::files::tree;

fn loose_hash(name: &Path) -> Option<Vec<u8>> {
    let hash: String = name.iter().skip(1).map(OsStr::to_string_lossy).collect();
    from_hex(&hash).filter(|_| part_of(name) == Part::LooseObject)
}

/// Those of these files whose objects are all in others too, once `added` are there. All by their names in the folder.
pub fn spare(folder: &Path, names: &[PathBuf], added: &[ObjectFile], hash_bytes: usize) -> BTreeSet<PathBuf> {
    if names.is_empty() {
        return BTreeSet::new();
    }
    let going: HashSet<_> = names.iter().map(|name| name.as_path()).collect();
    let has_pack = |file: &ObjectFile| {
        let pack = file.name.with_extension("pack");
        !going.contains(&*pack) && (folder.join(&pack).is_file() || added.iter().any(|other| other.name == pack))
    };
    let mut real = objects::files_in(&folder.join("objects"));
    real.iter_mut().for_each(|file| file.name = Path::new("objects").join(&file.name));
    let mut staying = HashSet::new();
    for file in real.iter().filter(|file| !going.contains(&*file.name)).chain(added) {
        if is_pack_index(&file.name) && has_pack(file) {
            staying.extend(objects::listed_in(&file.file, hash_bytes).unwrap_or_default());
        }
        staying.extend(loose_hash(&file.name));
    }
    let is_spare_pack = |name: &Path| {
        let is_going = ["idx", "pack"].iter().all(|ending| going.contains(&*name.with_extension(ending)));
        let keep = name.with_extension("keep");
        let listed = || objects::listed_in(&folder.join(name.with_extension("idx")), hash_bytes);
        is_going
            && (going.contains(&*keep) || !folder.join(&keep).exists())
            && listed().is_some_and(|listed| listed.iter().all(|hash| staying.contains(hash)))
    };
    let is_spare = |name: &&PathBuf| match part_of(name) {
        Part::Shortcut => true,
        Part::LooseObject => loose_hash(name).is_some_and(|hash| staying.contains(&hash)),
        Part::Pack => name.extension().is_some_and(|ending| ending == "keep") || is_spare_pack(name),
        _ => false,
    };
    names.iter().filter(is_spare).cloned().collect()
}

/// Removes those that are spare now.
pub fn remove(folder: &Path, names: &[PathBuf], hash_bytes: usize) -> io::Result<()> {
    let spare = spare(folder, names, &[], hash_bytes);
    let packs: Vec<_> = spare.iter().filter(|name| is_pack_index(name)).map(|name| folder.join(name)).collect();
    if !packs.is_empty() {
        // An index of several packs must not outlive one of them.
        for entry in fs::read_dir(folder.join("objects/pack"))?.flatten() {
            if entry.file_name().to_string_lossy().starts_with("multi-pack-index") {
                tree::remove(&entry.path())?;
            }
        }
    }
    for pack in packs {
        ["idx", "rev", "bitmap"].into_iter().try_for_each(|ending| tree::remove(&pack.with_extension(ending)))?;
    }
    for name in &spare {
        tree::remove(&folder.join(name))?;
        if let Some(above) = name.parent().filter(|_| part_of(name) == Part::LooseObject) {
            // It is empty only after its last object.
            let _ = fs::remove_dir(folder.join(above));
        }
    }
    Ok(())
}

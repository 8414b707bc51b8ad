//! Keeps an overlay from copying git's objects, which it does when a file is so much as dated or linked to.

use std::path::Path;

use crate::git::names::{Part, part};

/// A smaller loose object is let be copied, so that a change set holds each that its commits need.
const LARGE_BYTES: u64 = 1 << 20;

/// Git dates an object, or its pack, in place of writing it again.
pub fn is_too_large_to_date(file: &Path) -> bool {
    let names: Vec<_> = file.iter().filter_map(|name| name.to_str()).collect();
    let Some(names) = names.last_chunk::<3>() else { return false };
    match part(names) {
        Part::Pack => file.is_file(),
        Part::LooseObject => file.metadata().is_ok_and(|status| status.len() > LARGE_BYTES),
        _ => false,
    }
}

/// Whether a link is one of those that `git clone` makes of a folder. If it is refused, git copies.
pub fn is_link_to_another_repository(from: &Path, to: &Path) -> bool {
    let is_store = |folder: &&Path| folder.ends_with("objects") && folder.with_file_name("HEAD").is_file();
    let store = |file: &Path| file.ancestors().find(is_store).and_then(|store| store.canonicalize().ok());
    store(from).is_some_and(|own| store(to).is_some_and(|other| other != own))
}

//! Hard links that an undo removes.

use std::path::Path;

use super::Sides;
use crate::{changes::entry, files::disk::file_id_at};

/// Whether what an entry takes away is only a hard link to a file that stays in the project.
pub fn is_spare_name(sides: &Sides, index: usize) -> bool {
    let other = sides.now(index).and_then(|now| now.same_as.as_deref()).filter(|_| sides.is_removed(index));
    let stays = |other: &&Path| entry::position(sides.entries, other).is_none_or(|other| !sides.is_removed(other));
    other.filter(stays).and_then(file_id_at).is_some_and(|other| Some(other) == file_id_at(sides.path(index)))
}

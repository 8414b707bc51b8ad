//! What must be known of a copy's changes before they are applied.

use std::{
    fs,
    path::{Path, PathBuf},
};

use aho_corasick::AhoCorasick;
use rustix::fs::CWD;

use super::{
    differences::Difference,
    layer_copy::LayerCopy,
    listing::{Doubt, Entry, Role, real_version},
};
use crate::{
    files::{content, status::Status},
    view::{node::Node, overlay::Overlay},
};

/// Tells the view of each changed file whose real one is not what the copy was made from. Its own times do not show
/// that if a folder was renamed, or if it is mapped. It must come before the changes are collected.
pub fn note_outdated(overlay: &mut Overlay, copy: &LayerCopy, difference: &Difference) {
    difference.visit(&copy.root, &mut |path, _| {
        let real = Status::at(CWD, path.as_os_str()).ok();
        let is_outdated = |listed: &Entry| {
            let is_of_a_real_file = matches!(listed.role, Role::Real | Role::Linked) && !listed.status.is_folder();
            let is_current = real.map(|real| real_version(&real)) == Some(listed.version);
            is_of_a_real_file && (!is_current || listed.doubt == Doubt::HasWriter)
        };
        match copy.listed(path) {
            None if real.is_some_and(|real| !real.is_folder()) => overlay.note_outdated(path, None),
            Some(listed) if is_outdated(listed) => overlay.note_outdated(path, Some(Node::like(&listed.status))),
            _ => {}
        }
    });
}

/// Where no supervisor refuses the move of something that the copy lacks, that is staged as its deletion. It must come
/// before the changes are collected.
pub fn note_uncopied_losses(overlay: &mut Overlay, copy: &LayerCopy, difference: &Difference) {
    let losses = &mut overlay.record.findings.uncopied_losses;
    difference.visit(&copy.root, &mut |path, difference| {
        if !difference.is_same_file
            && let Some(listed) = copy.listed(path)
        {
            losses.extend(copy.left_out.iter().map(PathBuf::from).filter(|folder| folder.starts_with(path)));
            if listed.role == Role::Uncopied {
                losses.insert(path.into());
            }
        }
    });
}

/// Where programs run in the copy under its own path, what they write may name that, as a virtual environment does. It
/// must come after the changes are collected.
pub fn note_path_of_copy(overlay: &mut Overlay, root: &Path, difference: &Difference) {
    let Ok(finder) = AhoCorasick::new([overlay.work_folder().as_os_str().as_encoded_bytes()]) else { return };
    let names_it = |staged: &Path| match fs::read_link(staged) {
        Ok(target) => finder.is_match(target.as_os_str().as_encoded_bytes()),
        Err(_) if !staged.is_file() => false,
        Err(_) => content::open(staged).is_ok_and(|file| finder.stream_find_iter(file).next().is_some()),
    };
    let upper = overlay.upper(root);
    let with_path = &mut overlay.record.findings.with_path_of_copy;
    difference.visit(root, &mut |path, _| {
        if names_it(&upper.join(path.strip_prefix(root).unwrap_or(path))) {
            with_path.insert(path.into());
        } else {
            with_path.remove(path);
        }
    });
}

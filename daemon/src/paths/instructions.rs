//! The files that a model is later told to follow: a project's notes, and skills.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{
    Disk,
    secrets::is_in_a_package,
    skills::{MAX_DEPTH, SKILL_FILE, SKILLS_FOLDER},
};

/// In any letter case. The first that a folder has is its notes.
pub const NOTES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// Those in one folder, in the order in which they count.
pub fn notes_in(folder: &Path, disk: &dyn Disk) -> Vec<PathBuf> {
    let rank = |name: &OsStr| {
        let position = NOTES.iter().position(|known| name.eq_ignore_ascii_case(known))?;
        Some((position, name != NOTES[position]))
    };
    let ranked = disk.names_in(folder).into_iter().filter_map(|name| Some((rank(&name)?, folder.join(name))));
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort();
    ranked.into_iter().map(|(_, path)| path).collect()
}

/// By its names alone. Nobody asks a question in an installed package.
pub fn is_named_as_instructions(path: &Path) -> bool {
    let names: Vec<_> = path.iter().collect();
    let is_skills =
        |pair: &[&OsStr]| pair.iter().zip(SKILLS_FOLDER.split('/')).all(|(it, known)| it.eq_ignore_ascii_case(known));
    let is_last = |last: &&OsStr| NOTES.iter().any(|known| last.eq_ignore_ascii_case(known)) || is_skills(&[last]);
    (names.last().is_some_and(is_last) || names.windows(2).any(is_skills)) && !is_in_a_package(path)
}

/// What a folder's notes and skills lead to, and the links on the way. It need not exist yet.
pub fn linked_from(folder: &Path, disk: &dyn Disk) -> Vec<PathBuf> {
    let notes = notes_in(folder, disk).into_iter().flat_map(|notes| behind(&notes, disk));
    notes.chain(linked_from_skills(&folder.join(SKILLS_FOLDER), disk)).collect()
}

/// The same for one folder of skills.
pub fn linked_from_skills(skills: &Path, disk: &dyn Disk) -> Vec<PathBuf> {
    let mut linked = behind(skills, disk);
    linked.extend(linked_in(skills, MAX_DEPTH, disk));
    // A project that is itself a skill is not all instructions.
    linked.retain(|place| !skills.starts_with(place));
    linked
}

/// It enters no link, as all that lies behind one counts.
fn linked_in(folder: &Path, depth: usize, disk: &dyn Disk) -> Vec<PathBuf> {
    let mut linked = Vec::new();
    for inner in disk.names_in(folder).into_iter().map(|name| folder.join(name)) {
        let file = inner.join(SKILL_FILE);
        if disk.has_link(&inner) || disk.has_link(&file) {
            linked.extend(behind(&inner, disk));
            linked.extend(behind(&file, disk));
        } else if depth > 1 && !disk.has(&file) && !inner.ends_with(".git") {
            linked.extend(linked_in(&inner, depth - 1, disk));
        }
    }
    linked
}

fn behind(path: &Path, disk: &dyn Disk) -> Vec<PathBuf> {
    let (mut steps, end) = disk.follow(path);
    steps.retain(|step| disk.has_link(step));
    if !steps.is_empty() {
        steps.extend(end);
    }
    steps
}

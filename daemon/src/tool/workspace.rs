//! The model's lasting notes, and `inventory.md`, which lists each with its purpose.

use std::{
    path::Path,
    sync::{Mutex, PoisonError},
};

use ash_shared::terminal_text::{shorten, strip};

use super::{FileError, beneath};

pub const MAX_NOTE_BYTES: usize = 64 << 10;
const MAX_NOTES: usize = 500;
const INVENTORY: &str = "inventory.md";

pub fn is_inventory(path: &Path) -> bool {
    path.as_os_str().eq_ignore_ascii_case(INVENTORY)
}

pub fn keep(folder: &Path, path: &Path, content: &str, purpose: &str) -> Result<(), FileError> {
    // Two conversations may add a note at once.
    static WRITING: Mutex<()> = Mutex::new(());
    if is_inventory(path) {
        return Err(FileError::Workspace("ash keeps inventory.md itself; choose another name"));
    }
    if content.len() > MAX_NOTE_BYTES {
        return Err(FileError::Workspace("a note holds at most 64 KiB"));
    }
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    let inventory = beneath::read(folder, Path::new(INVENTORY))?
        .map_or("# Notes\n\n".into(), |bytes| crate::domain::decode(&bytes).0);
    let label = format!("- `{}`: ", path.display());
    let mut lines: Vec<_> = inventory.lines().filter(|line| !line.starts_with(&label)).map(String::from).collect();
    if lines.iter().filter(|line| line.starts_with("- `")).count() >= MAX_NOTES {
        return Err(FileError::Workspace("the workspace holds 500 notes already; replace one"));
    }
    lines.push(label + &shorten(&strip(purpose).split_whitespace().collect::<Vec<_>>().join(" "), 200));
    beneath::write(folder, path, content.as_bytes())?;
    Ok(beneath::write(folder, Path::new(INVENTORY), (lines.join("\n") + "\n").as_bytes())?)
}

//! Carries out an authorized file operation, or shows what it would change.

use std::{io, time::Duration};

use super::{beneath, capped, workspace};
use crate::policy::{Area, FileAction, FileOperation};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("there is no such file")]
    Missing,
    #[error("the file is not UTF-8 text")]
    NotText,
    #[error("old_text matches {0} times, and must match once")]
    Matches(usize),
    #[error("{0}")]
    Workspace(&'static str),
}

pub fn perform(action: &FileAction, output_max: usize) -> Result<String, FileError> {
    let FileAction { area, folder, path, operation } = action;
    let Some(Change { after, .. }) = change(action)? else {
        return match (beneath::read(folder, path)?, area) {
            (Some(note), Area::Workspace) => Ok(capped(&note, output_max.max(workspace::MAX_NOTE_BYTES))),
            (Some(bytes), _) => Ok(capped(&bytes, output_max)),
            (None, Area::Workspace) if workspace::is_inventory(path) => Ok("There are no notes yet.".into()),
            (None, _) => Err(FileError::Missing),
        };
    };
    if *area != Area::Project {
        ash_shared::private::create_folder(folder)?;
    }
    match operation {
        FileOperation::Write { purpose: Some(purpose), .. } => workspace::keep(folder, path, &after, purpose)?,
        _ => beneath::write(folder, path, after.as_bytes(), *area == Area::Project)?,
    }
    Ok(format!(
        "Wrote {} bytes to {}",
        after.len(),
        if *area == Area::Workspace { path.clone() } else { folder.join(path) }.display()
    ))
}

pub fn diff(action: &FileAction) -> Result<String, FileError> {
    let Some(Change { before, after }) = change(action)? else { return Ok(String::new()) };
    let name = action.folder.join(&action.path).display().to_string();
    // Split here, as the library would also end a line at CR, and show a "+" that is not in the text.
    let [old, new] =
        [before.as_deref().unwrap_or_default(), &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff =
        similar::TextDiff::configure().timeout(Duration::from_secs(1)).newline_terminated(true).diff_slices(&old, &new);
    let mut shown = diff.unified_diff().header(if before.is_some() { &name } else { "/dev/null" }, &name).to_string();
    if let FileOperation::Write { purpose: Some(purpose), .. } = &action.operation {
        shown += &format!("purpose: {purpose:?}\n");
    }
    Ok(shown)
}

struct Change {
    /// `None` for a new file.
    before: Option<String>,
    after: String,
}

/// `None` for a read.
fn change(action: &FileAction) -> Result<Option<Change>, FileError> {
    if matches!(action.operation, FileOperation::Read) {
        return Ok(None);
    }
    let before = beneath::read(&action.folder, &action.path)?
        .map(String::from_utf8)
        .transpose()
        .map_err(|_| FileError::NotText)?;
    let after = match &action.operation {
        FileOperation::Write { content, .. } => content.clone(),
        FileOperation::Append(content) => before.clone().unwrap_or_default() + content,
        FileOperation::Edit { old, new } => edited(before.as_deref().ok_or(FileError::Missing)?, old, new)?,
        FileOperation::Read => return Ok(None),
    };
    Ok(Some(Change { before, after }))
}

fn edited(text: &str, old: &str, new: &str) -> Result<String, FileError> {
    // The model is shown every file with LF line ends.
    let is_crlf = text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let as_in_file = |part: &str| if is_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.into() };
    let old = as_in_file(old);
    match (text.find(&old), text.rfind(&old)) {
        (Some(first), Some(last)) if first == last => Ok(text.replacen(&old, &as_in_file(new), 1)),
        (Some(_), _) => Err(FileError::Matches(text.matches(&old).count().max(2))),
        (None, _) => Err(FileError::Matches(0)),
    }
}

//! Carries out an authorized file operation, or shows what it would change.

use std::{
    io,
    time::{Duration, Instant},
};

use super::{
    FileError, Outcome, beneath, page,
    rewrite::{self, Matches},
    workspace,
};
use crate::{
    changes::review,
    domain::marker::Marker,
    paths::{self, RealDisk},
    policy::{Area, FileAction, FileOperation, Scope},
    view::{Runner, View},
};

const KEPT: &str = ". Its line ends, byte order mark and control characters, which you are not shown, were kept. To \
                    change those, write the file with exact set to true.";

pub fn perform(action: &FileAction, runner: &Runner, view: &mut View) -> Result<Outcome, FileError> {
    let (FileAction { area, folder, path, operation, .. }, output_max) = (action, runner.settings.tools.output_max);
    if *area == Area::Project {
        view.begin_file_call(match operation {
            FileOperation::Write { content, .. } => Some(content.len()),
            _ => None,
        });
        match operation {
            FileOperation::Read(_) => {
                view.remember_as_read(&paths::project_of(&runner.settings.caller.cwd), folder.join(path))
            }
            _ => view.remember(folder, [folder.join(path)]),
        }
    }
    if let (FileOperation::Read(lines), Area::Project | Area::Scratch) = (operation, area) {
        return page::read(&path.to_string_lossy(), &read(action, view)?, *lines, runner.settings);
    }
    let Some(Change { before, after }) = change(action, view)? else {
        return match content(action, view)? {
            Some(note) => Ok(Outcome::capped(&note, output_max.max(workspace::MAX_NOTE_BYTES))),
            None if workspace::is_inventory(path) => Ok(Outcome::ok("There are no notes yet.")),
            None => Err(FileError::Missing),
        };
    };
    if *area != Area::Project {
        ash_shared::private::create_folder(folder)?;
    }
    match operation {
        FileOperation::Write { purpose: Some(purpose), .. } => workspace::keep(folder, path, &after, purpose)?,
        _ if *area == Area::Project => {
            view.write(&Scope::new(runner.settings, action.facts.clone(), &RealDisk), path, after.as_bytes())?
        }
        _ => beneath::write(folder, path, after.as_bytes())?,
    }
    let was_restyled = match operation {
        FileOperation::Write { content, .. } => *content != after,
        _ => before.is_some_and(|before| before == after && before.contains('\r')),
    };
    Ok(Outcome::ok(format!(
        "{} {} bytes to {}{}",
        if *area == Area::Project { "Staged" } else { "Wrote" },
        after.len(),
        if *area == Area::Workspace { path.clone() } else { folder.join(path) }.display(),
        if was_restyled { KEPT } else { "" }
    )))
}

pub fn diff(action: &FileAction, view: &View) -> Result<String, FileError> {
    let Some(Change { before, after }) = change(action, view)? else {
        return read(action, view).map(|_| String::new());
    };
    let name = action.folder.join(&action.path).display().to_string();
    let names = (if before.is_some() { &name } else { "/dev/null" }, &*name);
    let mut shown =
        review::unified(&before.unwrap_or_default(), &after, Some(names), Instant::now() + Duration::from_secs(1));
    if let FileOperation::Write { purpose: Some(purpose), .. } = &action.operation {
        shown += &format!("purpose: {purpose:?}\n");
    }
    Ok(shown)
}

pub(super) fn read(action: &FileAction, view: &View) -> Result<Vec<u8>, FileError> {
    content(action, view)?.ok_or(FileError::Missing)
}

/// With what the turn has staged. `None` if there is no such file.
fn content(action: &FileAction, view: &View) -> io::Result<Option<Vec<u8>>> {
    let place = match action.area {
        Area::Project => view.locate(&action.folder, &action.path),
        Area::Scratch | Area::Workspace => Some((action.folder.clone(), action.path.clone())),
    };
    place.map_or(Ok(None), |(folder, path)| beneath::read(&folder, &path))
}

pub(super) struct Change {
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

/// `None` for a read.
pub(super) fn change(action: &FileAction, view: &View) -> Result<Option<Change>, FileError> {
    if action.operation.is_read() {
        return Ok(None);
    }
    let before = content(action, view)?.map(String::from_utf8).transpose().map_err(|_| FileError::NotText)?;
    let text = before.as_deref().unwrap_or_default();
    let after = match &action.operation {
        FileOperation::Write { content, exact: true, .. } => content.clone(),
        FileOperation::Write { content, .. } => rewrite::replace(text, content),
        FileOperation::Append(content) => rewrite::append(text, content),
        FileOperation::Edit { .. } if before.is_none() => return Err(FileError::Missing),
        FileOperation::Edit { old, new } => rewrite::edit(text, old, new).map_err(|Matches(count)| match count {
            0 if Marker::added("", old).is_some() => FileError::MarkerInMatch,
            _ => FileError::Matches(count),
        })?,
        FileOperation::Read(_) => return Ok(None),
    };
    Ok(Some(Change { before, after }))
}

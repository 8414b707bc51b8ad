//! Carries out an authorized file operation, or shows what it would change.

use std::{
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    FileError, Outcome, beneath, look_alike, page,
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
    let twin = if before.is_none() { similar_file(action, view) } else { None };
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
    let outcome = Outcome::ok(format!(
        "{} {} bytes to {}{}",
        if *area == Area::Project { "Staged" } else { "Wrote" },
        after.len(),
        if *area == Area::Workspace { path.clone() } else { folder.join(path) }.display(),
        if was_restyled { KEPT } else { "" }
    ));
    let Some(twin) = twin else { return Ok(outcome) };
    let twin = look_alike::quoted(&twin.to_string_lossy());
    Ok(outcome.with_note(format!("[That is a new file. Another has a name like it; as JSON, its path is: {twin}]")))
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

fn read(action: &FileAction, view: &View) -> Result<Vec<u8>, FileError> {
    content(action, view)?.ok_or_else(|| missing(action, view))
}

fn missing(action: &FileAction, view: &View) -> FileError {
    similar_file(action, view).map_or(FileError::Missing, FileError::Misnamed)
}

/// Outside the project, the user has allowed one path and no look at its folder.
fn similar_file(action: &FileAction, view: &View) -> Option<PathBuf> {
    if action.area != Area::Project || !action.facts.is_project(&action.folder) {
        return None;
    }
    let places = |inner: &Path| {
        let staged = view.locate(&action.folder, inner).map(|(folder, path)| folder.join(path));
        [action.folder.join(inner)].into_iter().chain(staged).collect()
    };
    let similar = look_alike::similar_path(&action.path, places)?;
    let (folder, path) = view.locate(&action.folder, &similar)?;
    (folder.join(path).is_file() && !action.facts.secrets.hides(&action.folder.join(&similar))).then_some(similar)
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
        // As models write a new file when they have only this tool in mind.
        FileOperation::Edit { old, new } if old.is_empty() && text.is_empty() => new.clone(),
        FileOperation::Edit { old, .. } if old.is_empty() => return Err(FileError::NothingToMatch),
        FileOperation::Edit { .. } if before.is_none() => return Err(missing(action, view)),
        // With a CR in the file, the model may be trying to change its line ends, and is told how.
        FileOperation::Edit { old, new } if old == new && !text.contains('\r') => return Err(FileError::NoChange),
        FileOperation::Edit { old, new } => rewrite::edit(text, old, new).map_err(|Matches(count)| match count {
            0 if Marker::added("", old).is_some() => FileError::MarkerInMatch,
            0 if let Some(near) = look_alike::nearest(text, old) => FileError::NearMiss(near),
            _ => FileError::Matches(count),
        })?,
        FileOperation::Read(_) => return Ok(None),
    };
    Ok(Some(Change { before, after }))
}

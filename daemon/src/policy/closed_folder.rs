//! With no view, Landlock lets a folder gain or lose entries only if nothing protected lies beneath it. A command that
//! needs more would fail, or stop halfway, after the user had approved it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Scope, table::Profile};
use crate::paths;

/// Past this many entries the command is left to the sandbox.
const MAX_ENTRIES: usize = 50_000;

/// A folder that the command must change, and cannot.
pub fn find(args: &[String], profile: &Profile, scope: &Scope) -> Option<PathBuf> {
    let operands = args.iter().filter(|argument| !argument.starts_with('-'));
    let mut operands: Vec<_> = operands.map(|operand| scope.cwd.join(operand)).collect();
    let mut folders = Vec::new();
    if profile.creates
        && let Some(last) = operands.pop()
    {
        let is_target = !last.exists() || (last.is_dir() && !operands.is_empty());
        folders.extend(last.ancestors().find(|folder| is_target && folder.is_dir()).map(Path::to_owned));
    }
    let removed = operands.iter().filter(|operand| profile.removes && operand.symlink_metadata().is_ok());
    folders.extend(removed.filter_map(|operand| operand.parent().map(Path::to_owned)));
    let folders = paths::secrets::canonical(folders);
    folders.into_iter().find(|folder| folder.starts_with(&scope.project) && holds_protected(folder, scope))
}

fn holds_protected(top: &Path, scope: &Scope) -> bool {
    let (mut folders, mut room) = (std::collections::VecDeque::from([top.to_owned()]), MAX_ENTRIES);
    while let Some(folder) = folders.pop_front() {
        let rules = scope.secrets.in_folder(&folder);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(room) {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if rules.forbids_writing(&entry.file_name(), is_folder) {
                return true;
            }
            folders.extend(is_folder.then(|| entry.path()));
            room -= 1;
        }
    }
    false
}

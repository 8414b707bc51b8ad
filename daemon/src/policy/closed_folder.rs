//! With no view, Landlock lets a folder gain or lose entries only if nothing protected lies beneath it. A command that
//! needs more would fail, or stop halfway, after the user had approved it.

use std::path::{Path, PathBuf};

use super::{Scope, table::Profile};

/// A folder that the command must change, and cannot.
pub fn find(args: &[String], profile: &Profile, scope: &Scope) -> Option<PathBuf> {
    let disk = scope.disk;
    let operands = args.iter().filter(|argument| !argument.starts_with('-'));
    let mut operands: Vec<_> = operands.map(|operand| scope.cwd.join(operand)).collect();
    let mut folders = Vec::new();
    if profile.creates
        && let Some(last) = operands.pop()
        && (!disk.has(&last) || (disk.has_folder(&last) && !operands.is_empty()))
    {
        folders.extend(last.ancestors().find(|folder| disk.has_folder(folder)).map(Path::to_owned));
    }
    if profile.removes {
        let removed = operands.iter().filter(|operand| disk.has_entry(operand));
        folders.extend(removed.filter_map(|operand| operand.parent().map(Path::to_owned)));
    }
    let is_closed =
        |folder: &PathBuf| folder.starts_with(&scope.project) && disk.holds_protected(folder, &scope.secrets);
    disk.resolve_all(&folders).into_iter().find(is_closed)
}

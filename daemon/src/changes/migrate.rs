//! Reads a set of format 1 as one of format 2.
//!
//! Format 1 named a held file by its entry's position, and held a new or deleted folder with all that was in it. It
//! moved a renamed folder file by file, and stored its review as finished text.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    contents::Contents,
    entry::Entry,
    review::{Report, Review},
};
use crate::{
    files::{at, read_json, time},
    view::node::Node,
};

/// Format 1 could not divide a set.
pub fn record(stored: &mut Value) {
    if let Some(stored) = stored.as_object_mut() {
        stored.entry("is_divided").or_insert(false.into());
    }
}

/// It also takes its own result, which an upgrade that was interrupted leaves beside the old record.
pub fn contents(file: &Path, project: &Path, summary: &str) -> io::Result<Contents> {
    let mut stored: Value = read_json(file)?;
    let mut renamed = HashSet::new();
    let entries = stored.get_mut("entries").and_then(Value::as_array_mut).into_iter().flatten();
    for (slot, entry) in entries.filter_map(Value::as_object_mut).enumerate() {
        entry.entry("slot").or_insert(slot.into());
        if let Some(old) = entry.remove("heir_of").filter(|old| renamed.insert(old.to_string())) {
            entry.insert("from".into(), old);
        }
    }
    if let Some(stored) = stored.as_object_mut() {
        stored.entry("repositories").or_insert(json!([]));
        stored.entry("home").or_insert(Value::Null);
    }
    let mut contents: Contents = serde_json::from_value(stored).map_err(|error| at(file)(error.into()))?;
    contents.home = contents.home.or_else(|| home(project, summary));
    // It does not say which files a commit holds, so all go with it.
    let has_git = contents.entries.iter().any(Entry::is_in_git);
    for entry in &mut contents.entries {
        entry.goes_with_git = has_git;
        // A write gives a file both times at once, and little else follows within seconds.
        let is_set = |after: &Node| time::time_of(after.changed).0.abs_diff(after.modified.0) > 2;
        entry.is_time_set = entry.after.as_ref().is_some_and(is_set);
        // It changed no time of a file or folder that stayed.
        if let (true, Some(before), Some(after)) = (entry.stays(), &entry.before, &mut entry.after) {
            after.modified = before.modified;
        }
    }
    Ok(contents)
}

/// As far as its summary shows it.
fn home(project: &Path, summary: &str) -> Option<PathBuf> {
    let inner = Path::new(summary.rsplit_once(" ~")?.1.trim_start_matches('/'));
    project.ancestors().nth(inner.iter().count()).filter(|_| project.ends_with(inner)).map(Path::to_owned)
}

pub fn report(file: &Path) -> io::Result<Report> {
    read_json::<Review>(file).map(Report::worded).or_else(|_| read_json(file))
}

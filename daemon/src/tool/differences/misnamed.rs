//! Points a call that has not found a file to one in the project whose name looks the same.

use std::{collections::BTreeSet, path::Path};

use nix::errno::Errno;

use super::{call::Call, paths::error_in};
use crate::tool::look_alike::{quoted, similar_path};

const MAX_LINES: usize = 5;

pub fn notes(call: &Call) -> BTreeSet<String> {
    let lines = call.stderr.lines().filter(|line| error_in(line) == Some(Errno::ENOENT)).take(MAX_LINES);
    let note = |similar: String| format!("[A file has a name like that; as JSON, its path is: {}]", quoted(&similar));
    lines.filter_map(|line| names_in(line).find_map(|name| similar(name, call))).map(note).collect()
}

/// What stands between quotes or colons. The first field names the program.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let quoted = |quote| line.split(quote).skip(1).step_by(2);
    let fields = line.split(": ").skip(1).map(|field| field.trim_start_matches("can't read "));
    quoted(&['\''][..]).chain(quoted(&['"'])).chain(quoted(&['‘', '’'])).chain(fields)
}

fn similar(name: &str, call: &Call) -> Option<String> {
    let folder = &call.settings.caller.cwd;
    let path = Path::new(name.trim_start_matches("./"));
    let similar = similar_path(path.strip_prefix(folder).unwrap_or(path), |inner| vec![folder.join(inner)])?;
    let whole = folder.join(&similar);
    (call.facts.is_project(&whole) && !call.facts.secrets.hides(&whole)).then(|| similar.to_string_lossy().into())
}

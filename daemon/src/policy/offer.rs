//! A command for the user to run. It is theirs to judge, so it must not rest on a file that they have not seen.

use std::path::{Component, Path, PathBuf};

use super::{Refusal, Scope};
use crate::paths::places;

#[derive(Debug)]
pub struct Offer {
    pub command: String,
    pub why: String,
}

/// It goes by words, so a command can still be made to find such a file. The user then sees that it is made so.
pub(super) fn check(offer: &Offer, scope: &Scope) -> Result<(), Refusal> {
    let home = &scope.settings.home;
    let text = with_folders(&offer.command.replace(['"', '\'', '\\', '{', '}'], ""), scope);
    let paths = paths(&text, scope);
    let is_unseen = |folder: &PathBuf| {
        let is_within = |path: &PathBuf| {
            may_lie_in(path, folder) || scope.disk.anchored(path).is_some_and(|it| it.starts_with(folder))
        };
        text.contains(&*folder.to_string_lossy()) || paths.iter().any(is_within)
    };
    if [home.scratch(), home.changes()].iter().any(is_unseen) { Err(Refusal::Unseen) } else { Ok(()) }
}

/// With the variables that name folders filled in.
pub(super) fn with_folders(text: &str, scope: &Scope) -> String {
    let own = scope.settings.home.root().to_string_lossy();
    let variables =
        [("ASH_HOME", Some(&*own)), ("HOME", scope.settings.caller.var("HOME")), ("PWD", scope.cwd.to_str())];
    variables.into_iter().fold(text.into(), |text, (name, value)| {
        let value = value.unwrap_or_default();
        text.replace(&format!("${name}"), value).replace(&format!("${{{name}}}"), value)
    })
}

/// Each word, as the path that it may be.
fn paths(text: &str, scope: &Scope) -> Vec<PathBuf> {
    let mut folder = scope.cwd.clone();
    let mut paths = Vec::new();
    let mut before = "";
    for word in text.split(|c: char| c.is_whitespace() || ";|&<>()=,:`@".contains(c)).filter(|it| !it.is_empty()) {
        let written = word.find('/').filter(|_| word.starts_with('-')).map_or(word, |at| &word[at..]);
        let path = plain(&folder.join(scope.settings.caller.expand_home(written)));
        if ["cd", "pushd"].contains(&before) {
            folder.clone_from(&path);
        }
        paths.push(path);
        before = word;
    }
    paths
}

pub(super) fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// As a shell would expand it, in which `*` passes over hidden names.
pub(super) fn may_lie_in(pattern: &Path, folder: &Path) -> bool {
    let mut steps = pattern.iter().map(|step| step.to_string_lossy());
    folder.iter().all(|name| {
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        steps.next().is_some_and(|step| places::matches(&step, name) && (!is_hidden || step.starts_with('.')))
    })
}

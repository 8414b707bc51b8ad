//! A command for the user to run. It is theirs to judge, so it must not rest on a file that they have not seen.

use std::path::{Component, Path, PathBuf};

use super::{Refusal, Scope, anchored, places};

#[derive(Debug)]
pub struct Offer {
    pub command: String,
    pub why: String,
}

/// It goes by words, so a command can still be made to find such a file. The user then sees that it is made so.
pub(super) fn check(offer: &Offer, scope: &Scope) -> Result<(), Refusal> {
    let (home, (text, paths)) = (&scope.settings.home, read(offer, scope));
    let unseen = [home.scratch(), home.changes()];
    let is_unseen = |folder: &PathBuf| {
        let is_within =
            |path: &PathBuf| may_lie_in(path, folder) || anchored(path).is_some_and(|it| it.starts_with(folder));
        text.contains(&*folder.to_string_lossy()) || paths.iter().any(is_within)
    };
    if unseen.iter().any(is_unseen) { Err(Refusal::Unseen) } else { Ok(()) }
}

impl Offer {
    /// Each word, as the path that it may be.
    pub fn paths(&self, scope: &Scope) -> Vec<PathBuf> {
        read(self, scope).1
    }
}

fn read(offer: &Offer, scope: &Scope) -> (String, Vec<PathBuf>) {
    let (home, caller) = (&scope.settings.home, &scope.settings.caller);
    let mut text = offer.command.replace(['"', '\'', '\\', '{', '}'], "");
    let own = home.root().to_string_lossy();
    for (name, value) in [("$ASH_HOME", Some(&*own)), ("$HOME", caller.var("HOME")), ("$PWD", scope.cwd.to_str())] {
        text = text.replace(name, value.unwrap_or_default());
    }
    let words: Vec<_> = text.split(|c: char| c.is_whitespace() || ";|&<>()=,:`@".contains(c)).collect();
    let paths =
        words.iter().map(|word| word.find('/').filter(|_| word.starts_with('-')).map_or(*word, |at| &word[at..]));
    let (mut folder, mut is_entered) = (scope.cwd.clone(), false);
    let resolve = |word: &str| {
        let path = plain(&folder.join(caller.expand_home(word)));
        if std::mem::replace(&mut is_entered, ["cd", "pushd"].contains(&word)) {
            folder.clone_from(&path);
        }
        path
    };
    let paths = paths.filter(|word| !word.is_empty()).map(resolve).collect();
    (text, paths)
}

fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components().for_each(|part| if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) });
    plain
}

/// As a shell would expand it, in which `*` passes over hidden names.
fn may_lie_in(pattern: &Path, folder: &Path) -> bool {
    let mut steps = pattern.iter().map(|step| step.to_string_lossy());
    folder.iter().all(|name| {
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        steps.next().is_some_and(|step| places::matches(&step, name) && (!is_hidden || step.starts_with('.')))
    })
}

//! The paths in a user's question.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use super::{
    links,
    project::git_root,
    real_disk::anchored,
    secrets::{Secrets, canonical},
};
use crate::config::Caller;

const QUOTES: [char; 3] = ['"', '\'', '`'];

struct Word<'a> {
    text: &'a str,
    /// If not, it counts only if there is such a file.
    may_be_new: bool,
}

/// The paths that the user typed as whole words, which are open from then on. They need not exist.
pub fn typed_paths(question: &str, caller: &Caller) -> Vec<PathBuf> {
    let mut paths = BTreeSet::new();
    for word in words(question).into_iter().filter(|word| is_path(word.text)) {
        let path: PathBuf = caller.cwd.join(caller.expand_home(word.text)).components().collect();
        let is_pattern = path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte));
        let is_meant = (word.may_be_new && !is_pattern) || path.exists();
        if is_meant && !passes_a_planted_link(&path, caller) && !passes_a_hidden_link(&path, caller) {
            paths.extend(anchored(&path).filter(|path| is_rooted(path)));
        }
    }
    paths.into_iter().collect()
}

fn words(question: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for text in question.split_whitespace() {
        let trimmed = text
            .trim_start_matches(['"', '\'', '`', '('])
            .trim_end_matches(['"', '\'', '`', ')', ',', '.', ':', ';', '?', '!']);
        // Punctuation is part of a name only if there is such a file. A word that opens a quote may be half a name.
        let is_half = text.starts_with(QUOTES) && text.matches(QUOTES).count() == 1;
        words.push(Word { text, may_be_new: false });
        words.push(Word { text: trimmed, may_be_new: !is_half });
    }
    let quoted = question.split(QUOTES).skip(1).step_by(2);
    words.extend(quoted.map(|text| Word { text, may_be_new: true }));
    words
}

fn is_path(word: &str) -> bool {
    let is_anchored = word.starts_with('/') || ["~", ".."].contains(&word.split('/').next().unwrap_or(word));
    // As in "what does cd .. do", which names no folder.
    is_anchored && matches!(Path::new(word).components().next_back(), Some(Component::Normal(_)))
}

/// A link planted in the project must not turn the user's word into a grant.
fn passes_a_planted_link(path: &Path, caller: &Caller) -> bool {
    path.ancestors().filter(|step| step.is_symlink()).any(|link| {
        let project = git_root(&caller.cwd).unwrap_or(&caller.cwd).canonicalize();
        match (link.parent().map(Path::canonicalize), project) {
            (Some(Ok(folder)), Ok(project)) => folder.starts_with(project),
            _ => true,
        }
    })
}

/// Typing never opens what is hidden, and it would be lost that this is.
fn passes_a_hidden_link(path: &Path, caller: &Caller) -> bool {
    let hidden = Secrets { homes: canonical([caller.expand_home("~")]), ..Secrets::default() };
    let (steps, _) = links::follow(path, |step| step.read_link().ok());
    steps.iter().any(|step| step.is_symlink() && hidden.hides(step))
}

/// Not so `/api/users`, which is no path at all.
fn is_rooted(path: &Path) -> bool {
    path.ancestors().any(|above| above.parent().is_some() && above.exists())
}

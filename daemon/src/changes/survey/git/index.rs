//! A staged index is applied as ash writes it anew, so that it holds only the list that the review shows.

use std::{collections::HashSet, io, path::Path};

use super::staged::replace_content;
use crate::{
    changes::survey::{Draft, Survey, git_folder::GitFolder},
    git::index::{Index, IndexEntry},
    policy::change::Danger,
    view::node::Kind,
};

pub fn take(survey: &mut Survey, draft: &mut Draft, git: &mut GitFolder) -> io::Result<()> {
    let path = git.path().join("index");
    git.old_index = draft.get(&path).and_then(|_| Index::read(&path));
    let (Some(entry), Some(staged)) = (draft.get_mut(&path), survey.contents.get(&path)) else { return Ok(()) };
    let Some(after) = entry.after.as_mut().filter(|after| after.kind == Kind::File) else { return Ok(()) };
    let index = Index::read_among(staged, &[staged.parent().unwrap_or(staged), git.path()]);
    let Some(mut index) = index.filter(|index| index.hash_bytes == git.hash_bytes) else {
        survey.distrusted.insert(path, Danger::GitIndex);
        return Ok(());
    };
    unmark(survey, &mut index, git.old_index.as_ref());
    after.content = Some(index.digest());
    if let Some((before, old)) = entry.before.as_mut().zip(git.old_index.as_ref()) {
        before.content = Some(old.digest());
        after.mode = before.mode;
    }
    let bytes = index.clone().into_bytes_for_later();
    git.index = Some(index);
    replace_content(survey, path, &bytes)
}

/// Clears the marks that the view gave its covers. Those follow a cover that is moved, so they are known by name.
fn unmark(survey: &Survey, index: &mut Index, real: Option<&Index>) {
    let own = real.map(|real| real.names(IndexEntry::is_marked)).unwrap_or_default();
    let covered: HashSet<_> =
        survey.snapshot.record().covers.iter().filter_map(|cover| cover.path.file_name()).collect();
    let is_covered =
        |path: &Path| path.iter().any(|name| covered.contains(name)) || survey.rules.secrets.hides_as(path, false);
    index.mark(false, |entry| !own.contains(&entry.name[..]) && is_covered(entry.path()));
}

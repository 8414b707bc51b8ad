//! Puts back the logins that the view has hidden in a repository's settings.

use std::{io, path::Path};

use super::staged::replace_content;
use crate::{
    changes::survey::{Draft, Survey, git_folder::GitFolder},
    files::{content, progress::Progress},
    git::logins::{self, Logins},
    view::node::Kind,
};

/// `source` is the real git folder that was moved here, if one was.
pub fn restore(survey: &mut Survey, draft: &mut Draft, git: &GitFolder, source: Option<&Path>) -> io::Result<()> {
    for path in logins::files_of(git.path()).into_iter().filter(|path| path.starts_with(git.path())) {
        let after = draft.get_mut(&path).and_then(|entry| entry.after.as_mut());
        let Some(after) = after.filter(|after| after.kind == Kind::File) else { continue };
        let real = source.unwrap_or(git.path()).join(path.file_name().unwrap_or_default());
        let staged = survey.contents.get(&path).and_then(|staged| logins::read(staged));
        let Some((logins, staged)) = Logins::in_file(&real).zip(staged) else { continue };
        let restored = logins.restore(&staged);
        replace_content(survey, path.clone(), &restored)?;
        after.content = Some(content::digest(&survey.contents[&path], &Progress::default())?);
        after.size = restored.len() as u64;
    }
    Ok(())
}

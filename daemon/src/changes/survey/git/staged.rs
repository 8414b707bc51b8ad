//! One path of a draft that lies in a git folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    changes::survey::{Draft, Reason, Survey},
    git::names::Part,
    view::node::Kind,
};

pub type Refused = Vec<(PathBuf, Reason)>;

pub struct Staged {
    pub path: PathBuf,
    /// Its path within the git folder.
    pub name: PathBuf,
    pub part: Part,
}

impl Staged {
    /// Where its new content is, if it becomes a plain file.
    pub fn file<'a>(&self, survey: &'a Survey, draft: &Draft) -> Option<&'a PathBuf> {
        draft.get(&self.path)?.after.as_ref().filter(|after| after.kind == Kind::File)?;
        survey.contents.get(&self.path)
    }
}

/// Has a path get what ash has written itself, in place of what is staged.
pub fn replace_content(survey: &mut Survey, path: PathBuf, bytes: &[u8]) -> io::Result<()> {
    let file = survey.snapshot.spare_file();
    fs::write(&file, bytes)?;
    survey.contents.insert(path, file);
    Ok(())
}

/// The same, for a file that counts by its bytes.
pub fn replace_file(survey: &mut Survey, draft: &mut Draft, path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_content(survey, path.into(), bytes)?;
    if let Some(after) = draft.get_mut(path).and_then(|entry| entry.after.as_mut()) {
        after.content = Some(ash_shared::sha256(bytes));
        after.size = bytes.len() as u64;
    }
    Ok(())
}

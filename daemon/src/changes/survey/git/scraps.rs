//! What git leaves in its folder as it works, and does as well without.

use std::{io, path::Path};

use super::staged::{Refused, Staged, replace_file};
use crate::{
    changes::survey::{Draft, Reason, Survey, within},
    git::names::Part,
    view::node::{Kind, Node},
};

/// Returns those that the user may miss.
pub fn drop_from(survey: &mut Survey, draft: &mut Draft, staged: &[Staged]) -> io::Result<Refused> {
    let mut refused = Refused::new();
    for Staged { path, part, name } in staged {
        let Some(entry) = draft.get(path) else { continue };
        let after = entry.after.as_ref();
        // It names files for git to copy into its folder, wherever they are. The real one would have git record the
        // user's next resolution under a conflict that is over.
        let is_outdated = entry.both().is_some_and(|(before, after)| before.size > 0 && after.kind == Kind::File);
        if name == Path::new("MERGE_RR") && is_outdated && !entry.stays() {
            replace_file(survey, draft, path, &[])?;
            continue;
        }
        let is_dropped = match part {
            Part::Scrap => true,
            // As a fetch leaves it that has failed.
            _ if name == Path::new("FETCH_HEAD") => {
                after.is_some_and(|after| after.kind == Kind::File && after.size == 0)
            }
            Part::ObjectFolder => after.is_none_or(Node::is_folder),
            // One that was there before may be one that a crash has left, which the model is right to delete.
            Part::Lock => after.is_some(),
            Part::Rerere if after.is_some() && !entry.stays() && name.to_string_lossy().contains("postimage") => {
                refused.push((path.clone(), Reason::Resolution));
                false
            }
            Part::Rerere => after.is_some(),
            _ => false,
        };
        if is_dropped {
            draft.remove(path);
        }
    }
    // `git gc` makes it for a scrap.
    let info = staged.iter().find(|staged| staged.name == Path::new("info") && !staged.path.exists());
    if let Some(info) = info.filter(|info| within(draft, &info.path).next().is_none()) {
        draft.remove(&info.path);
    }
    Ok(refused)
}

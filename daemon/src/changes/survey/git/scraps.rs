//! What git leaves in its folder as it works, and does as well without.

use std::path::Path;

use super::staged::{Refused, Staged};
use crate::{
    changes::survey::{Draft, Reason, within},
    git::names::Part,
    view::node::Node,
};

/// Returns those that the user may miss.
pub fn drop_from(draft: &mut Draft, staged: &[Staged]) -> Refused {
    let mut refused = Refused::new();
    for Staged { path, part, name } in staged {
        let Some(entry) = draft.get(path) else { continue };
        let after = entry.after.as_ref();
        let is_emptied = entry.both().is_some_and(|(before, after)| before.size > 0 && after.size == 0);
        let is_dropped = match part {
            Part::Scrap => true,
            Part::ObjectFolder => after.is_none_or(Node::is_folder),
            // One that was there before may be one that a crash has left, which the model is right to delete.
            Part::Lock => after.is_some(),
            Part::Rerere if after.is_some() && !entry.stays() && name.to_string_lossy().contains("postimage") => {
                refused.push((path.clone(), Reason::Resolution));
                false
            }
            // `MERGE_RR` names files for git to copy into its folder, wherever they are.
            Part::Rerere => after.is_some() && !is_emptied,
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
    refused
}

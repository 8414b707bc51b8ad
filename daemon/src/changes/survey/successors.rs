//! Ties a file that was moved and also written to, which is a deletion and an addition, to what it was.

use std::path::PathBuf;

use super::{Draft, Survey, within};
use crate::{
    changes::entry::{self, Entry},
    view::node::Kind,
};

pub fn find(survey: &mut Survey, draft: &mut Draft) {
    let sources = entry::sources(draft.values());
    let is_new = |entry: &&Entry| entry.after.is_some() && entry.from.is_none() && !entry.stays();
    let (mut ties, mut orphans) = (Vec::new(), Vec::new());
    for new in draft.values().filter(is_new) {
        let origin = survey.renames.origin(&new.path);
        let original = survey.snapshot.original(&origin).and_then(|original| original.node.as_ref());
        let Some((was, after)) = original.zip(new.after.as_ref()).filter(|_| origin != new.path) else { continue };
        // A new file under the old name is the next version itself, unless that too has come from elsewhere.
        let is_deleted = |old: &Entry| {
            let has_own_successor =
                old.after.as_ref().is_some_and(|it| it.kind == Kind::File) && survey.renames.origin(&origin) == origin;
            old.before.is_some() && !old.stays() && !sources.contains(&*origin) && !has_own_successor
        };
        if was.kind != after.kind {
            continue;
        } else if origin.symlink_metadata().is_err() {
            // The user has removed it since. In a renamed folder, that goes along with the rest.
            let is_carried = new.path.parent().and_then(|folder| draft.get(folder)?.from.as_deref()) == origin.parent();
            let is_unwritten = was.is_folder() || (was.size, was.modified) == (after.size, after.modified);
            orphans.push((new.path.clone(), is_carried && is_unwritten && new.before.is_none()));
        } else if was.kind == Kind::File && draft.get(&origin).is_some_and(is_deleted) {
            ties.push((new.path.clone(), origin));
        }
    }
    for (path, origin) in ties {
        draft.entry(path).and_modify(|entry| entry.made_from = Some(origin));
    }
    for (path, can_go) in orphans {
        let inner: Vec<PathBuf> = within(draft, &path).map(|entry| entry.path.clone()).collect();
        let is_copy = |path: &PathBuf| draft[path].from.is_none() && !is_written(survey, &draft[path]);
        if can_go && inner.iter().all(is_copy) {
            inner.iter().chain([&path]).for_each(|path| _ = draft.remove(path));
        } else {
            survey.stale.push(path);
        }
    }
}

fn is_written(survey: &Survey, entry: &Entry) -> bool {
    entry
        .after
        .as_ref()
        .is_some_and(|after| !after.is_folder() && !survey.snapshot.record().is_set_time(after.modified))
}

//! What a view would change, worked out from the files alone.

mod classify;
mod compare;
mod covers;
mod edits;
mod findings;
mod git;
mod git_folder;
mod leave_out;
mod links;
mod lost;
mod moves;
mod other_names;
mod outdated_names;
mod reason;
mod stand_ins;
mod successors;
mod which_stand_in;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    io,
    path::PathBuf,
};

use compare::{Found, Walk};
pub use findings::Survey;
pub(super) use findings::spell;
use findings::{Draft, within};
pub(super) use git_folder::{GitFolder, Life};
pub use reason::Reason;

use super::{entry::Entry, review::Dropped};
use crate::{
    exec::in_view::hard_links::HardLinks,
    files::{disk, progress::Progress},
    view::{Renames, Snapshot, node::Node},
};

impl Survey {
    /// Whatever becomes of it, the view can be surveyed again.
    pub fn of(snapshot: &Snapshot, progress: &Progress) -> io::Result<Self> {
        let _lock = snapshot.lock()?;
        let mut survey = Self {
            snapshot: snapshot.clone(),
            rules: snapshot.record().rules.clone().ok_or(io::ErrorKind::NotFound)?,
            renames: Renames::default(),
            entries: Vec::new(),
            mounts: Vec::new(),
            contents: HashMap::new(),
            left_out: BTreeMap::new(),
            lost: Vec::new(),
            edited: Vec::new(),
            built_on_edits: Vec::new(),
            overridden: Vec::new(),
            stale: Vec::new(),
            dropped: Vec::new(),
            also_dropped: Dropped::default(),
            with_filler: Vec::new(),
            dropped_targets: Vec::new(),
            disowned: Vec::new(),
            split: HashSet::new(),
            copied: Vec::new(),
            other_names: Vec::new(),
            hard_links: HardLinks::default(),
            missed_names: Vec::new(),
            outdated_names: Vec::new(),
            unlinked: Vec::new(),
            written_apart: Vec::new(),
            lacks_a_write: false,
            revives_discarded: false,
            lacks_some_of: None,
            git_folders: Vec::new(),
            has_refused_a_commit: false,
            distrusted: HashMap::new(),
            checked_out_secrets: HashSet::new(),
            overlooked_edits: Vec::new(),
            unnamed_objects: 0,
            unsigned_commits: 0,
            fails_fsck: false,
            check: snapshot.record().check_to_pass(),
        };
        progress.begin("the changes to be compared", 0);
        survey.snapshot.complete(progress)?;
        survey.renames = survey.snapshot.renames();
        survey.hard_links = survey.snapshot.hard_links();
        let draft = survey.draft(progress)?;
        survey.lost = lost::find(&survey, &draft);
        survey.dropped_targets = lost::targets(&survey, &draft);
        for paths in [
            &mut survey.edited,
            &mut survey.built_on_edits,
            &mut survey.overridden,
            &mut survey.stale,
            &mut survey.other_names,
            &mut survey.with_filler,
        ] {
            paths.retain(|path| draft.contains_key(path));
            paths.sort();
            paths.dedup();
        }
        // These may have no entry.
        for names in
            [&mut survey.written_apart, &mut survey.missed_names, &mut survey.outdated_names, &mut survey.unlinked]
        {
            names.sort();
            names.dedup();
        }
        survey.entries = draft.into_values().enumerate().map(|(slot, entry)| Entry { slot, ..entry }).collect();
        progress.begin("the changes to be judged", survey.entries.len());
        survey.classify(progress)?;
        survey.disowned = survey.entries.iter().filter(|it| loses_owner(it)).map(|it| it.path.clone()).collect();
        survey.split = links::split(&survey.entries);
        // A step that was interrupted has only left things undone.
        progress.go_on().map(|()| survey)
    }

    fn draft(&mut self, progress: &Progress) -> io::Result<Draft> {
        let mut draft = Draft::new();
        let mut found = Found::default();
        let trees = self.snapshot.trees();
        let mut walk = Walk::new(self, &mut draft, &mut found, progress);
        trees.into_iter().try_for_each(|(root, staged)| walk.tree(&root, staged))?;
        self.drop_unopened(&mut draft);

        let mut refused = std::mem::take(&mut found.refused);
        stand_ins::find_filler(self, &draft, &found, progress);
        refused.extend(git::set_apart(self, &mut draft, &found, progress)?);
        let mut vacated = BTreeSet::new();
        refused.extend(stand_ins::settle(self, &mut draft, &found, &mut vacated));
        refused.extend(covers::moves(self, &mut draft, &found, vacated));
        moves::of_folders(&mut draft, &found);
        moves::of_large_files(self, &mut draft, &found, progress)?;
        links::among_staged(self, &mut draft, &mut found.linked);
        moves::of_files(self, &mut draft, progress);
        moves::forget_newcomers(self, &mut draft, &found);
        successors::find(self, &mut draft);
        refused.extend(edits::set_apart(self, &mut draft));
        other_names::settle(self, &mut draft, progress);
        let is_refused: HashSet<_> = refused.iter().map(|(path, _)| path).collect();
        draft.retain(|path, entry| !entry.changes_nothing() || is_refused.contains(path));

        refused.extend(leave_out::never_applied(self, &draft));
        let is_write =
            |path: &PathBuf| draft.get(path).is_some_and(|entry| entry.after.is_some() && entry.from.is_none());
        let is_lacking = |(path, why): &(_, _)| matches!(why, Reason::InUse | Reason::CutShort) && is_write(path);
        self.lacks_a_write = self.snapshot.record().findings.has_lost_write
            || self.has_refused_a_commit
            || refused.iter().any(is_lacking);
        self.left_out = leave_out::with_dependants(&mut draft, refused);
        for path in self.snapshot.record().findings.given_up.iter().filter(|path| !draft.contains_key(*path)) {
            self.left_out.insert(path.clone(), Reason::InUse);
        }
        git::settle(self, &mut draft);
        Ok(draft)
    }

    fn drop_unopened(&mut self, draft: &mut Draft) {
        let leads_there = |entry: &Entry| entry.before.is_none() && entry.after.as_ref().is_some_and(Node::is_folder);
        for (path, entry) in draft.extract_if(.., |path, entry| !self.rules.keeps(path) && !leads_there(entry)) {
            if !entry.is_only_touched() {
                // Nothing of it is staged that a file could have been moved into.
                self.dropped.push((path, PathBuf::new()));
            }
        }
        self.dropped.extend(self.snapshot.withheld());
    }
}

fn loses_owner(entry: &Entry) -> bool {
    let is_rewritten = entry.before.is_some() && entry.after.is_some() && entry.from.is_none() && !entry.stays();
    is_rewritten && entry.path.symlink_metadata().is_ok_and(|real| !disk::can_keep_owner(&real))
}

//! The daemon's part in following the real files that have several names.

use std::{
    collections::HashSet,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::Overlay;
use crate::{
    exec::in_view::hard_links::{HardLinks, LinkEvent, LinkedCopy, LinkedName, StagedId, Stamp},
    files::tree,
    paths::RealDisk,
    view::{CarriedPath, by_product},
};

impl Overlay {
    pub fn hard_links(&self) -> HardLinks {
        HardLinks::read(&self.work_folder())
    }

    /// Paths where such a file has been changed, and that the model has not been told of.
    pub(super) fn changed_links(&mut self, links: &HardLinks) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        if !links.has_copies() {
            return changed;
        }
        for root in self.layers.clone() {
            let upper = self.upper(&root);
            tree::visit(&upper, |file, staged| {
                let Some(LinkedCopy { origin, .. }) = links.copy(staged).filter(|_| staged.is_file()) else { return };
                if origin.stamp != Stamp::of(staged)
                    && self.is_worth_telling(&origin.path)
                    && self.turn.told_of_links.insert(origin.path.clone())
                {
                    changed.push(root.join(file.strip_prefix(&upper).unwrap_or(file)));
                }
            });
        }
        changed
    }

    /// The same for real names whose change has been removed with them.
    pub(super) fn lost_link_changes(&mut self, links: &HardLinks) -> Vec<PathBuf> {
        let new = links.lost_changes().iter().skip(self.turn.lost_link_changes).map(|copy| &copy.origin.path);
        self.turn.lost_link_changes = links.lost_changes().len();
        new.filter(|real| self.is_worth_telling(real)).cloned().collect()
    }

    /// Git renews the times of its objects, which a local clone shares.
    fn is_worth_telling(&self, real: &Path) -> bool {
        let is_in_git = self.record.rules.as_ref().is_some_and(|rules| rules.in_git(real, &RealDisk).is_some());
        self.originals.get(real).is_some() && !is_in_git && !real.ancestors().any(by_product::is_named)
    }

    /// For a file tool, which is about to put a new file in place of this one.
    pub(super) fn note_replacement(&self, status: &Metadata) -> io::Result<()> {
        if status.nlink() == 1 && self.hard_links().copy(status).is_some() {
            let removed = LinkEvent::Removed(StagedId::of(status), Stamp::of(status));
            LinkEvent::append_all(&[removed], &self.work_folder())?;
        }
        Ok(())
    }

    /// So that a write in this turn to a file that an earlier one has only moved or linked still reaches its other names.
    pub(super) fn carry_links(&mut self, paths: &[CarriedPath]) -> io::Result<()> {
        let own_entries: HashSet<_> = paths.iter().map(|carried| &carried.path).collect();
        let real_names = paths.iter().filter_map(|carried| LinkedName::at(&carried.path));
        let mut events: Vec<_> = real_names.map(LinkEvent::Vacated).collect();
        for carried in paths {
            let first = carried.after.as_ref().and_then(|after| after.same_as.as_ref());
            let real = first.filter(|first| !own_entries.contains(first)).unwrap_or(&carried.content);
            if carried.after.is_none() || carried.merged.is_some() || real.starts_with(self.own_folder()) {
                continue;
            }
            let Some((name, file)) = LinkedName::at(real).zip(self.staged_for(&carried.path)) else { continue };
            let Ok(staged) = file.symlink_metadata() else { continue };
            self.record.findings.has_parted_links = true;
            if self.moved_from(&file, &staged).is_none() {
                events.push(LinkEvent::Copied(name, StagedId::of(&staged)));
            }
        }
        LinkEvent::append_all(&events, &self.work_folder())
    }
}

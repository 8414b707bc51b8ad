//! Takes out of a view all that was written after a secret became readable in it.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use super::{Overlay, tops::TMP};
use crate::{
    domain::change_time,
    exec::in_view::Trace,
    files::{
        disk, time,
        tree::{self, with_access},
    },
    view::hidden::Hidden,
};

impl Overlay {
    /// Those that a view whose daemon has died may not have seen appear.
    pub fn unwatched_secrets(&self) -> Vec<PathBuf> {
        let Some(rules) = self.record.rules.as_ref().filter(|_| self.record.is_unchecked) else { return Vec::new() };
        let hidden = Hidden {
            roots: rules.opened.iter().chain([&rules.project]).cloned().collect(),
            covered: self.record.covers.iter().map(|cover| cover.path.clone()).collect(),
            layers: self.layers.iter().cloned().collect(),
            tops: BTreeSet::new(),
            trusted: BTreeSet::new(),
            holes: BTreeSet::new(),
            secrets: rules.secrets.clone(),
            as_of: self.last_look(),
        };
        hidden.search(Instant::now()).into_iter().filter(|secret| hidden.exposes(secret)).collect()
    }

    /// Each call begins with one.
    fn last_look(&self) -> SystemTime {
        self.record.call.began - time::TICK
    }

    /// No process may be left.
    pub fn drop_writes_since_arrival_of(&mut self, secrets: &[PathBuf]) -> io::Result<()> {
        // One that is older has been moved or linked there, which its change time tells.
        let arrival = |secret: &PathBuf| {
            let status = secret.symlink_metadata().ok()?;
            status.created().into_iter().chain([change_time(&status)]).find(|time| *time >= self.last_look())
        };
        let Some(since) = secrets.iter().filter_map(arrival).min() else { return Ok(()) };
        // Nobody has noted how long the trace was then.
        let mut renamed_to = self.renamed_to(0);
        renamed_to.retain(|real| {
            let status = self.staged_for(real).and_then(|staged| staged.symlink_metadata().ok());
            status.is_none_or(|status| change_time(&status) >= since)
        });
        self.drop_writes(since, &renamed_to).map(drop)
    }

    /// Returns the paths that the view had them at. No process may be left. `renames_before` is a length of the trace.
    pub fn drop_writes_since(&mut self, since: SystemTime, renames_before: u64) -> io::Result<Vec<PathBuf>> {
        self.drop_writes(since, &self.renamed_to(renames_before))
    }

    fn renamed_to(&self, renames_before: u64) -> Vec<PathBuf> {
        Trace::Renames.read_from(&self.work_folder(), renames_before).into_iter().skip(1).step_by(2).collect()
    }

    fn drop_writes(&mut self, since: SystemTime, renamed_to: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let mut dropped = Vec::new();
        let uppers = self.layers.iter().map(|root| (self.upper(root), root.clone()));
        let temporary = [(self.tmp().join("tmp"), TMP.into()), (self.tmp().join("shm"), "/dev/shm".into())];
        let scratch = (self.record.scratch.clone(), self.record.scratch.clone());
        for (staged, real) in uppers.chain(temporary).chain([scratch]) {
            if let Ok(status) = staged.symlink_metadata() {
                Sweep { since, renamed_to, dropped: &mut dropped }.folder(&staged, &real, &status)?;
            }
        }
        let rules = self.record.rules.as_ref();
        if dropped.iter().any(|path| rules.is_some_and(|rules| rules.keeps(path))) {
            self.record.findings.has_dropped_work = true;
            // What was built of the dropped changes would pass for a build of the files without them.
            for folder in self.folders_built_here() {
                tree::remove(&folder.staged)?;
            }
        }
        for path in &dropped {
            self.originals.set(path, None);
        }
        self.originals.save(&self.work_folder())?;
        self.save()?;
        Ok(dropped)
    }
}

struct Sweep<'a> {
    since: SystemTime,
    /// A folder's own times do not tell that it was renamed, and its name can carry anything.
    renamed_to: &'a [PathBuf],
    dropped: &'a mut Vec<PathBuf>,
}

impl Sweep<'_> {
    fn folder(&mut self, staged: &Path, real: &Path, status: &Metadata) -> io::Result<()> {
        with_access(staged, status, || {
            for entry in fs::read_dir(staged)?.collect::<io::Result<Vec<_>>>()? {
                self.entry(&entry.path(), real.join(entry.file_name()))?;
            }
            io::Result::Ok(())
        })?;
        if change_time(status) >= self.since {
            disk::set_time(staged, time::time_of(SystemTime::now()))?;
        }
        Ok(())
    }

    fn entry(&mut self, staged: &Path, real: PathBuf) -> io::Result<()> {
        // The paths beneath a deeper one could grow too long to be looked at.
        const MAX_PATH: usize = 3500;
        let status = staged.symlink_metadata()?;
        let is_changed = change_time(&status) >= self.since;
        let is_new = if status.is_dir() {
            let is_born_since = status.created().map_or(is_changed, |born| born >= self.since);
            is_born_since || self.renamed_to.contains(&real) || staged.as_os_str().len() > MAX_PATH
        } else {
            is_changed
        };
        if !is_new {
            return if status.is_dir() { self.folder(staged, &real, &status) } else { Ok(()) };
        }
        if status.is_dir() {
            tree::visit(staged, |inner, status| {
                if !status.is_dir() {
                    self.dropped.push(real.join(inner.strip_prefix(staged).unwrap_or(inner)));
                }
            });
        } else {
            self.dropped.push(real);
        }
        tree::remove(staged)
    }
}

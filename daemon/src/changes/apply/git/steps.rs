//! The steps that change refs, as part of a set's journal. Git's locks are taken and given back as steps too, so a
//! rollback leaves none.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::update::RefUpdate;
use crate::{
    changes::{apply::step::Step, entry::Entry},
    files::{at, disk, time::Version, tree},
    git::refs::Edit,
};

#[derive(Default)]
pub struct RefSteps {
    /// Before any other step of the set.
    pub locking: Vec<Step>,
    /// After all the others.
    pub changing: Vec<Step>,
    /// For each update, what its steps do.
    pub edits: Vec<Vec<Edit>>,
}

impl RefSteps {
    /// The folders that the files pass through. Each is on its git folder's mount.
    pub fn transits(updates: &[RefUpdate], set_id: &str) -> Vec<PathBuf> {
        updates.iter().map(|update| update.folder.join(format!("ash-{set_id}"))).collect()
    }

    /// Makes the transits, and in them each new file.
    pub fn prepare(updates: &[RefUpdate], entries: &[Entry], set_id: &str) -> io::Result<Self> {
        let mut steps = Self::default();
        let mut made = Vec::new();
        for (update, transit) in updates.iter().zip(Self::transits(updates, set_id)) {
            let edits = update.edits()?;
            let locks = update.locks(&edits, entries);
            if !locks.is_empty() {
                let mut planner = Planner::new(&update.folder, transit).map_err(at(&update.folder))?;
                planner.plan(&edits, locks, &mut steps).map_err(at(&update.folder))?;
                made.append(&mut planner.made);
            }
            steps.edits.push(edits);
        }
        disk::sync(&made).map(|()| steps)
    }
}

struct Planner<'a> {
    folder: &'a Path,
    transit: PathBuf,
    /// That of the git folder, which a repository that is shared with a group gives to all in it.
    mode: u32,
    can_swap: bool,
    slots: usize,
    made: Vec<PathBuf>,
    /// What the steps so far have taken away, and the folders that they have made.
    gone: BTreeSet<PathBuf>,
    new_folders: BTreeSet<PathBuf>,
}

impl<'a> Planner<'a> {
    fn new(folder: &'a Path, transit: PathBuf) -> io::Result<Self> {
        let probes = ["a", "b"].map(|name| transit.join(name));
        probes.iter().try_for_each(fs::create_dir_all)?;
        Ok(Self {
            folder,
            mode: folder.metadata()?.mode(),
            can_swap: disk::exchange(&probes[0], &probes[1]).is_ok(),
            slots: 0,
            made: vec![transit.clone(), folder.into()],
            transit,
            gone: BTreeSet::new(),
            new_folders: BTreeSet::new(),
        })
    }

    fn plan(&mut self, edits: &[Edit], mut locks: BTreeSet<PathBuf>, steps: &mut RefSteps) -> io::Result<()> {
        // A ref in a folder that is yet to be made needs none, as no step replaces a file unasked.
        locks.retain(|lock| lock.parent().is_some_and(Path::is_dir));
        for lock in &locks {
            let slot = self.new_file(b"")?;
            steps.locking.push(put(lock.clone(), slot)?);
        }
        let changing = &mut steps.changing;
        // Deletions come early, since a ref may take the place of a folder of refs, and the other way round.
        let (first, rest): (Vec<_>, Vec<_>) =
            edits.iter().partition(|it| it.content.is_none() || it.name == "packed-refs");
        for Edit { name, content, .. } in first.into_iter().chain(rest) {
            let path = self.folder.join(name);
            let Some(content) = content else {
                changing.push(self.take(path));
                continue;
            };
            for lock in locks.extract_if(.., |lock| lock.starts_with(&path)) {
                changing.push(self.take(lock));
            }
            self.make_folders_for(&path, changing)?;
            self.write(path, content, changing)?;
        }
        for lock in locks {
            changing.push(self.take(lock));
        }
        Ok(())
    }

    fn status(&self, path: &Path) -> Option<fs::Metadata> {
        path.symlink_metadata().ok().filter(|_| !path.ancestors().any(|above| self.gone.contains(above)))
    }

    fn make_folders_for(&mut self, path: &Path, steps: &mut Vec<Step>) -> io::Result<()> {
        let folders: Vec<_> = path.ancestors().skip(1).take_while(|above| *above != self.folder).collect();
        for folder in folders.into_iter().rev() {
            if self.new_folders.contains(folder) || (self.status(folder).is_some() && folder.is_dir()) {
                continue;
            }
            if self.status(folder).is_some() {
                steps.push(self.take(folder.into()));
            }
            let slot = self.slot();
            fs::create_dir(&slot).and_then(|()| tree::set_mode(&slot, self.mode))?;
            steps.push(put(folder.into(), slot)?);
            self.new_folders.insert(folder.into());
        }
        Ok(())
    }

    fn write(&mut self, path: PathBuf, content: &[u8], steps: &mut Vec<Step>) -> io::Result<()> {
        let slot = self.new_file(content)?;
        let old = self.status(&path);
        if let Some(old) = old.as_ref().filter(|old| old.is_file()) {
            tree::set_mode(&slot, old.mode())?;
            if self.can_swap {
                steps.push(Step::Swap { brought: Version::of(&slot.metadata()?), path, slot });
                return Ok(());
            }
        }
        if old.is_some() {
            steps.push(self.take(path.clone()));
        }
        steps.push(put(path, slot)?);
        Ok(())
    }

    fn slot(&mut self) -> PathBuf {
        self.slots += 1;
        self.transit.join(self.slots.to_string())
    }

    fn new_file(&mut self, content: &[u8]) -> io::Result<PathBuf> {
        let slot = self.slot();
        fs::write(&slot, content).and_then(|()| tree::set_mode(&slot, self.mode & 0o666))?;
        if !content.is_empty() {
            self.made.push(slot.clone());
        }
        Ok(slot)
    }

    fn take(&mut self, path: PathBuf) -> Step {
        self.gone.insert(path.clone());
        Step::Take { path, slot: self.slot() }
    }
}

fn put(path: PathBuf, slot: PathBuf) -> io::Result<Step> {
    let brought = Version::of(&slot.metadata()?);
    Ok(Step::Put { path, slot, inode: brought.inode, brought: Some(brought) })
}

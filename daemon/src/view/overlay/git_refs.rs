//! Keeps track of what the view has done to a repository's refs, as values.
//!
//! One staged file may hold every ref, and the user's own git goes on changing the real ones. So the real files are
//! recorded when the first is staged, and the view's are compared with that record.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{Overlay, folders::key, marks};
use crate::{
    domain::change_time,
    exec::namespace::StandIn,
    files::{read_json, tree},
    git::{
        folder::is_git_folder,
        refs::{RefFiles, Refs},
    },
};

/// The refs of one git folder, as the model found them and as it has left them.
pub struct StagedRefs {
    pub before: Refs,
    pub after: Refs,
    /// Whether the user's git changed them just as the model's did, so that the two cannot be told apart.
    pub is_unsure: bool,
}

#[derive(Serialize, Deserialize)]
struct Ledger {
    /// As of the last call. It also has the tables that the view still uses, and that the user's git has replaced.
    real: RefFiles,
    is_unsure: bool,
    /// `None` until the user changes a ref during the turn.
    earlier: Option<Earlier>,
}

#[derive(Serialize, Deserialize)]
struct Earlier {
    before: Refs,
    after: Refs,
    /// What the view showed once it had the user's changes.
    shown: Refs,
}

impl Overlay {
    fn ledger_file(&self, folder: &Path) -> PathBuf {
        self.work_folder().join(format!("refs-{}.json", &key(folder)[..16]))
    }

    fn save_ledger(&self, folder: &Path, ledger: &Ledger) -> io::Result<()> {
        let fresh = self.work_folder().join("refs.new");
        fs::write(&fresh, serde_json::to_vec(ledger)?)?;
        fs::rename(fresh, self.ledger_file(folder))
    }

    /// Soon after the first write to something in a folder that has a name for refs.
    pub(super) fn record_refs_of(&mut self, folder: &Path) {
        if self.turn.real_refs.contains_key(folder) || !is_git_folder(folder) {
            return;
        }
        let real = RefFiles::read(folder);
        self.turn.real_refs.insert(folder.into(), real.digest());
        if !self.ledger_file(folder).exists() {
            let ledger = Ledger { real, is_unsure: self.has_user_written_since_staging(folder), earlier: None };
            // Without it the survey cannot tell the refs by their values, and says so.
            let _ = self.save_ledger(folder, &ledger);
        }
    }

    /// Git makes a ref's new file before it checks the old value, so an earlier change is one that it has seen.
    fn has_user_written_since_staging(&self, folder: &Path) -> bool {
        let mut has_written = false;
        self.visit_staged_refs(folder, |name, staged| {
            let born = staged.symlink_metadata().and_then(|status| status.created()).unwrap_or(SystemTime::UNIX_EPOCH);
            let since = born.max(self.record.call.began);
            let real = folder.join(name).symlink_metadata().or_else(|_| folder.join("packed-refs").symlink_metadata());
            has_written |= !staged.is_dir() && real.is_ok_and(|real| change_time(&real) > since);
        });
        has_written
    }

    /// Each folder comes before what is in it.
    fn visit_staged_refs(&self, folder: &Path, mut see: impl FnMut(&Path, &Path)) {
        let Some(top) = self.staged_over_real(&folder.join("HEAD")).and_then(|head| Some(head.parent()?.to_owned()))
        else {
            return;
        };
        for entry in fs::read_dir(&top).into_iter().flatten().flatten() {
            if RefFiles::is_place_for_refs(entry.file_name().as_ref()) {
                let mut see = |staged: &Path| see(staged.strip_prefix(&top).unwrap_or(staged), staged);
                see(&entry.path());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    tree::visit(&entry.path(), |staged, _| see(staged));
                }
            }
        }
    }

    fn shown_files(&self, folder: &Path, real: &RefFiles) -> RefFiles {
        let mut files = real.clone();
        self.visit_staged_refs(folder, |name, staged| match staged.symlink_metadata() {
            Ok(status) if status.is_dir() && !marks::is_opaque(staged) => _ = files.0.remove(&*name.to_string_lossy()),
            Ok(status) if status.is_dir() || marks::is_whiteout(&status) => files.remove(name),
            _ => {
                files.remove(name);
                files.add(name, staged);
            }
        });
        files
    }

    fn staged_by(&self, folder: &Path, ledger: &Ledger) -> Option<StagedRefs> {
        let files = self.shown_files(folder, &ledger.real);
        let shown = files.refs().filter(|_| files.has_tables() == ledger.real.has_tables())?;
        let is_unsure = ledger.is_unsure;
        let Some(earlier) = &ledger.earlier else {
            return Some(StagedRefs { before: ledger.real.refs()?, after: shown, is_unsure });
        };
        let mut after = earlier.after.clone();
        after.follow(&earlier.shown, &shown);
        Some(StagedRefs { before: earlier.before.clone(), after, is_unsure })
    }

    /// `None` if they cannot be read, or are now stored in another format.
    pub fn staged_refs(&self, folder: &Path) -> Option<StagedRefs> {
        let mut has_staged = false;
        self.visit_staged_refs(folder, |_, _| has_staged = true);
        if !has_staged {
            let refs = RefFiles::read(folder).refs()?;
            return Some(StagedRefs { before: refs.clone(), after: refs, is_unsure: false });
        }
        self.staged_by(folder, &read_json(&self.ledger_file(folder)).ok()?)
    }

    /// Before a call, which builds on what the user has done so far. Returns the tables that only the view still uses.
    pub(super) fn follow_users_refs(&mut self) -> io::Result<Vec<StandIn>> {
        for (folder, known) in self.turn.real_refs.clone() {
            let real = RefFiles::read(&folder);
            let digest = real.digest();
            if digest != known && self.update_ledger(&folder, real)? {
                self.turn.real_refs.insert(folder, digest);
            }
        }
        Ok(self.turn.replaced_tables.clone())
    }

    /// `false` if the view's refs cannot be read now, as when its git is in the middle of a change.
    fn update_ledger(&mut self, folder: &Path, mut real: RefFiles) -> io::Result<bool> {
        let Ok(ledger) = read_json::<Ledger>(&self.ledger_file(folder)) else { return Ok(false) };
        let Some(StagedRefs { before, after, is_unsure }) = self.staged_by(folder, &ledger) else { return Ok(false) };
        self.turn.replaced_tables.retain(|table| table.path.ancestors().nth(2) != Some(folder));
        for name in self.shown_files(folder, &real).tables() {
            if let Some(table) = ledger.real.0.get(&name).filter(|_| !real.0.contains_key(&name)) {
                let path = folder.join(&name);
                let content = self.work_folder().join(format!("table-{}", key(&path)));
                fs::write(&content, table)?;
                self.turn.replaced_tables.push(StandIn { path, content });
                real.0.insert(name, table.clone());
            }
        }
        let Some(shown) = self.shown_files(folder, &real).refs() else { return Ok(false) };
        // What the model has not changed is as the view shows it now.
        let mut earlier = Earlier { before: shown.clone(), after: shown.clone(), shown };
        earlier.before.follow(&after, &before);
        earlier.after.follow(&before, &after);
        self.save_ledger(folder, &Ledger { real, is_unsure, earlier: Some(earlier) }).map(|()| true)
    }
}

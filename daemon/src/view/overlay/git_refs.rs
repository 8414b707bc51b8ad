//! Keeps track of what the view has done to a repository's refs, as values.
//!
//! One staged file may hold every ref, and the user's own git goes on changing the real ones. Within a call, an overlay
//! shows each real file as it was when it was first looked up. So the view's refs are compared with a record of the real
//! ones as the call began.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Overlay,
    folders::{SeenRefs, key},
    marks,
};
use crate::{
    domain::change_time,
    exec::in_view::Replacement,
    files::{read_json, tree},
    git::{
        folder::is_git_folder,
        refs::{PACKED, RefFiles, Refs},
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
    /// Those of them that had changed since the call began, so that it may have seen other ones.
    recent: BTreeSet<String>,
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

    fn look_at_refs(&self, folder: &Path) -> SeenRefs {
        let files = RefFiles::read(folder);
        let is_recent = |name: &&String| folder.join(name).symlink_metadata().is_ok_and(|it| self.is_since_layout(&it));
        SeenRefs { recent: files.0.keys().filter(is_recent).cloned().collect(), files }
    }

    /// Early in a call that takes a while. A short one is spared this, as the user can do little during it.
    pub fn remember_refs(&mut self) {
        const MOST: usize = 8;
        let folders =
            self.turn.git_folders.iter().filter(|folder| !self.turn.real_refs.contains_key(*folder)).take(MOST);
        self.turn.refs_at_start = folders.map(|folder| (folder.clone(), self.look_at_refs(folder))).collect();
    }

    /// Soon after the first write to something in a folder that has a name for refs.
    pub(super) fn record_refs_of(&mut self, folder: &Path) {
        if self.turn.real_refs.contains_key(folder) || !is_git_folder(folder) {
            return;
        }
        let SeenRefs { files, recent } =
            self.turn.refs_at_start.remove(folder).unwrap_or_else(|| self.look_at_refs(folder));
        self.turn.real_refs.insert(folder.into(), files.digest());
        if !self.ledger_file(folder).exists() {
            let mut ledger = Ledger { real: files, recent, is_unsure: false, earlier: None };
            // The call may have seen tables that have come since.
            for name in self.shown_files(folder, &ledger.real).tables() {
                if !ledger.real.0.contains_key(&name) && folder.join(&name).is_file() {
                    ledger.real.add(name.as_ref(), &folder.join(&name));
                }
            }
            // Without it the survey cannot tell the refs by their values, and takes them for sensitive files.
            let _ = self.save_ledger(folder, &ledger);
        }
    }

    /// The git folders whose refs the user's git has put in other files during the call, which then misses some.
    pub(super) fn repacked_during_call(&self) -> Vec<PathBuf> {
        let is_repacked = |folder: &&PathBuf| folder.join(PACKED).metadata().is_ok_and(|it| self.is_since_layout(&it));
        self.turn.git_folders.iter().filter(is_repacked).cloned().collect()
    }

    pub(super) fn has_call_staged_refs(&self, folder: &Path) -> bool {
        let mut has_staged = false;
        self.visit_staged_refs(folder, |_, staged| {
            let status = staged.symlink_metadata().ok().filter(|status| !status.is_dir());
            has_staged |= status.is_some_and(|status| self.record.call.may_have_made(change_time(&status)));
        });
        has_staged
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

    /// `now` are the real files as they are.
    fn staged_by(&self, folder: &Path, ledger: &Ledger, now: &RefFiles) -> Option<StagedRefs> {
        let files = self.shown_files(folder, &ledger.real);
        let shown = files.refs().filter(|_| files.has_tables() == ledger.real.has_tables())?;
        let (mut before, after) = match &ledger.earlier {
            None => (ledger.real.refs()?, shown),
            Some(earlier) => {
                let mut after = earlier.after.clone();
                after.follow(&earlier.shown, &shown);
                (earlier.before.clone(), after)
            }
        };
        before.catch_up(&now.refs().unwrap_or_default(), &after);
        let mut is_unsure = ledger.is_unsure || (!files.has_tables() && before.is_overlooked_in(&after));
        self.visit_staged_refs(folder, |name, staged| {
            let is_recent = ledger.recent.contains(&*name.to_string_lossy()) || ledger.recent.contains(PACKED);
            is_unsure |= is_recent && !staged.is_dir();
        });
        Some(StagedRefs { before, after, is_unsure })
    }

    /// `None` if they cannot be read, or are now stored in another format.
    pub fn staged_refs(&self, folder: &Path) -> Option<StagedRefs> {
        let mut has_staged = false;
        self.visit_staged_refs(folder, |_, _| has_staged = true);
        let now = RefFiles::read(folder);
        if !has_staged {
            let refs = now.refs()?;
            return Some(StagedRefs { before: refs.clone(), after: refs, is_unsure: false });
        }
        self.staged_by(folder, &read_json(&self.ledger_file(folder)).ok()?, &now)
    }

    /// Before a call, which builds on what the user has done so far. Returns the tables that only the view still uses.
    pub(super) fn follow_users_refs(&mut self) -> io::Result<Vec<Replacement>> {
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
        let Some(StagedRefs { before, after, is_unsure }) = self.staged_by(folder, &ledger, &real) else {
            return Ok(false);
        };
        self.turn.replaced_tables.retain(|table| table.path.ancestors().nth(2) != Some(folder));
        for name in self.shown_files(folder, &real).tables() {
            if let Some(table) = ledger.real.0.get(&name).filter(|_| !real.0.contains_key(&name)) {
                let path = folder.join(&name);
                let content = self.work_folder().join(format!("table-{}", key(&path)));
                fs::write(&content, table)?;
                self.turn.replaced_tables.push(Replacement { path, content });
                real.0.insert(name, table.clone());
            }
        }
        let Some(shown) = self.shown_files(folder, &real).refs() else { return Ok(false) };
        // What the model has not changed is as the view shows it now.
        let mut earlier = Earlier { before: shown.clone(), after: shown.clone(), shown };
        earlier.before.follow(&after, &before);
        earlier.after.follow(&before, &after);
        // Its commits and its index go with the branch that HEAD was on.
        if self.has_touched(&folder.join("index")) || before.log("HEAD") != after.log("HEAD") {
            earlier.before.set_value("HEAD", before.value("HEAD"));
            earlier.after.set_value("HEAD", after.value("HEAD"));
        }
        let users = real.refs().unwrap_or_default();
        let outdated = users
            .other_values(&earlier.before)
            .into_iter()
            .filter(|name| users.value(name) != earlier.shown.value(name));
        self.turn.outdated_refs.extend(outdated.map(|name| folder.join(name)));
        self.save_ledger(folder, &Ledger { real, recent: BTreeSet::new(), is_unsure, earlier: Some(earlier) })
            .map(|()| true)
    }
}

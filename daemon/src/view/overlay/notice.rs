//! Takes stock after each call that could write, so that the model hears at once of what will not be applied.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Overlay, marks, tops};
use crate::{
    domain::change_time,
    exec::in_view::hard_links::LinkedName,
    files::{
        in_use::{self, Writers},
        progress::Progress,
        time::{self, Version},
        tree,
    },
    git::names::{Part, part},
    view::{Noticed, by_product, findings::Call},
};

impl Overlay {
    /// `typed` is the size of what the model wrote for the call.
    pub fn begin_call(&mut self, typed: Option<usize>) {
        self.record.call = Call { began: SystemTime::now(), typed: typed.map(|bytes| bytes as u64), file_bytes: None };
    }

    /// `hit_file_limit` is whether the kernel has ended a process for the size of a file.
    /// `is_running` is whether any process goes on.
    pub fn notice(&mut self, hit_file_limit: bool, is_running: bool) -> io::Result<Noticed> {
        let stand_ins_read = self.note_reads();
        self.turn.last_noticed = Some(SystemTime::now());
        self.turn.was_running = is_running;
        let bytes_before = self.turn.bytes;
        let cut_short = self.take_stock(hit_file_limit, is_running, &Progress::default());
        let grown_to = Some(self.turn.bytes).filter(|&bytes| bytes > bytes_before);
        let mut noticed = Noticed { cut_short, grown_to, stand_ins_read, ..Noticed::default() };
        let rules = self.record.rules.clone().ok_or(io::ErrorKind::NotFound)?;
        for root in self.layers.clone() {
            let upper = self.upper(&root);
            let is_used = self.has_entries(&root) || self.is_top_changed(&upper.metadata()?, &root);
            if !rules.keeps_any_in(&root) {
                let is_only_cached = self.is_warm(&root) && self.changed_in_toolchains().is_empty();
                if is_used && !is_only_cached && self.turn.mentioned.insert(root.clone()) {
                    noticed.unopened.push(root);
                }
                continue;
            }
            self.turn.has_changes |= is_used;
            let mut folders = vec![(upper, root)];
            while let Some((staged, real)) = folders.pop() {
                for entry in fs::read_dir(staged).into_iter().flatten().flatten() {
                    let staged = entry.path();
                    let real = real.join(entry.file_name());
                    let Ok(status) = entry.metadata() else { continue };
                    let list = if !rules.keeps_any_in(&real) {
                        Some(&mut noticed.unopened).filter(|_| real.parent() != Some(Path::new(tops::TMP)))
                    } else if status.is_file() && is_git_shortcut(&real) {
                        Some(&mut noticed.git_shortcuts)
                    } else if !status.is_dir() && self.turn.tracked_secrets.contains_key(&real) {
                        Some(&mut noticed.rewritten_secrets).filter(|_| !marks::is_whiteout(&status))
                    } else if status.is_symlink()
                        && let Some(target) = self.dropped_target_of(&staged)
                    {
                        if !noticed.dropped_targets.contains(&target) && self.turn.mentioned.insert(real) {
                            noticed.dropped_targets.push(target);
                        }
                        continue;
                    } else if status.is_dir() && self.is_opened_cover(&real, &status) {
                        Some(&mut noticed.unsearched)
                    } else if !status.is_dir() {
                        Some(&mut noticed.never_applied).filter(|_| self.is_never_applied(&real, &staged, &status))
                    } else if by_product::is_staged(&staged, &real) && !self.record.holds_wanted(&real) {
                        Some(&mut noticed.by_products)
                    } else {
                        folders.push((staged, real));
                        continue;
                    };
                    if let Some(list) = list.filter(|_| self.turn.mentioned.insert(real.clone())) {
                        list.push(real);
                    }
                }
            }
        }
        noticed.unmovable = self.unmovable_secrets();
        noticed.unmovable.retain(|place| self.turn.mentioned.insert(place.clone()));
        noticed.with_filler = self.new_files_with_filler();
        noticed.with_filler.retain(|path| !noticed.unmovable.contains(path));
        let is_told_of = |path: &PathBuf| {
            path.ancestors()
                .skip(1)
                .any(|above| self.turn.mentioned.contains(above) && !self.record.holds_wanted(above))
        };
        noticed.with_filler.retain(|path| !is_told_of(path) && !noticed.never_applied.contains(path));
        // The model must not be told to remove a secret that it has rewritten.
        let rewritten = noticed.with_filler.extract_if(.., |path| self.record.cover_at(path).is_some());
        noticed.never_applied.extend(rewritten);
        noticed.unsaved = self.unsaved_secrets();
        noticed.unsaved.retain(|secret| self.turn.mentioned.insert(secret.clone()));
        // In a copy, the names of one file stay so.
        if !self.kind.is_copy() {
            let links = self.hard_links();
            noticed.hard_linked = self.changed_links(&links);
            noticed.lost_link_changes = self.lost_link_changes(&links);
            noticed.has_parted_links = self.record.findings.has_parted_links;
        }
        let with_path = self
            .record
            .findings
            .with_path_of_copy
            .iter()
            .filter(|path| !path.ancestors().any(|above| self.turn.mentioned.contains(above)));
        noticed.with_path_of_copy = with_path.cloned().collect();
        self.turn.mentioned.extend(noticed.with_path_of_copy.iter().cloned());
        noticed.in_tmp = self.new_files_in_tmp();
        noticed.in_tmp.retain(|file| self.turn.mentioned.insert(file.clone()));
        noticed.overlooked_edits = self.overlooked_edits();
        noticed.hidden_logins = std::mem::take(&mut self.turn.hidden_logins);
        noticed.hidden_logins.retain(|file| self.turn.mentioned.insert(file.clone()));
        noticed.repacked = self.repacked_during_call();
        self.record.findings.may_have_missed_refs |=
            noticed.repacked.iter().any(|folder| self.has_call_staged_refs(folder));
        noticed.outdated_refs = std::mem::take(&mut self.turn.outdated_refs);
        noticed.tracked_secrets = self.turn.tracked_secrets.keys().cloned().collect();
        noticed.touches_file_in_use = self.has_touched_a_file_in_use();
        self.record.is_unchecked = is_running;
        self.forget_open_files();
        // The call has run, and its result must not be lost to a full disk. The record from before it names every layer.
        if self.turn.has_changes {
            self.save().unwrap_or_else(|error| log!(warn, "changes.stage_not_saved", %error));
        }
        Ok(noticed)
    }

    /// A hook that cannot read a file of the user's may let through what it would have refused.
    pub fn may_have_blinded_a_hook(&mut self, errors: &str) -> bool {
        let Some(rules) = self.record.rules.as_ref().filter(|rules| rules.git.has_hooks) else { return false };
        let names = |line: &str, folder: &Path| line.contains(&*folder.to_string_lossy());
        let is_outside = |line: &&str| {
            rules.secrets.homes.iter().any(|home| names(line, home)) && !names(line, &rules.project.join(""))
        };
        if !errors.lines().filter(is_outside).any(|line| line.contains("Permission denied")) {
            return false;
        }
        let has_changed_refs = self.turn.git_folders.iter().any(|folder| self.has_call_staged_refs(folder));
        self.record.findings.may_have_blinded_a_hook |= has_changed_refs;
        has_changed_refs
    }

    /// Whether a process that was left running has made a change that would be applied.
    pub fn has_changed_since_last_call(&self) -> bool {
        let (Some(rules), Some(since)) = (&self.record.rules, self.turn.last_noticed) else { return false };
        let mut has_changed = false;
        for root in self.layers.iter().filter(|root| rules.keeps_any_in(root)) {
            let upper = self.upper(root);
            tree::visit(&upper, |staged, status| {
                let real = root.join(staged.strip_prefix(&upper).unwrap_or(staged));
                has_changed |= !status.is_dir()
                    && change_time(status) > since
                    && !self.record.findings.cut_short.contains(&Version::of(status))
                    && !real
                        .ancestors()
                        .any(|above| by_product::is_named(above) || self.turn.mentioned.contains(above));
            });
        }
        has_changed
    }

    /// Records what the last call has done to real files. Returns the paths of those that it left half written.
    pub fn take_stock(&mut self, hit_file_limit: bool, is_running: bool, progress: &Progress) -> Vec<PathBuf> {
        self.record_originals(progress);
        let writers = Writers::default();
        for path in std::mem::take(&mut self.originals.touched) {
            let principal = in_use::principal(&path);
            if writers.has_one(&path) || (principal != path && writers.has_one(principal)) {
                self.record.findings.in_use.insert(principal.into());
            }
            self.record.findings.has_parted_links |= LinkedName::at(&path).is_some();
        }
        self.find_cut_short(hit_file_limit, is_running)
    }

    /// Whether a layer's own folder has been given another mode or time.
    pub(super) fn is_top_changed(&self, upper: &Metadata, root: &Path) -> bool {
        let Ok(real) = root.metadata() else { return true };
        let is_dated = upper.modified().ok() != real.modified().ok() && change_time(&real) <= self.record.since;
        upper.mode() != real.mode() || (is_dated && self.record.is_set_time(time::modified(upper)))
    }

    /// Whether a folder that shows as empty and closed has been given a mode, or entries.
    fn is_opened_cover(&self, real: &Path, staged: &Metadata) -> bool {
        self.record.cover_at(real).is_some_and(|cover| cover.is_folder) && staged.mode() & 0o677 != 0 && real.is_dir()
    }

    fn is_never_applied(&self, real: &Path, file: &Path, staged: &Metadata) -> bool {
        if marks::is_whiteout(staged) {
            return false;
        }
        // One that was only moved has its old time.
        let is_new = self.record.call.may_have_made(staged.modified().unwrap_or(SystemTime::UNIX_EPOCH));
        let is_special = if staged.is_file() { staged.mode() & 0o6000 != 0 } else { !staged.is_symlink() && is_new };
        let is_a_stand_in = || self.stand_ins_like(file).any(|known| known.real == real || !known.stand_in.is_exact);
        // A new file may take the name of a secret that has been moved.
        let is_vacated = || self.renames().places_of(real).any(|place| place != real);
        let is_covered = self.record.cover_at(real).is_some() && real.symlink_metadata().is_ok();
        is_special || (is_covered && !is_a_stand_in() && !is_vacated())
    }

    /// Whether the last call has changed a file that is in use, under any name that the view has given it.
    fn has_touched_a_file_in_use(&self) -> bool {
        if self.record.findings.in_use.is_empty() {
            return false;
        }
        let renames = self.renames();
        let is_new = |path: &Path| {
            let staged = self.staged_for(path);
            // What is deleted has changed the nearest folder that is still there.
            let status = staged.iter().flat_map(|staged| staged.ancestors()).find_map(|it| it.symlink_metadata().ok());
            status.is_some_and(|status| self.record.call.may_have_made(change_time(&status)))
        };
        self.record
            .findings
            .in_use
            .iter()
            .any(|real| is_new(real) || renames.places_of(real).any(|place| is_new(&place)))
    }

    fn drop_write(&mut self, staged: &Path) -> io::Result<()> {
        self.record.findings.has_lost_write |= staged.symlink_metadata()?.is_file();
        fs::remove_file(staged)
    }

    /// Takes what is staged for these paths out of the view, where that lets the real files show again.
    pub fn give_up(&mut self, paths: &[PathBuf]) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut remaining = BTreeSet::new();
        for path in paths {
            match self.staged_over_real(path) {
                Some(staged) if self.drop_write(&staged).is_ok() => {
                    self.originals.set(path, None);
                    self.record.findings.given_up.insert(path.clone());
                }
                _ => _ = remaining.insert(in_use::principal(path)),
            }
        }
        for principal in paths.iter().map(|path| in_use::principal(path)).filter(|it| !remaining.contains(it)) {
            self.record.findings.in_use.remove(principal);
        }
        self.originals.save(&self.work_folder()).and_then(|()| self.save())
    }
}

fn is_git_shortcut(real: &Path) -> bool {
    let Some(objects) = real.ancestors().take(4).find(|folder| folder.ends_with("objects")) else { return false };
    let inner = real.iter().skip(objects.iter().count() - 1).filter_map(|name| name.to_str());
    part(&Vec::from_iter(inner)) == Part::Shortcut && objects.with_file_name("HEAD").is_file()
}

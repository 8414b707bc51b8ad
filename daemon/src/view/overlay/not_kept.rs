//! Which of the writes that no review applies may matter: to the user, or to a command that is offered to them.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Overlay, folders::Gone, marks, tops::TMP};
use crate::{
    domain::change_time,
    files::{content, progress::Progress},
    paths::{RealDisk, places},
    policy::OfferInput,
    view::by_product,
};

/// A path that the view has written, and where its content is staged.
struct Dropped {
    real: PathBuf,
    staged: PathBuf,
    status: Metadata,
}

impl Overlay {
    pub(super) fn remember_dropped(&mut self, earlier: &mut Self) {
        self.turn.gone = std::mem::take(&mut earlier.turn.gone);
        let since = SystemTime::now();
        for Dropped { real, status, .. } in earlier.dropped_files() {
            self.turn.gone.insert(real, Gone { since, is_folder: status.is_dir() });
        }
    }

    /// One of these that would be missing, or older than the model saw it, when the command runs. The surest comes first.
    pub fn dropped_among<'a>(&self, inputs: &'a [OfferInput]) -> Option<(PathBuf, &'a OfferInput)> {
        let naming = |path: &Path, is_folder| {
            let input =
                inputs.iter().filter(|input| input.names(path, is_folder, &RealDisk)).max_by_key(|it| it.is_certain)?;
            Some((path.to_owned(), input))
        };
        let digest = |path: &Path| content::digest(path, &Progress::default()).ok();
        let differs = |file: &Dropped| file.status.is_dir() || digest(&file.staged) != digest(&file.real);
        let staged = self.dropped_files();
        let staged =
            staged.iter().filter_map(|file| naming(&file.real, file.status.is_dir()).filter(|_| differs(file)));
        // An earlier offer may have made it since.
        let is_older = |path: &Path, since| !path.symlink_metadata().is_ok_and(|real| change_time(&real) > since);
        let gone = self
            .turn
            .gone
            .iter()
            .filter_map(|(path, gone)| naming(path, gone.is_folder).filter(|_| is_older(path, gone.since)));
        staged.chain(gone).min_by_key(|(_, input)| !input.is_certain)
    }

    /// The by-products that settling this stage takes out of the view.
    pub fn by_products(&self) -> Vec<PathBuf> {
        let is_staged =
            |real: &&PathBuf| self.staged_for(real).is_some_and(|staged| by_product::is_staged(&staged, real));
        let mentioned = self
            .turn
            .mentioned
            .iter()
            .filter(|real| self.keeps(real) && !by_product::is_named(real) && !self.record.holds_wanted(real));
        mentioned.filter(is_staged).cloned().collect()
    }

    /// The part of a link's target that only the view has, and does not keep. So it is with the interpreter of a new
    /// environment, if that was downloaded for it.
    pub fn dropped_target_of(&self, link: &Path) -> Option<PathBuf> {
        let target = fs::read_link(link).ok().filter(|target| target.is_absolute())?;
        let missing = target.ancestors().take_while(|path| path.symlink_metadata().is_err()).last()?;
        let in_own_tmp = missing.strip_prefix(TMP).ok().map(|inner| self.tmp().join("tmp").join(inner));
        let is_staged = self.staged_for(missing).into_iter().chain(in_own_tmp).any(|it| it.symlink_metadata().is_ok())
            || self.withheld.iter().any(|real| real == missing);
        let is_kept =
            self.record.rules.as_ref().is_some_and(|rules| rules.keeps(&target) || rules.keeps_any_in(missing));
        (is_staged && !is_kept).then(|| missing.into())
    }

    /// The files that the last call has left directly in its own `/tmp`. Tools keep their litter in folders.
    pub(super) fn new_files_in_tmp(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.tmp().join("tmp")).into_iter().flatten().flatten();
        let is_new = |status: Metadata| {
            status.is_file() && status.len() > 0 && self.record.call.may_have_made(change_time(&status))
        };
        entries
            .filter(|entry| entry.metadata().is_ok_and(is_new))
            .map(|it| Path::new(TMP).join(it.file_name()))
            .collect()
    }

    /// What the turn has left directly in its own `/tmp`, but for empty files and folders.
    pub fn left_in_tmp(&self) -> Vec<PathBuf> {
        let mut names: Vec<_> = self.in_tmp().into_iter().filter(is_substantial).map(|file| file.real).collect();
        names.iter_mut().for_each(|path| *path = path.iter().take(3).collect());
        names.sort();
        names.dedup();
        names
    }

    /// What it has installed in a toolchain or removed from one, as opposed to what tools have cached there.
    pub fn changed_in_toolchains(&self) -> Vec<PathBuf> {
        let Some(rules) = &self.record.rules else { return Vec::new() };
        let mut paths = Vec::new();
        for root in self.layers.iter().filter(|root| rules.caches.contains(*root) && !rules.keeps_any_in(root)) {
            let mut files = Vec::new();
            walk(&self.upper(root), root, &mut files, |file| !is_cached(&file.real, root));
            // The user has heard of those at an earlier review.
            files.retain(|file| !self.turn.gone.contains_key(&file.real));
            // One name stands for a whole new package.
            let top = |file: Dropped| {
                let new = file.real.ancestors().take_while(|folder| folder.symlink_metadata().is_err()).last();
                new.unwrap_or(&file.real).to_owned()
            };
            paths.extend(files.into_iter().filter(|it| is_substantial(it) || marks::is_whiteout(&it.status)).map(top));
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// In `/tmp`, in toolchains, in by-products and beside open paths.
    fn dropped_files(&self) -> Vec<Dropped> {
        let mut files = Vec::new();
        for root in self.layers.iter().filter(|root| *root != Path::new(TMP)) {
            let is_cache = self.record.rules.as_ref().is_some_and(|rules| rules.caches.contains(root));
            let mut all = Vec::new();
            walk(&self.upper(root), root, &mut all, |file| !(is_cache && is_cached(&file.real, root)));
            let is_by_product = |file: &&Dropped| {
                file.status.is_dir()
                    && by_product::is_staged(&file.staged, &file.real)
                    && !self.record.holds_wanted(&file.real)
            };
            let by_products: Vec<_> = all.iter().filter(is_by_product).map(|folder| folder.real.clone()).collect();
            all.retain(|file| {
                by_products.iter().any(|folder| file.real.starts_with(folder))
                    || (!self.keeps(&file.real) && !file.status.is_dir())
            });
            files.append(&mut all);
        }
        for real in self.withheld.iter().filter(|real| !real.starts_with(TMP)) {
            files.extend(with_contents(&self.withheld_at(real), real));
        }
        files.extend(self.in_tmp());
        files.retain(|file| !marks::is_whiteout(&file.status));
        files
    }

    fn in_tmp(&self) -> Vec<Dropped> {
        let mut files = Vec::new();
        for staged in [self.tmp().join("tmp"), self.upper(TMP.as_ref())] {
            walk(&staged, TMP.as_ref(), &mut files, |file| !self.keeps(&file.real));
        }
        for real in self.withheld.iter().filter(|real| real.starts_with(TMP)) {
            files.extend(with_contents(&self.withheld_at(real), real));
        }
        // What is there only to mount something on.
        files.retain(|file| is_substantial(file) || file.real.symlink_metadata().is_err());
        files
    }

    fn keeps(&self, path: &Path) -> bool {
        self.record.rules.as_ref().is_some_and(|rules| rules.keeps(path))
    }
}

fn is_substantial(file: &Dropped) -> bool {
    (file.status.is_file() || file.status.is_symlink()) && file.status.len() > 0
}

/// Tools keep their locks and records in hidden files at the top.
fn is_cached(path: &Path, toolchain: &Path) -> bool {
    let inner = path.strip_prefix(toolchain).unwrap_or(path);
    let is_record = inner.as_os_str().as_encoded_bytes().starts_with(b".");
    is_record || is_in_a_cache(path, toolchain)
}

pub(super) fn is_in_a_cache(path: &Path, toolchain: &Path) -> bool {
    let inner = path.strip_prefix(toolchain).unwrap_or(path);
    let own_name = toolchain.iter().rev().take(2);
    by_product::is_named(path) || inner.iter().chain(own_name).any(places::is_cache)
}

fn with_contents(staged: &Path, real: &Path) -> Vec<Dropped> {
    let Ok(status) = staged.symlink_metadata() else { return Vec::new() };
    let mut files = Vec::new();
    if status.is_dir() {
        walk(staged, real, &mut files, |_| true);
    }
    files.push(Dropped { real: real.into(), staged: staged.into(), status });
    files
}

/// Adds what is wanted beneath a staged folder. It enters no folder that is not, and follows no link.
fn walk(staged: &Path, real: &Path, files: &mut Vec<Dropped>, is_wanted: impl Fn(&Dropped) -> bool) {
    let mut folders = vec![(staged.to_owned(), real.to_owned())];
    while let Some((staged, real)) = folders.pop() {
        for entry in fs::read_dir(staged).into_iter().flatten().flatten() {
            let Ok(status) = entry.metadata() else { continue };
            let file = Dropped { real: real.join(entry.file_name()), staged: entry.path(), status };
            if !is_wanted(&file) {
                continue;
            }
            if file.status.is_dir() {
                folders.push((file.staged.clone(), file.real.clone()));
            }
            files.push(file);
        }
    }
}

//! One turn's view, as the rest of the daemon uses it.

use std::{
    io,
    path::{Path, PathBuf},
};

use ash_shared::home::Home;

use super::{
    Carried, EndedFor, News, Purpose, Record, Snapshot, WarmStore, copy::WorkingCopies, overlay::Overlay,
    secret_watch::SecretWatch, session::Session,
};
use crate::{
    config::Settings,
    domain::ViewKind,
    exec::{Captured, in_view::Trace},
    files::progress::Progress,
    policy::{OfferInput, Scope},
};

pub struct View {
    pub(super) overlay: Overlay,
    /// Empty unless it is a copy.
    pub(super) copies: WorkingCopies,
    /// Set once the project has turned out to be too large to copy.
    pub(super) too_large: Option<String>,
    pub(super) told_of_left_out: bool,
    pub(super) session: Option<Session>,
    /// For as long as a process may be running.
    pub(super) watch: Option<SecretWatch>,
    pub(super) warm: WarmStore,
    pub(super) has_taken_warm: bool,
    /// Whether it is a [trial](super::trial).
    pub(super) is_trial: bool,
    /// What the mounted overlays show as it was, in the current call.
    pub(super) outdated: Vec<PathBuf>,
    /// What a session that has ended had still to show.
    pub(super) late_output: Option<Captured>,
    secrets_appeared: usize,
    for_model: Vec<News>,
    for_user: Vec<News>,
}

impl View {
    /// Touches no file.
    pub fn new(home: &Home, conversation: &str, kind: ViewKind) -> Self {
        Self {
            overlay: Overlay::new(home, Record::new(conversation), kind),
            copies: WorkingCopies::default(),
            too_large: None,
            told_of_left_out: false,
            session: None,
            watch: None,
            warm: WarmStore::of(home.root(), conversation),
            has_taken_warm: false,
            is_trial: false,
            outdated: Vec::new(),
            late_output: None,
            secrets_appeared: 0,
            for_model: Vec::new(),
            for_user: Vec::new(),
        }
    }

    pub fn set_purpose(&mut self, purpose: Purpose) {
        self.overlay.record.purpose = purpose;
    }

    pub fn kind(&self) -> ViewKind {
        self.overlay.kind
    }

    /// Why no process can have it, if that has turned out during the turn.
    pub fn too_large(&self) -> Option<&str> {
        self.too_large.as_deref()
    }

    pub fn record(&self) -> &Record {
        &self.overlay.record
    }

    /// That of the set which it will become.
    pub fn folder(&self) -> &Path {
        &self.overlay.folder
    }

    /// Whether there is anything to clear.
    pub fn has_files(&self) -> bool {
        self.overlay.has_files()
    }

    /// Some may turn out to change nothing.
    pub fn has_changes(&self) -> bool {
        self.overlay.has_changes()
    }

    /// Those that it has covered.
    pub fn secrets(&self) -> Vec<PathBuf> {
        self.record().covers.iter().filter(|cover| cover.is_secret).map(|cover| cover.path.clone()).collect()
    }

    pub fn add_hosts<'a>(&mut self, hosts: impl Iterator<Item = &'a String>) -> io::Result<()> {
        self.overlay.record.hosts.extend(hosts.cloned());
        self.overlay.save()
    }

    /// What the user's own command has changed is no conflict with what is staged from now on.
    pub fn begin_again(&mut self) {
        self.overlay.begin_again();
    }

    /// Stages a pending set again. It must be the first thing that is staged.
    pub fn continue_set(&mut self, scope: &Scope, carried: Carried) -> io::Result<()> {
        self.overlay.begin(scope)?;
        let newcomers = carried.newcomers(&scope.project);
        self.overlay.stage_again(carried)?;
        if !newcomers.is_empty() {
            self.tell(News::Unseen(newcomers));
        }
        Ok(())
    }

    /// Must come before a file tool reads or writes. `typed` is the size of a text that it is to write whole.
    pub fn begin_file_call(&mut self, typed: Option<usize>) {
        self.overlay.begin_call(typed);
    }

    /// How often a secret has appeared while a process ran. What was read between two different counts may hold one.
    pub fn secrets_appeared(&mut self, settings: &Settings) -> io::Result<usize> {
        let listed = self.watch.as_ref().map(|watch| watch.listed(settings)).unwrap_or_default();
        self.catch_up(&listed)?;
        if self.session.as_ref().is_some_and(Session::has_processes) {
            // They then go on with the files as they were. The next call meets the same error, and tells of it.
            self.copies.show_again(&self.overlay).unwrap_or_else(|error| log!(warn, "view.copy_not_refreshed", %error));
        }
        Ok(self.secrets_appeared)
    }

    /// Remembers the project's text files among these paths, for a merge with the user's edits.
    pub fn remember(&mut self, project: &Path, paths: impl IntoIterator<Item = PathBuf>) {
        self.overlay.remember(project, paths);
    }

    /// For a file that the model is given to read. What it saw of that before no longer counts.
    pub fn remember_as_read(&mut self, project: &Path, path: PathBuf) {
        self.overlay.remember_as_read(project, path);
    }

    /// The folder and the path within it that hold what the view has at `path` in `project`. `None` if that is deleted.
    /// No link may be followed from there.
    pub fn locate(&self, project: &Path, path: &Path) -> Option<(PathBuf, PathBuf)> {
        self.overlay.locate(project, path)
    }

    /// Stages a file of the project, which keeps its mode.
    pub fn write(&mut self, scope: &Scope, path: &Path, content: &[u8]) -> io::Result<()> {
        let file = scope.project.join(path);
        self.overlay.begin(scope)?;
        self.overlay.check_write(&file, content.len(), scope.settings.file.changes.max_bytes)?;
        let root = Overlay::root_for(&scope.project, &file);
        let running = self.session.as_ref().filter(|session| !self.kind().is_copy() && session.has_processes());
        let umask = scope.settings.caller.umask();
        match running.and_then(|session| session.way_into(&self.overlay.work_folder(), &root)) {
            Some(mounted) => self.overlay.write_mounted(&mounted, &root, &file, content, umask)?,
            None if self.kind().is_copy() => self.overlay.write_unmounted(&root, &file, content, umask)?,
            None => {
                self.end_processes(EndedFor::OtherPaths)?;
                self.overlay.write_unmounted(&root, &file, content, umask)?;
            }
        }
        self.overlay.notice(false, self.watch.is_some()).map(drop)
    }

    /// One of these that would be missing, or older than the model saw it, when an offered command runs.
    pub fn dropped_among<'a>(&self, inputs: &'a [OfferInput]) -> Option<(PathBuf, &'a OfferInput)> {
        self.overlay.dropped_among(inputs)
    }

    pub fn by_products(&self) -> Vec<PathBuf> {
        self.overlay.by_products()
    }

    /// Ends every process first. The view can be used again, which changes the files that the snapshot refers to.
    pub fn snapshot(&mut self, cause: EndedFor) -> io::Result<Snapshot> {
        self.end_processes(cause)?;
        if self.has_files() {
            self.overlay.put_unused_warm_folders_away()?;
        }
        Ok(Snapshot::of(self.overlay.clone()))
    }

    /// Takes what is staged for these paths out of the view, where that lets the real files show again.
    pub fn give_up(&mut self, paths: &[PathBuf]) -> io::Result<()> {
        self.overlay.give_up(paths)
    }

    /// For the rest of a turn whose earlier changes are settled: its `/tmp`, and what the model is yet to hear.
    pub fn take_over(&mut self, earlier: &mut Self) -> io::Result<()> {
        self.for_model.append(&mut earlier.for_model);
        self.overlay.take_over(&mut earlier.overlay)
    }

    /// Hands its build folders and caches to the conversation. `built_on` is the set that they were built with, unless
    /// that is applied. `is_whole` is whether the set holds all the view's changes, without which they are of no use.
    pub fn keep_warm(&mut self, built_on: Option<&str>, is_whole: bool, max_bytes: u64) -> io::Result<()> {
        let mut folders = self.overlay.folders_to_keep_warm();
        if !is_whole || self.record().findings.has_lost_any() {
            folders.retain(|folder| folder.is_toolchain);
        }
        self.warm.keep(folders, built_on, max_bytes)
    }

    /// Once in a view, before a shell first writes in it.
    pub(super) fn take_warm_folders(&mut self) {
        if !std::mem::replace(&mut self.has_taken_warm, true) {
            let continued = self.record().continued.as_ref().map_or(&[][..], |continued| &continued.sets);
            let folders = self.warm.take(&self.overlay.work_folder(), continued);
            self.overlay.add_warm_folders(folders);
        }
    }

    /// For a view in which nothing runs. The project's next turn then has only to bring its copy up to date.
    pub fn keep_copies(&mut self) -> io::Result<()> {
        self.copies.put_away(&self.overlay)
    }

    /// Leaves what is staged on the disk, as a pending set that is surveyed when it is next asked for.
    pub fn leave(self) -> io::Result<()> {
        self.overlay.leave()
    }

    pub fn tell(&mut self, news: News) {
        if news.concerns_the_user() {
            self.for_user.push(news.clone());
        }
        self.for_model.push(news);
    }

    pub fn take_news_for_model(&mut self) -> Vec<News> {
        std::mem::take(&mut self.for_model)
    }

    pub fn take_news_for_user(&mut self) -> Vec<News> {
        std::mem::take(&mut self.for_user)
    }

    /// Deals with what has happened since the last call. `listed` are the secrets that are known by their place.
    pub(super) fn catch_up(&mut self, listed: &[PathBuf]) -> io::Result<()> {
        if self.watch.as_ref().is_some_and(|watch| watch.look(listed).is_some()) {
            self.end_processes(EndedFor::Secret)?;
        } else if self.session.as_ref().is_some_and(|session| session.supervisor.is_gone()) {
            self.end_processes(EndedFor::Lost)?;
        } else if self.watch.is_some() {
            self.copies.collect(&mut self.overlay, true)?;
            // While it is still known which call began them.
            self.overlay.record_originals(&Progress::default());
            self.notice_limit();
        }
        Ok(())
    }

    /// For one that has ended the processes between two calls.
    fn notice_limit(&mut self) {
        let work_folder = self.overlay.work_folder();
        let Some(limit) = Trace::Exceeded.read(&work_folder).into_iter().next() else { return };
        Trace::Exceeded.clear(&work_folder);
        self.overlay.record.findings.has_unfinished_work = true;
        self.overlay.take_stock(false, true, &Progress::default());
        self.overlay.forget_open_files();
        self.tell(News::Stopped(limit.to_string_lossy().into()));
    }

    /// Returns once none is left, and nothing is mounted. `true` if a secret had appeared while they ran.
    pub(super) fn end_processes(&mut self, cause: EndedFor) -> io::Result<bool> {
        let mut processes = Vec::new();
        if let Some(session) = &mut self.session {
            if matches!(cause, EndedFor::Lost | EndedFor::Secret) || session.has_processes() {
                processes = std::mem::take(&mut session.running);
            }
            session.supervisor.end();
            if self.overlay.has_files() {
                self.overlay.wait_until_unused()?;
                self.overlay.take_in_writes_to_moved_files()?;
                self.copies.collect(&mut self.overlay, false)?;
            }
            self.late_output = session.take_late_output().or(self.late_output.take());
            self.session = None;
        }
        let had_processes = !processes.is_empty();
        let Some(watch) = self.watch.take() else { return Ok(false) };
        let appeared = watch.look(&[]);
        match &appeared {
            Some(appeared) => {
                self.secrets_appeared += 1;
                self.late_output = None;
                let dropped = self.overlay.drop_writes_since(appeared.since, appeared.renames_before);
                // It is kept, so that nothing is read or reviewed until this has worked.
                let dropped = dropped.inspect_err(|_| self.watch = Some(watch))?;
                let dropped_real = dropped.iter().filter(|path| path.symlink_metadata().is_ok()).cloned().collect();
                self.tell(News::SecretAppeared {
                    secrets: appeared.secrets.clone(),
                    are_only_private: appeared.are_only_private,
                    dropped: dropped.len(),
                    dropped_real,
                });
            }
            None if processes.is_empty() => {}
            None => self.tell(News::Ended { processes, cause }),
        }
        if had_processes {
            self.overlay.note_reads();
            // Before a later call can write anew what they had open.
            self.overlay.take_stock(false, false, &Progress::default());
            self.overlay.forget_open_files();
            self.overlay.record.findings.has_unfinished_work |= self.overlay.has_changed_since_last_call();
        }
        Ok(appeared.is_some())
    }
}

//! Runs authorized processes: in the view if they may write or must see what is staged, and else on the real files.

use std::{
    convert::Infallible,
    ffi::OsStr,
    io,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    sync::{Mutex, watch},
    task::block_in_place,
};

use super::{
    EndedFor, Gaps, News, Noticed, Scratch, View,
    copy::{TooLarge, WorkingCopies},
    findings::FailedWrite,
    hidden::Hidden,
    launch::Launch,
    overlay::{LaidOut, Mounted, Overlay, Use, can_read_logins},
    secret_watch::SecretWatch,
    session::Session,
    stale,
};
use crate::{
    config::Settings,
    domain::ViewKind,
    exec::{
        Afterwards, Bounds, Call, Captured, Ending, Exit, Output, Plan, Supervisor, Watch,
        in_view::{Exceeded, Fit, Layout, Trace},
    },
    files::progress::Progress,
    net::proxy,
    paths::{Facts, RealDisk},
    policy::{self, Process},
};

/// After a longer one, the system's folders and the toolchains are searched again for secrets.
const BRIEF_CALL: Duration = Duration::from_millis(50);

/// What a turn's calls run with.
pub struct Runner<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
    /// `None` where no process can be given a view.
    pub view: Option<&'a Mutex<View>>,
    /// Of the copying that a call waits for.
    pub progress: &'a Progress,
    pub watch: &'a Watch,
}

impl Runner<'_> {
    pub async fn run(&self, processes: Vec<Process>, kind: &Kind<'_>, bounds: Bounds) -> io::Result<Ran> {
        let writes = processes.iter().flat_map(|process| &process.confinement).any(|confinement| confinement.stages);
        let purpose = match (kind, writes) {
            (Kind::Programs, false) => Use::Read,
            (Kind::Programs, true) => Use::Write,
            (Kind::Shell(_), false) => Use::ReadByShell,
            (Kind::Shell(_), true) => Use::WriteByShell,
        };
        if let Some(view) = self.view {
            // Held throughout, so that what a call has staged is told apart from another's.
            let mut view = view.lock().await;
            if purpose != Use::Read
                || view.has_changes()
                || block_in_place(|| processes.iter().any(needs_replaced_files))
            {
                let ran = self.run_in(&mut view, processes.clone(), kind, purpose, bounds).await;
                let Some(too_large) = ran.as_ref().err().and_then(TooLarge::of) else { return ran };
                self.do_without(&mut view, too_large, purpose)?;
            }
            block_in_place(|| announce(&processes, purpose, self.settings, &mut view.overlay));
        }
        let supervisor = block_in_place(Supervisor::start)?;
        let mut launch = block_in_place(|| Launch::prepare(processes, self.settings, self.scratch, false))?;
        let mut gaps = Gaps::default();
        let mut plan = block_in_place(|| launch.plan(None, &mut gaps));
        block_in_place(|| launch.add_environments(&mut plan, purpose));
        let call = Call::begin(&supervisor, &plan).await?;
        let (output, _) = call.finish(bounds, watch::channel(false).1, Some(self.watch)).await?;
        Ok(Ran::of(output, gaps))
    }

    /// For a project that has no copy. It fails unless the call may as well only read the real files.
    fn do_without(&self, view: &mut View, too_large: &TooLarge, purpose: Use) -> io::Result<()> {
        view.too_large = Some(too_large.to_string());
        block_in_place(|| view.overlay.notice(false, view.watch.is_some()))?;
        let has_shell = block_in_place(|| policy::shell(self.settings, false, &RealDisk).is_some());
        if view.has_changes() || !(purpose.is_shell() && has_shell) {
            return Err(io::Error::other(format!("{too_large}. From now on programs can only read, so try again")));
        }
        Ok(())
    }

    async fn run_in(
        &self,
        view: &mut View,
        processes: Vec<Process>,
        kind: &Kind<'_>,
        purpose: Use,
        bounds: Bounds,
    ) -> io::Result<Ran> {
        let shell = if let Kind::Shell(shell) = kind { Some(shell) } else { None };
        let (_launch, plan, gaps) = block_in_place(|| {
            // Now, so that it loads while the plan is made.
            view.session()?;
            let mut launch =
                Launch::prepare(processes, self.settings, self.scratch, shell.is_some() && !view.kind().is_copy())?;
            view.catch_up(&launch.scope.secrets.paths)?;
            // The turn has settled them by now. A program would obey them, or send them, unseen.
            if view.has_changes() && launch.open.iter().any(|open| open.network) {
                return Err(io::Error::other("there are changes that nobody has reviewed, so it gets no network"));
            }
            announce(&launch.processes, purpose, self.settings, &mut view.overlay);
            view.overlay.record.named.extend(shell.into_iter().flat_map(|shell| shell.named.iter().cloned()));
            let LaidOut { layout, mut gaps, hidden } = view.lay_out(&launch, purpose)?;
            view.note_held_files();
            view.session()?.add_mounts(&layout);
            let mut plan = launch.plan(Some(layout), &mut gaps);
            if let Some(layout) = &mut plan.layout {
                view.overlay.hide_logins_beside(layout, &plan.programs)?;
                if view.kind().is_copy() {
                    gaps.read_only = view.show_copies(layout, self.settings, self.progress)?;
                }
            }
            launch.add_environments(&mut plan, purpose);
            if let Some(mut hidden) = hidden {
                plan.programs.iter().for_each(|program| hidden.add_sandbox(&program.holes));
                view.watch_over(hidden, launch.scope.facts.clone())?;
            }
            // Elsewhere a supervisor cannot follow a process whose parent has ended.
            let can_follow = cfg!(target_os = "linux");
            if can_follow && purpose == Use::WriteByShell && shell.is_some_and(|shell| shell.may_keep_running) {
                plan.afterwards = Afterwards::KeepRunning;
            }
            Ok((launch, plan, gaps))
        })?;
        let began = Instant::now();
        let output = view.follow(&plan, shell.map(|shell| shell.proxy), self, bounds).await?;
        block_in_place(|| {
            let watch = view.watch.as_ref().filter(|_| began.elapsed() > BRIEF_CALL);
            let listed = watch.map(|watch| watch.listed(self.settings)).unwrap_or_default();
            view.conclude(Ran::of(output, gaps), purpose, &listed, self.settings)
        })
    }
}

pub enum Kind<'a> {
    /// Each is started directly, with the machine's network and `/tmp` behind the sandbox.
    Programs,
    Shell(Shell<'a>),
}

pub struct Shell<'a> {
    /// Its way out of a view.
    pub proxy: &'a proxy::Link,
    /// The project's paths that it names, so that changes to them are kept even in a by-product.
    pub named: Vec<PathBuf>,
    /// Not if a path is open for this call alone.
    pub may_keep_running: bool,
}

pub struct Ran {
    /// `None` if it ran on the real files.
    pub view: Option<ViewKind>,
    pub output: Output,
    pub gaps: Gaps,
    pub noticed: Noticed,
    /// What the processes of earlier calls have printed.
    pub late_output: Option<Captured>,
}

impl Ran {
    fn of(output: Output, gaps: Gaps) -> Self {
        Self { view: None, output, gaps, noticed: Noticed::default(), late_output: None }
    }
}

impl View {
    fn session(&mut self) -> io::Result<&mut Session> {
        let session = self.session.take().map_or_else(Session::start, Ok)?;
        Ok(self.session.insert(session))
    }

    /// Returns the open folders that can only be read.
    fn show_copies(
        &mut self,
        layout: &mut Layout,
        settings: &Settings,
        progress: &Progress,
    ) -> io::Result<Vec<PathBuf>> {
        let is_in_use = self.session.as_ref().is_some_and(Session::has_processes);
        if !is_in_use {
            // The last process may have ended just now.
            self.copies.collect(&mut self.overlay, false)?;
        }
        let shown =
            self.copies.show(layout, &self.overlay, settings.file.sandbox.max_copy_bytes(), is_in_use, progress);
        progress.end();
        let left_out = self.copies.left_out();
        if !left_out.is_empty() && !std::mem::replace(&mut self.told_of_left_out, true) {
            self.tell(News::LeftOut(left_out));
        }
        shown
    }

    fn watch_over(&mut self, mut hidden: Hidden, facts: Arc<Facts>) -> io::Result<()> {
        if let Some(earlier) = &self.watch {
            earlier.hand_over(&mut hidden);
        }
        let supervisor = self.session()?.supervisor.clone();
        self.watch = Some(SecretWatch::start(hidden, facts, &self.overlay.work_folder(), supervisor));
        Ok(())
    }

    /// Before a call, so that its write to such a file is merged with what the user has saved.
    fn note_held_files(&mut self) {
        let pids = self.session.as_ref().map(Session::processes).unwrap_or_default();
        let held = stale::held_by(&pids, |path| self.overlay.shows_real(path));
        let split = self.outdated.iter().cloned();
        self.overlay.set_held(held, split);
    }

    /// Keeps what is mounted if that can serve the call, and else ends what runs in it.
    fn lay_out(&mut self, launch: &Launch, purpose: Use) -> io::Result<LaidOut> {
        self.overlay.begin(&launch.scope)?;
        if purpose == Use::WriteByShell {
            self.take_warm_folders();
        }
        if let Some(session) = self.session.as_ref().filter(|session| session.has_mounts()) {
            let pids = session.processes();
            let mounted = if pids.is_empty() { Mounted::Idle } else { Mounted::InUse };
            if let Some(laid_out) =
                self.overlay.lay_out(&launch.scope, &launch.open, launch.replaced_files(), purpose, mounted)?
            {
                let outdated = match session.fit(&laid_out.layout) {
                    Fit::Exact => Some(Vec::new()),
                    Fit::Outdated(_) if self.kind().is_copy() => Some(Vec::new()),
                    Fit::Outdated(paths) if mounted == Mounted::InUse => Some(paths),
                    Fit::Outdated(_) | Fit::Wrong => None,
                };
                if let Some(outdated) = outdated {
                    self.outdated = outdated;
                    return Ok(laid_out);
                }
            }
            self.end_processes(EndedFor::OtherPaths)?;
        }
        self.outdated.clear();
        let laid_out =
            self.overlay.lay_out(&launch.scope, &launch.open, launch.replaced_files(), purpose, Mounted::No)?;
        laid_out.ok_or_else(|| io::Error::other("the view is still mounted"))
    }

    /// Waits for the call, and meanwhile serves its proxy and records the real files beneath its writes.
    async fn follow(
        &mut self,
        plan: &Plan,
        link: Option<&proxy::Link>,
        runner: &Runner<'_>,
        bounds: Bounds,
    ) -> io::Result<Output> {
        let session = self.session.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        let supervisor = session.supervisor.clone();
        let call = Call::begin(&supervisor, plan).await?;
        if link.is_some()
            && let Some((listener, services)) = call.ways_out().await?
        {
            block_in_place(|| session.serve(listener, services, runner.settings));
        }
        let paused = link.map_or_else(|| watch::channel(false).1, |link| link.waiting.clone());
        let writes = plan.layout.as_ref().is_some_and(|layout| layout.writable);
        let (output, pipes) = tokio::select! {
            biased;
            finished = call.finish(bounds, paused, Some(runner.watch)) => finished?,
            never = session.relay_queries(link) => match never {},
            never = record_originals(&mut self.overlay, &self.copies), if writes => match never {},
        };
        if output.ending != Ending::Lost && output.report.no_view.is_none() {
            session.running.clone_from(&output.report.running);
        }
        if !session.running.is_empty() && output.ending == Ending::Exited {
            session.keep_reading(pipes);
        }
        Ok(output)
    }

    fn conclude(&mut self, mut ran: Ran, purpose: Use, listed: &[PathBuf], settings: &Settings) -> io::Result<Ran> {
        // Both before the look, which then vouches for them.
        let pids = self.session.as_ref().map(Session::processes).unwrap_or_default();
        if purpose.is_shell() {
            ran.late_output = self.late_output.take().or_else(|| self.session.as_ref()?.take_late_output());
        }
        let has_appeared = self.watch.as_ref().is_some_and(|watch| watch.look(listed).is_some());
        let is_broken = ran.output.ending == Ending::Lost || ran.output.report.no_view.is_some();
        let cause = if ran.output.report.no_view.is_some() { EndedFor::NoView } else { EndedFor::Lost };
        // Only an overlay that is not mounted can take those in.
        let must_unmount = pids.is_empty() && self.overlay.has_writes_to_moved_files();
        if (has_appeared || is_broken || must_unmount) && self.end_processes(cause)? {
            ran = Ran::of(Output::withheld(), ran.gaps);
        }
        let pids = if self.session.is_some() { pids } else { Vec::new() };
        self.copies.collect(&mut self.overlay, !pids.is_empty())?;
        if pids.is_empty() {
            self.watch = None;
        }
        let mut stale: Vec<_> = stale::held_by(&pids, |path| self.overlay.shows_real(path)).into_keys().collect();
        stale.extend(self.overlay.held().filter(|path| !stale.contains(path)).cloned().collect::<Vec<_>>());
        stale.append(&mut self.outdated);
        stale.extend(self.copies.take_held());
        if !stale.is_empty() {
            self.tell(News::Stale(stale));
        }
        if ran.output.report.exceeded.is_some() {
            // This call tells of it.
            Trace::Exceeded.clear(&self.overlay.work_folder());
        }
        if !ran.output.report.observed.too_large.is_empty() {
            self.overlay.record.findings.failed_write = Some(FailedWrite::NoRoomToCopy);
        }
        self.overlay.record.findings.left_out_of_git.extend(ran.output.report.observed.left_out_of_git.iter().cloned());
        if purpose.writes() {
            let may_have_blinded_a_hook =
                self.overlay.may_have_blinded_a_hook(&ran.output.stderr.excerpt(str::to_owned).0);
            ran.noticed = self.overlay.notice(hit_file_limit(&ran.output), !pids.is_empty())?;
            ran.noticed.may_have_blinded_a_hook = may_have_blinded_a_hook;
        } else {
            ran.noticed.stand_ins_read = self.overlay.note_reads();
        }
        // It may have passed the limit and ended between two of the supervisor's looks.
        let most = settings.file.changes.max_bytes;
        if ran.noticed.grown_to > Some(most)
            || (purpose.writes() && hit_file_limit(&ran.output) && ran.noticed.cut_short.is_empty())
        {
            ran.output.report.exceeded.get_or_insert(Exceeded::Staged(most));
        }
        if self.is_trial {
            // All else is about what becomes of its writes and processes, none of which is kept.
            ran.noticed = Noticed { stand_ins_read: ran.noticed.stand_ins_read, ..Noticed::default() };
            ran.output.report.running.clear();
        }
        Ok(Ran { view: Some(self.kind()), ..ran })
    }
}

/// Only a view can show git's settings without their credentials.
fn needs_replaced_files(process: &Process) -> bool {
    (process.program.ends_with("git") && !process.facts.git.to_filter.is_empty())
        || process.confinement.as_ref().is_some_and(can_read_logins)
}

/// Soon after each write, so that an edit of the user's during a long call can be merged.
async fn record_originals(overlay: &mut Overlay, copies: &WorkingCopies) -> Infallible {
    const INTERVAL: Duration = Duration::from_millis(50);
    tokio::time::sleep(INTERVAL).await;
    block_in_place(|| overlay.remember_refs());
    loop {
        let began = Instant::now();
        block_in_place(|| {
            copies.record_originals(overlay);
            overlay.record_originals(&Progress::default());
        });
        // The call's output waits meanwhile.
        tokio::time::sleep(INTERVAL.max(began.elapsed() * 20)).await;
    }
}

/// Tells the view of a call, and of the files that it may read, so that it knows what the model has seen of them.
fn announce(processes: &[Process], purpose: Use, settings: &Settings, overlay: &mut Overlay) {
    let arguments = || processes.iter().flat_map(|process| process.argv.iter().skip(1));
    if purpose.writes() {
        overlay.begin_call(Some(arguments().map(|argument| argument.len()).sum()));
    }
    let words = arguments().flat_map(|argument| {
        let bytes = argument.as_bytes();
        let quoted = bytes.split(|byte| b"'\"".contains(byte));
        quoted.chain(bytes.split(|byte| byte.is_ascii_whitespace() || b"'\";|&<>()=".contains(byte)))
    });
    let paths = words.filter(|word| !word.is_empty()).map(|word| settings.caller.cwd.join(OsStr::from_bytes(word)));
    if let Some(process) = processes.first() {
        overlay.remember(&process.facts.project, paths);
    }
}

fn hit_file_limit(output: &Output) -> bool {
    let is_it = |exit: &Exit| [Exit::Signal(libc::SIGXFSZ), Exit::Code(128 + libc::SIGXFSZ)].contains(exit);
    // The words are the shell's, for a command that was not its last.
    output.report.exits.iter().any(is_it) || output.stderr.excerpt(str::to_owned).0.contains("File size limit exceeded")
}

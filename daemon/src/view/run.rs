//! Starts authorized processes: in the turn's view if they may write or must see what is staged, and else on the real files.

use std::{ffi::OsStr, fs, io, os::unix::ffi::OsStrExt, path::PathBuf};

use tokio::{sync::Mutex, task::block_in_place};

use super::{Gaps, Noticed, Overlay, Scratch, ViewSupport, call};
use crate::{
    config::Settings,
    exec::{self, Bounds, Ending, Exit, Output, Plan, StillOpen, Supervisor, namespace::Exceeded},
    files::tree,
    git,
    net::proxy,
    paths::{self, Facts, RealDisk},
    policy::{Confinement, Process, Scope},
};

/// Where a call runs.
pub struct Site<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
    /// `None` where there is no view.
    pub view: Option<(&'a Mutex<Overlay>, &'a ViewSupport)>,
}

impl<'a> Site<'a> {
    pub fn scope(&self) -> Scope<'a> {
        Scope::new(self.settings, Facts::gather(self.settings, self.scratch.path(), self.view.is_some()), &RealDisk)
    }
}

pub struct Launched {
    pub output: Output,
    pub gaps: Gaps,
    pub noticed: Noticed,
}

/// Only a shell has a `proxy`, and uses it only in a view.
pub async fn launch(
    processes: Vec<Process>,
    proxy: Option<&proxy::Link>,
    site: &Site<'_>,
    bounds: Bounds,
) -> io::Result<Launched> {
    let is_shell = proxy.is_some();
    let writes = processes.iter().flat_map(|process| &process.grants).any(|grants| grants.stages);
    // Held throughout, since two mounts of one stage would disagree.
    let mut staging = match site.view {
        Some((stage, views)) => {
            let mut stage = stage.lock().await;
            block_in_place(|| announce(&processes, writes, site.settings, &mut stage));
            Some((stage, views)).filter(|(stage, _)| is_shell || writes || stage.has_changes())
        }
        None => None,
    };
    let settings = site.settings;
    let supervisor = block_in_place(Supervisor::start)?;
    let scratch = block_in_place(|| site.scratch.create())?;
    let temporary = block_in_place(|| Temporary::create(&processes))?;
    let decided_on = &processes.first().ok_or(io::ErrorKind::InvalidInput)?.facts;
    let scope = Scope::new(settings, block_in_place(|| decided_on.with_new_secrets(settings)), &RealDisk);
    let (open, git_settings) = block_in_place(|| still_open(&processes, &scope))?;
    let (view, mut gaps) = match &mut staging {
        // The turn has settled them by now. A program would obey them, or send them, unseen.
        Some((stage, _)) if stage.has_changes() && open.iter().any(|open| open.network) => {
            return Err(io::Error::other("there are changes that nobody has reviewed, so it gets no network"));
        }
        Some((stage, views)) => {
            let (view, gaps) = block_in_place(|| stage.view(&scope, views, &open, is_shell))?;
            (Some(view), gaps)
        }
        None => (None, Gaps::default()),
    };
    let mut open = open.into_iter();
    let stage = |Process { program, argv, grants, .. }: Process| {
        let opened = grants.as_ref().map_or(&[][..], |grants: &Confinement| &grants.opened);
        let mut env = match (is_shell, &view) {
            (true, Some(_)) => {
                [exec::shell_environment(settings, "/tmp".as_ref(), opened), exec::proxy_environment()].concat()
            }
            (true, None) => exec::shell_environment(settings, scratch, opened),
            (false, _) => exec::environment(&program, settings, temporary.as_ref().map_or(scratch, |it| &it.0), opened),
        };
        env.extend(git_settings.iter().map(|file| ("GIT_CONFIG_GLOBAL".into(), file.into())));
        let open = if grants.is_some() { open.next() } else { None };
        let holes = open.map(|open| open.holes(&gaps.linked)).unwrap_or_default();
        exec::Stage { program, argv, env, grants, holes }
    };
    let stages: Vec<_> = block_in_place(|| processes.into_iter().map(stage).collect());
    gaps.unreached |= stages.iter().any(|stage| stage.holes.ran_out);
    let plan = Plan { view, umask: settings.caller.umask(), ..Plan::new(settings.caller.cwd.clone(), stages) };
    let running = async {
        match proxy {
            Some(link) => {
                let serve = |listener| proxy::serve(listener, link, settings);
                exec::run_served(supervisor, &plan, bounds, link.waiting.clone(), serve).await
            }
            None => supervisor.run(&plan, bounds).await,
        }
    };
    let Some((stage, _)) = staging.as_mut().filter(|_| writes) else {
        return Ok(Launched { output: running.await?, gaps, noticed: Noticed::default() });
    };
    let mut output = tokio::select! {
        biased;
        output = running => output?,
        never = call::during_call(stage) => match never {},
    };
    let noticed = block_in_place(|| stage.notice(hit_file_limit(&output)))?;
    let most = site.settings.file.changes.max_bytes;
    // It may have passed the limit and ended between two of the supervisor's looks.
    if let Ending::Exited(report) = &mut output.ending
        && noticed.grown_to > Some(most)
    {
        report.exceeded.get_or_insert(Exceeded::Staged(most));
    }
    Ok(Launched { output, gaps, noticed })
}

/// A folder in scratch that lasts for one call.
struct Temporary(PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        tokio::task::spawn_blocking(move || tree::remove(&folder));
    }
}

impl Temporary {
    fn create(processes: &[Process]) -> io::Result<Option<Self>> {
        let mut confinements = processes.iter().flat_map(|process| &process.grants);
        let Some(folder) = confinements.find_map(|confinement| confinement.temporary.clone()) else { return Ok(None) };
        fs::create_dir(&folder)?;
        Ok(Some(Self(folder)))
    }
}

/// Tells the stage of a call, and of the files that it may read, so that it knows what the model has seen of them.
fn announce(processes: &[Process], writes: bool, settings: &Settings, stage: &mut Overlay) {
    let arguments = || processes.iter().flat_map(|process| process.argv.iter().skip(1));
    if writes {
        stage.begin_call(Some(arguments().map(|argument| argument.len()).sum()));
    }
    let words = arguments().flat_map(|argument| {
        let bytes = argument.as_bytes();
        let quoted = bytes.split(|byte| b"'\"".contains(byte));
        quoted.chain(bytes.split(|byte| byte.is_ascii_whitespace() || b"'\";|&<>()=".contains(byte)))
    });
    let paths = words.filter(|word| !word.is_empty()).map(|word| settings.caller.cwd.join(OsStr::from_bytes(word)));
    stage.remember(&paths::project_of(&settings.caller.cwd), paths);
}

fn hit_file_limit(output: &Output) -> bool {
    let is_it = |exit: &Exit| [Exit::Signal(libc::SIGXFSZ), Exit::Code(128 + libc::SIGXFSZ)].contains(exit);
    // The words are the shell's, for a command that was not its last.
    matches!(&output.ending, Ending::Exited(report) if report.exits.iter().any(is_it))
        || output.stderr.excerpt(str::to_owned).0.contains("File size limit exceeded")
}

/// One for each confined process. Also returns the file to use in place of the user's global git settings, if any.
fn still_open(processes: &[Process], now: &Scope) -> io::Result<(Vec<StillOpen>, Option<PathBuf>)> {
    let confinements = processes.iter().flat_map(|process| &process.grants);
    let mut all: Vec<_> = confinements.map(|confinement| StillOpen::of(confinement, &now.secrets)).collect();
    if all.iter().all(|open| open.git_copies.is_none()) {
        return Ok((all, None));
    }
    let Some(copies) = git::settings::copies(now.settings)? else { return Ok((all, None)) };
    // `git config --global` must then find the original.
    if all.iter().any(|open| copies.originals.iter().any(|original| open.secrets.opened.contains(original))) {
        return Ok((all, None));
    }
    for open in &mut all {
        open.use_git_copies(&copies.originals, &copies.files);
    }
    Ok((all, copies.files.last().cloned()))
}

//! Starts authorized processes: in the turn's view if they may write or must see what is staged, and else on the real files.

use std::{ffi::OsStr, fs, io, os::unix::ffi::OsStrExt, path::PathBuf};

use tokio::{sync::Mutex, task::block_in_place};

use super::{Gaps, Noticed, Scratch, Stage, Views, call};
use crate::{
    config::Settings,
    domain::run_id,
    exec::{self, Bounds, Ending, Exit, Output, Plan, Supervisor, namespace::Exceeded},
    files::tree,
    git,
    net::proxy,
    paths,
    policy::{Confinement, Process, Scope},
};

/// Where a call runs.
pub struct Site<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
    /// `None` where there is no view.
    pub view: Option<(&'a Mutex<Stage>, &'a Views)>,
}

impl<'a> Site<'a> {
    pub fn scope(&self) -> Scope<'a> {
        Scope { has_view: self.view.is_some(), ..Scope::new(self.settings, self.scratch.path()) }
    }
}

pub struct Launched {
    pub output: Output,
    pub gaps: Gaps,
    pub noticed: Noticed,
}

/// Only a shell has a `proxy`, and uses it only in a view.
pub async fn launch(
    mut processes: Vec<Process>,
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
    let temporary = block_in_place(|| close_scratch(&mut processes, site.scratch))?;
    let (supervisor, scratch, git_settings, view) = block_in_place(|| {
        let supervisor = Supervisor::start()?;
        let (scratch, mut grants) =
            (site.scratch.create()?, Vec::from_iter(processes.iter_mut().flat_map(|process| &mut process.grants)));
        let git_settings = swap_git_settings(&mut grants, site.settings)?;
        let Some((stage, views)) = &mut staging else { return Ok((supervisor, scratch, git_settings, None)) };
        // The turn has settled them by now. A program would obey them, or send them, unseen.
        if stage.has_changes() && grants.iter().any(|grants| grants.network) {
            return Err(io::Error::other("there are changes that nobody has reviewed, so it gets no network"));
        }
        let view = stage.view(&site.scope(), views, &mut grants, is_shell)?;
        Ok((supervisor, scratch, git_settings, Some(view)))
    })?;
    let (view, gaps) = view.map_or_else(Default::default, |(view, gaps)| (Some(view), gaps));
    let settings = site.settings;
    let stage = |Process { program, argv, grants }: Process| {
        let opened = grants.as_ref().map_or(&[][..], |grants: &Confinement| &grants.opened);
        let mut env = match (is_shell, &view) {
            (true, Some(_)) => {
                [exec::shell_environment(settings, "/tmp".as_ref(), opened), exec::proxy_environment()].concat()
            }
            (true, None) => exec::shell_environment(settings, scratch, opened),
            (false, _) => exec::environment(&program, settings, temporary.as_ref().map_or(scratch, |it| &it.0), opened),
        };
        env.extend(git_settings.iter().map(|file| ("GIT_CONFIG_GLOBAL".into(), file.into())));
        exec::Stage { program, argv, env, grants }
    };
    let stages = block_in_place(|| processes.into_iter().map(stage).collect());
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

/// No review shows what the model has put in scratch, so a call with the whole network must not obey it.
fn close_scratch(processes: &mut [Process], scratch: &Scratch) -> io::Result<Option<Temporary>> {
    if !processes.iter().any(Process::has_whole_network) {
        return Ok(None);
    }
    let folder = scratch.create()?.join(format!("tmp-{}", run_id()));
    fs::create_dir(&folder)?;
    for grants in processes.iter_mut().flat_map(|process| &mut process.grants) {
        grants.temporary = Some(folder.clone());
    }
    Ok(Some(Temporary(folder)))
}

/// Tells the stage of a call, and of the files that it may read, so that it knows what the model has seen of them.
fn announce(processes: &[Process], writes: bool, settings: &Settings, stage: &mut Stage) {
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

/// Returns the file to use in place of the user's global git settings, if that is needed.
fn swap_git_settings(grants: &mut [&mut Confinement], settings: &Settings) -> io::Result<Option<PathBuf>> {
    let is_wanted = grants.iter().any(|grants| grants.reads_git_settings);
    let Some(copies) = is_wanted.then(|| git::settings::copies(settings)).transpose()?.flatten() else {
        return Ok(None);
    };
    // `git config --global` must then find the original.
    if grants.iter().any(|grants| copies.originals.iter().any(|original| grants.secrets.opened.contains(original))) {
        return Ok(None);
    }
    for grants in grants.iter_mut().filter(|grants| grants.reads_git_settings) {
        grants.trusted.retain(|path| !copies.originals.contains(path));
        grants.trusted.extend_from_slice(&copies.files);
    }
    Ok(copies.files.last().cloned())
}

//! Makes the finished plan for authorized processes, as of the moment at which they start.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Gaps, Scratch, overlay::Use, tool_settings};
use crate::{
    config::Settings,
    exec::{
        self, Plan, Program, StillOpen,
        in_view::{Layout, Replacement, Target},
    },
    files::tree,
    git::copies::Copier,
    paths::{RealDisk, secrets::canonical},
    policy::{Process, Scope},
};

/// It must last as long as the processes do.
pub struct Launch<'a> {
    pub processes: Vec<Process>,
    /// That of the decision, with the secrets that have appeared since.
    pub scope: Scope<'a>,
    /// One for each confined process.
    pub open: Vec<StillOpen>,
    copies: Copies,
    temporary: Option<Temporary>,
}

impl<'a> Launch<'a> {
    pub fn prepare(
        processes: Vec<Process>,
        settings: &'a Settings,
        scratch: &Scratch,
        has_proxy: bool,
    ) -> io::Result<Self> {
        scratch.create()?;
        let temporary = Temporary::create(&processes)?;
        let decided_on = &processes.first().ok_or(io::ErrorKind::InvalidInput)?.facts;
        let scope = Scope::new(settings, decided_on.with_new_secrets(settings), &RealDisk);
        let (open, copies) = still_open(&processes, &scope, has_proxy)?;
        Ok(Self { processes, scope, open, copies, temporary })
    }

    /// The files of settings that must show as their copies.
    pub fn replaced_files(&self) -> &[Replacement] {
        &self.copies.included
    }

    /// It takes the processes. `gaps` are those of the layout, and gain those of the sandbox.
    pub fn plan(&mut self, layout: Option<Layout>, gaps: &mut Gaps) -> Plan {
        let mut open = std::mem::take(&mut self.open).into_iter();
        let mut programs = Vec::new();
        for Process { program, argv, confinement, .. } in std::mem::take(&mut self.processes) {
            let open = if confinement.is_some() { open.next() } else { None };
            let holes = open.map(|open| open.holes(&gaps.linked)).unwrap_or_default();
            gaps.unreached |= holes.ran_out;
            programs.push(Program { program, argv, env: Vec::new(), confinement, holes });
        }
        let caller = &self.scope.settings.caller;
        Plan { layout, umask: caller.umask(), ..Plan::new(caller.cwd.clone(), programs) }
    }

    /// The last step, once the plan's layout is complete.
    pub fn add_environments(&self, plan: &mut Plan, purpose: Use) {
        for Program { program, env, confinement, .. } in &mut plan.programs {
            let opened = confinement.as_ref().map_or(&[][..], |confinement| &confinement.opened);
            *env = self.environment(program, opened, purpose, plan.layout.as_ref());
        }
    }

    fn environment(
        &self,
        program: &Path,
        opened: &[PathBuf],
        purpose: Use,
        layout: Option<&Layout>,
    ) -> exec::Environment {
        let settings = self.scope.settings;
        let temporary = self.temporary.as_ref().map_or(&self.scope.scratch, |temporary| &temporary.0);
        let copies = layout.and_then(|layout| layout.copies.as_ref());
        let mut variables = match (layout, copies) {
            _ if !purpose.is_shell() => exec::environment(program, settings, temporary, opened),
            (None, _) => exec::shell_environment(settings, temporary, opened),
            (Some(_), None) => {
                [exec::shell_environment(settings, "/tmp".as_ref(), opened), exec::view_environment(&settings.caller)]
                    .concat()
            }
            (Some(_), Some(copies)) => {
                let own = copies.all(Target::Temporary).find(|place| place.host.ends_with("tmp"));
                let tmp = own.map_or("/tmp".as_ref(), |own| if copies.keeps_paths { &*own.seen } else { &*own.host });
                [exec::shell_environment(settings, tmp, opened), exec::copy_environment(&settings.caller, tmp, opened)]
                    .concat()
            }
        };
        if copies.is_some() || !self.scope.git.from_environment.is_empty() {
            variables.extend(exec::git_settings(&self.scope.git.from_environment, copies.is_some()));
        }
        if let Some(file) = &self.copies.global {
            variables.push(("GIT_CONFIG_GLOBAL".into(), file.into()));
        }
        if let Some(file) = &self.copies.npm {
            variables.push(("npm_config_userconfig".into(), file.into()));
        }
        variables
    }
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
        let mut confinements = processes.iter().flat_map(|process| &process.confinement);
        let Some(folder) = confinements.find_map(|confinement| confinement.temporary.clone()) else { return Ok(None) };
        fs::create_dir(&folder)?;
        Ok(Some(Self(folder)))
    }
}

/// What programs read in place of the user's settings.
#[derive(Default)]
struct Copies {
    /// Git's.
    global: Option<PathBuf>,
    npm: Option<PathBuf>,
    /// Only a view can show these.
    included: Vec<Replacement>,
}

/// One for each confined process.
fn still_open(processes: &[Process], now: &Scope, has_proxy: bool) -> io::Result<(Vec<StillOpen>, Copies)> {
    let confinements = processes.iter().flat_map(|process| &process.confinement);
    let mut all: Vec<_> = confinements.map(|confinement| StillOpen::of(confinement, &now.secrets)).collect();
    let mut copies = Copies::default();
    let Some(folder) = all.iter().find_map(|open| open.git_copies.clone()) else { return Ok((all, copies)) };
    let caller = &now.settings.caller;
    let home = caller.expand_home("~");
    let mut copier = Copier::new(folder, &home);
    // `git config` must find the original of one that the model may change.
    let is_opened =
        |file: &PathBuf| all.iter().any(|open| open.secrets.opened.contains(file) || open.opened.contains(file));
    let mut originals = canonical(now.git.global.iter().cloned());
    let is_moved = caller.os_var("GIT_CONFIG_GLOBAL").is_some();
    if originals.iter().any(is_opened) {
        copies.global = std::mem::take(&mut originals).pop().filter(|_| is_moved);
    } else {
        let are_in_reach = !is_moved && originals.iter().all(|file| now.git.readable.contains(file));
        copies.global = copier.global(&now.git.global, are_in_reach)?;
        originals.retain(|_| copies.global.is_some());
    }
    for path in now.git.to_filter.iter().filter(|file| !is_opened(file)) {
        copies.included.push(Replacement { path: path.clone(), content: copier.in_place(path)?.canonicalize()? });
    }
    copies.npm = tool_settings::npm(now.settings, &mut copier)?;
    if has_proxy {
        copies.included.extend(tool_settings::java_proxy(now, &mut copier)?);
    }
    for open in &mut all {
        open.use_git_copies(&originals, &copier.made);
    }
    Ok((all, copies))
}

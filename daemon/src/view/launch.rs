//! Makes the finished plan for authorized processes, as of the moment at which they start.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Gaps, Scratch, overlay::Use};
use crate::{
    config::Settings,
    exec::{self, Plan, Program, StillOpen, namespace::Layout},
    files::tree,
    git,
    paths::RealDisk,
    policy::{Process, Scope},
};

/// It must last as long as the processes do.
pub struct Launch<'a> {
    pub processes: Vec<Process>,
    /// That of the decision, with the secrets that have appeared since.
    pub scope: Scope<'a>,
    /// One for each confined process.
    pub open: Vec<StillOpen>,
    /// The file to use in place of the user's global git settings.
    git_settings: Option<PathBuf>,
    temporary: Option<Temporary>,
}

impl<'a> Launch<'a> {
    pub fn prepare(processes: Vec<Process>, settings: &'a Settings, scratch: &Scratch) -> io::Result<Self> {
        scratch.create()?;
        let temporary = Temporary::create(&processes)?;
        let decided_on = &processes.first().ok_or(io::ErrorKind::InvalidInput)?.facts;
        let scope = Scope::new(settings, decided_on.with_new_secrets(settings), &RealDisk);
        let (open, git_settings) = still_open(&processes, &scope)?;
        Ok(Self { processes, scope, open, git_settings, temporary })
    }

    /// It takes the processes. `gaps` are those of the layout, and gain those of the sandbox.
    pub fn plan(&mut self, purpose: Use, layout: Option<Layout>, gaps: &mut Gaps) -> Plan {
        let mut open = std::mem::take(&mut self.open).into_iter();
        let mut programs = Vec::new();
        for Process { program, argv, confinement, .. } in std::mem::take(&mut self.processes) {
            let opened = confinement.as_ref().map_or(&[][..], |confinement| &confinement.opened);
            let env = self.environment(&program, opened, purpose, layout.is_some());
            let open = if confinement.is_some() { open.next() } else { None };
            let holes = open.map(|open| open.holes(&gaps.linked)).unwrap_or_default();
            gaps.unreached |= holes.ran_out;
            programs.push(Program { program, argv, env, confinement, holes });
        }
        let caller = &self.scope.settings.caller;
        Plan { layout, umask: caller.umask(), ..Plan::new(caller.cwd.clone(), programs) }
    }

    fn environment(&self, program: &Path, opened: &[PathBuf], purpose: Use, is_in_view: bool) -> exec::Environment {
        let settings = self.scope.settings;
        let temporary = self.temporary.as_ref().map_or(&self.scope.scratch, |temporary| &temporary.0);
        let mut variables = if !purpose.is_shell() {
            exec::environment(program, settings, temporary, opened)
        } else if is_in_view {
            [exec::shell_environment(settings, "/tmp".as_ref(), opened), exec::proxy_environment()].concat()
        } else {
            exec::shell_environment(settings, temporary, opened)
        };
        if let Some(file) = &self.git_settings {
            variables.push(("GIT_CONFIG_GLOBAL".into(), file.into()));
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

/// One for each confined process. Also returns the file to use in place of the user's global git settings, if any.
fn still_open(processes: &[Process], now: &Scope) -> io::Result<(Vec<StillOpen>, Option<PathBuf>)> {
    let confinements = processes.iter().flat_map(|process| &process.confinement);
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

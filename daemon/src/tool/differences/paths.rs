//! Checks the paths in a call's error messages against the machine, where the same call might have worked.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    unistd::{AccessFlags, access},
};

use super::{
    call::{Call, OFFER},
    programs,
};
use crate::{
    domain::service::is_named_as_a_database,
    files::names,
    git::copies,
    paths::{anchored, places},
};

const MAX_LINES: usize = 200;
const MAX_PATHS_IN_A_LINE: usize = 12;
const ERRORS: [Errno; 6] = [Errno::EACCES, Errno::EPERM, Errno::EROFS, Errno::EBUSY, Errno::EOVERFLOW, Errno::ENOENT];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Secret,
    ToolchainSettings,
    NotOpen,
    NeedsRights,
    ReadOnlyShell,
    MountPoint,
    Foreign,
    InMachinesTmp,
    NoSocket,
}

impl Finding {
    fn words(self) -> String {
        match self {
            Self::Secret => {
                "Secrets, which cannot be read, copied or moved to another open place here. Do not work around it"
                    .into()
            }
            Self::ToolchainSettings => {
                "A toolchain's settings file is hidden unless ash knows that it holds no login. Tell the user \
                that ash doctor says why, and how to open it"
                    .into()
            }
            Self::NotOpen => {
                "A path outside the project, or hidden in the home, must be in \"paths\" to be read or changed. If it \
                is a link, change what it leads to"
                    .into()
            }
            Self::NeedsRights => format!("The user may not change these either. For sudo, {OFFER}"),
            Self::ReadOnlyShell => "This shell writes only to $TMPDIR".into(),
            Self::MountPoint => {
                "In the home or /tmp, removing or renaming a folder, or changing a file of over 4 MiB, takes the \
                folder above it in \"paths\". The project itself cannot be removed"
                    .into()
            }
            Self::Foreign => {
                "This shell cannot change a file of another owner or group. Use the project file tools".into()
            }
            Self::InMachinesTmp => {
                "/tmp here is this turn's own. To see the machine's files in it, name them in \"paths\"".into()
            }
            Self::NoSocket => format!(
                "The machine has no such socket either, but the server may use another, or a port: see ash_list_ports. To start it, {OFFER}"
            ),
        }
    }
}

pub fn notes(call: &Call) -> Vec<String> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    let errors = call.stderr.lines().map(|line| (line, error_in(line)));
    let printed = call.stdout.lines().map(|line| (line, error_in(line))).filter(|(_, error)| error.is_some());
    let mut is_any_refused = false;
    for (line, error) in errors.chain(printed).take(MAX_LINES) {
        let findings: Vec<_> =
            paths_in(line, call).filter_map(|path| Some((judge(&path, error, call)?, path))).collect();
        is_any_refused |= findings.is_empty()
            && (call.has_failed || call.stderr.contains(line))
            && matches!(error, Some(Errno::EPERM | Errno::EROFS));
        for (finding, path) in findings {
            // Opening the first folder that is missing lets a program make all that lies in it.
            let missing = path.ancestors().take_while(|above| above.symlink_metadata().is_err()).last();
            let named = missing.filter(|_| finding == Finding::NotOpen).unwrap_or(&path);
            found.entry(finding).or_default().insert(named.to_owned());
        }
    }
    let unread =
        programs::paths_read(call).into_iter().filter(|path| !is_readable(path, call) && path.parent().is_some());
    for path in unread.filter(|path| judge(path, Some(Errno::EACCES), call) == Some(Finding::NotOpen)) {
        found.entry(Finding::NotOpen).or_default().insert(path);
    }
    let note =
        |(finding, paths): (Finding, BTreeSet<_>)| format!("[{}: {}]", finding.words(), names(&Vec::from_iter(paths)));
    let mut notes: Vec<_> = found.into_iter().map(note).collect();
    if is_any_refused && notes.is_empty() && !call.ran.output.report.observed.has_signalled_an_outsider {
        notes.push(format!("[The sandbox may have refused that. Do not work around it: {OFFER}.]"));
    }
    notes
}

/// By the C library's words for it, or by its symbol.
pub(super) fn error_in(line: &str) -> Option<Errno> {
    let lower = line.to_lowercase();
    ERRORS
        .into_iter()
        .find(|error| lower.contains(&error.desc().to_lowercase()) || line.contains(&format!("{error:?}")))
}

/// What stands between quotes, and each other word that may be a path.
fn paths_in<'a>(line: &'a str, call: &'a Call) -> impl Iterator<Item = PathBuf> + 'a {
    let is_quote = |c: char| "'\"`‘’".contains(c);
    let quoted = line.split(is_quote).skip(1).step_by(2);
    let fields = line.split(": ").skip(1).filter(move |field| !field.contains(is_quote) && !field.contains(':'));
    let words = line.split(move |c: char| c.is_whitespace() || is_quote(c) || "(),:".contains(c));
    let written = quoted.chain(fields).chain(words.skip(1).filter(|word| word.contains('/')));
    let caller = &call.settings.caller;
    let is_a_path =
        |written: &&str| written.starts_with(['/', '~']) || caller.cwd.join(written).symlink_metadata().is_ok();
    let paths = written.filter(|written| !written.is_empty() && !written.starts_with("//")).filter(is_a_path);
    paths.take(MAX_PATHS_IN_A_LINE).filter_map(|written| anchored(&caller.cwd.join(caller.expand_home(written))))
}

fn is_open(path: &Path, Call { facts, confinement, .. }: &Call) -> bool {
    confinement.searched.iter().chain(&confinement.opened).chain([&facts.scratch]).any(|open| path.starts_with(open))
}

fn is_readable(path: &Path, call: &Call) -> bool {
    let mut others = call.confinement.trusted.iter().chain(&call.confinement.programs);
    is_open(path, call) || others.any(|open| path.starts_with(open)) || path.starts_with("/dev")
}

/// With no `error`, the line is in other words, or in another language.
fn judge(path: &Path, error: Option<Errno>, call: &Call) -> Option<Finding> {
    let Call { facts, confinement, .. } = call;
    let is_there = path.symlink_metadata().is_ok();
    let (is_open, is_readable) = (is_open(path, call), is_readable(path, call));
    let is_closed = call.ran.gaps.closed.iter().any(|cover| path.starts_with(cover));
    let is_shown = call.ran.gaps.covered.iter().any(|cover| path.starts_with(cover)) && !is_closed;
    let is_secret = is_there && confinement.secrets.is_secret(path, path.is_dir()) && !is_shown;
    let is_private =
        confinement.secrets.hides(path) && !is_shown && !facts.toolchains.iter().any(|it| path.starts_with(it));
    let is_refused = matches!(error, Some(Errno::EACCES | Errno::EPERM | Errno::EROFS));
    let may_write = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
    match error {
        Some(Errno::EOVERFLOW) => Some(Finding::Foreign),
        Some(Errno::EBUSY) => Some(Finding::MountPoint).filter(|_| call.can_write()),
        Some(Errno::ENOENT) | None if is_named_as_a_database(path) && !is_there => Some(Finding::NoSocket),
        Some(Errno::ENOENT) | None if programs::is_in_machines_tmp(path, call) => Some(Finding::InMachinesTmp),
        Some(Errno::ENOENT) if !is_closed => None,
        None if !is_there || !call.has_failed => None,
        _ if path.starts_with(call.settings.home.join(copies::FOLDER)) => None,
        _ if is_secret => {
            let is_settings = places::toolchains(call.settings).secrets.iter().any(|(file, _)| file == path);
            Some(if is_settings { Finding::ToolchainSettings } else { Finding::Secret })
        }
        _ if is_private || (is_closed && !is_open) => Some(Finding::NotOpen),
        _ if !is_readable && (is_refused || path.is_file() || path.join("HEAD").is_file()) => {
            let needs_rights =
                error == Some(Errno::EROFS) && !path.ancestors().find(|it| it.exists()).is_some_and(may_write);
            Some(if needs_rights { Finding::NeedsRights } else { Finding::NotOpen })
        }
        _ if !is_refused => None,
        _ if !call.can_write() => Some(Finding::ReadOnlyShell),
        Some(Errno::EROFS) if is_open => Some(Finding::MountPoint),
        _ if is_open => None,
        _ if path.ancestors().find(|above| above.exists()).is_some_and(may_write) => Some(Finding::NotOpen),
        _ => Some(Finding::NeedsRights),
    }
}

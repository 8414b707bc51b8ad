//! Notes for the programs that have run, and that report on what a view cannot show truly.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::{getegid, geteuid};

use super::call::{Call, OFFER};
use crate::{domain::ViewKind, exec::Executed, files::names};

const NETWORK: &str = "[This shell has a network of its own, and lists none of the machine's ports or interfaces: for those use \
    ash_list_ports, or ss or ip through run_unix_command.]";
const MOUNTS: &str =
    "[The project and /tmp are mounted specially here. For the machine's disks, use df through run_unix_command.]";
const OWNERS: &str = "[Other users and groups, root too, show as nobody here. For true owners, use ls, find or ps through \
    run_unix_command before you change anything.]";
const OWNERS_IN_A_COPY: &str = "[Every file of the project shows as the user's own here. For true owners, use ls or find through \
                                run_unix_command before you change anything.]";
pub const TMP: &str = "[/tmp here is this turn's own, and is not kept, but for what is in \"paths\". For the machine's, use ls or \
    du through run_unix_command.]";
const FOLDER_SIZES: &str = "[Some folders, such as one with a secret, take no space of their own here, so a total may be a few \
    KiB short for each. For exact ones, use du through run_unix_command before you change anything.]";
const LINK_COUNTS: &str = "[One name of a file with several hard links has been changed, linked or removed. The other \
    names do not show that in their link counts and inodes, and du may count the file twice.]";
/// The id that the kernel shows for any that a namespace does not know.
const NOBODY: [&str; 3] = ["nobody", "nogroup", "65534"];

/// What a program may report on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Network,
    Mounts,
    Variables,
    Owners,
    /// Those of the files that it is given.
    OwnersOfFiles,
}

impl Subject {
    pub fn is_of(self, Executed { name, arguments, .. }: &Executed) -> bool {
        let has_any = |flags: &[&str]| arguments.iter().any(|argument| flags.contains(&argument.as_str()));
        let own = match name.as_str() {
            "ss" | "netstat" | "lsof" | "fuser" | "ip" | "ifconfig" | "route" | "arp" | "nmap" | "ping" => {
                Self::Network
            }
            "hostname" if has_any(&["-I", "-i"]) => Self::Network,
            "df" | "mount" | "findmnt" | "mountpoint" | "lsblk" => Self::Mounts,
            "stat" if has_any(&["-f", "--file-system"]) => Self::Mounts,
            "printenv" | "envsubst" => Self::Variables,
            "env" if arguments.iter().all(|argument| argument.starts_with('-')) => Self::Variables,
            "find" if has_any(&["-user", "-uid", "-nouser", "-group", "-gid", "-nogroup"]) => Self::Owners,
            "ps" | "pgrep" | "top" | "pstree" | "groups" => Self::Owners,
            "id" if !has_any(&["-u", "-un", "-g", "-gn"]) => Self::Owners,
            "ls" if arguments.iter().any(|it| it.starts_with('-') && it.contains(['l', 'n', 'g', 'o'])) => {
                Self::OwnersOfFiles
            }
            "find" if has_any(&["-ls", "-printf"]) => Self::OwnersOfFiles,
            "stat" | "getfacl" | "tar" | "namei" => Self::OwnersOfFiles,
            _ => return false,
        };
        own == self
    }
}

pub fn notes(call: &Call) -> Vec<String> {
    let programs = &call.ran.output.report.observed.programs;
    let has_run = |subject: Subject| programs.iter().any(|program| subject.is_of(program));
    let given: Vec<_> = programs.iter().flat_map(paths_given).collect();
    let was_given = |places: &[&str]| given.iter().any(|path| places.iter().any(|place| path.starts_with(place)));
    let is_foreign = |path: PathBuf| {
        path.symlink_metadata().is_ok_and(|real| real.uid() != geteuid().as_raw() || real.gid() != getegid().as_raw())
    };
    let mut about_files = programs.iter().filter(|program| Subject::OwnersOfFiles.is_of(program));
    let mut notes = Vec::new();
    if call.is_in(ViewKind::Overlay) && (has_run(Subject::Network) || was_given(&["/proc/net", "/proc/self/net"])) {
        notes.push(NETWORK.into());
    }
    if has_run(Subject::Mounts)
        || was_given(&["/proc/mounts", "/proc/self/mounts", "/proc/self/mountinfo", "/etc/mtab"])
    {
        notes.push(MOUNTS.into());
    }
    if call.ran.output.report.observed.has_moved_files && programs.iter().any(stays_on_one_file_system) {
        notes.push("[A large file that was moved is a mount of its own here, so a program that stays on one file system passes over it.]".into());
    }
    let is_mirrored = |path: PathBuf| call.ran.gaps.mirrored.iter().any(|folder| folder.starts_with(&path));
    if programs.iter().filter(|program| program.name == "du").flat_map(paths_given_or_folder).any(is_mirrored) {
        notes.push(FOLDER_SIZES.into());
    }
    if call.ran.noticed.has_parted_links && programs.iter().any(tells_of_links) {
        notes.push(LINK_COUNTS.into());
    }
    // Root needs no user namespace.
    if call.is_in(ViewKind::Overlay)
        && !geteuid().is_root()
        && (has_run(Subject::Owners)
            || about_files.any(|program| paths_given(program).chain([program.folder.clone()]).any(is_foreign))
            || NOBODY.iter().any(|word| call.stdout.contains(word) || call.stderr.contains(word)))
    {
        notes.push(OWNERS.into());
    }
    let mut about_files = programs.iter().filter(|program| Subject::OwnersOfFiles.is_of(program));
    let is_copied_from_another = |path: PathBuf| call.facts.is_project(&path) && is_foreign(path);
    if call.is_in(ViewKind::Copy)
        && about_files.any(|program| paths_given_or_folder(program).into_iter().any(is_copied_from_another))
    {
        notes.push(OWNERS_IN_A_COPY.into());
    }
    if given.iter().any(|path| is_in_machines_tmp(path, call))
        || has_missed_a_file_in_tmp(call)
        || !call.ran.noticed.in_tmp.is_empty()
    {
        notes.push(TMP.into());
    }
    let without_rights: Vec<_> = programs.iter().filter(|it| it.is_setuid).map(|it| PathBuf::from(&it.name)).collect();
    if !without_rights.is_empty() && (call.has_failed || !call.stderr.is_empty()) {
        notes.push(format!("[No program gains rights here. For what needs them, {OFFER}: {}]", names(&without_rights)));
    }
    notes
}

fn stays_on_one_file_system(Executed { name, arguments, .. }: &Executed) -> bool {
    let is_short = |flag: &str| name == "du" && flag.starts_with('-') && !flag.starts_with("--") && flag.contains('x');
    arguments.iter().any(|flag| flag == "--one-file-system" || is_short(flag))
}

fn tells_of_links(program: &Executed) -> bool {
    let Executed { name, arguments, .. } = program;
    let is_short = |flag: &&String| flag.starts_with('-') && !flag.starts_with("--");
    let tells = match name.as_str() {
        "du" | "stat" => true,
        "ls" => arguments.iter().filter(is_short).any(|flag| flag.contains(['l', 'n', 'g', 'o', 'i'])),
        "find" => arguments.iter().any(|test| ["-links", "-samefile", "-inum", "-ls", "-printf"].contains(&&**test)),
        _ => false,
    };
    let may_be_linked = |path: &PathBuf| path.metadata().is_ok_and(|real| real.is_dir() || real.nlink() > 1);
    tells && paths_given_or_folder(program).iter().any(may_be_linked)
}

/// What the usual readers of files were given. Their errors are often thrown away.
pub fn paths_read(call: &Call) -> Vec<PathBuf> {
    let programs = call.ran.output.report.observed.programs.iter();
    let files = programs.filter(|program| program.is_a_reader()).flat_map(|program| {
        let takes_a_pattern = ["awk", "grep", "jq", "rg", "sed"].contains(&program.name.as_str());
        paths_given(program).skip(takes_a_pattern.into())
    });
    // A lone slash is more often an option's value.
    let files = files.filter(|path| path.parent().is_some() && !call.ran.noticed.in_tmp.contains(path));
    files.filter_map(|path| path.canonicalize().ok()).collect()
}

fn paths_given(program: &Executed) -> impl Iterator<Item = PathBuf> {
    let operands = program.arguments.iter().filter(|argument| !argument.is_empty() && !argument.starts_with('-'));
    operands.map(|argument| program.folder.join(argument).components().collect())
}

/// An option's value, as in `-d 1`, looks like a path too.
fn paths_given_or_folder(program: &Executed) -> Vec<PathBuf> {
    let given: Vec<_> = paths_given(program).filter_map(|path| path.canonicalize().ok()).collect();
    if given.is_empty() { vec![program.folder.clone()] } else { given }
}

/// A test such as `[ -d /tmp/x ]` runs no program and prints no error, so each such path is looked up on the machine.
fn has_missed_a_file_in_tmp(call: &Call) -> bool {
    let ends_a_path = |c: char| c.is_whitespace() || "\"'`;|&<>(),=:".contains(c);
    call.sources().iter().any(|source| {
        let mut paths = source.split(ends_a_path).map(Path::new).filter(|path| path.parent() != Some("/".as_ref()));
        paths.any(|path| is_in_machines_tmp(path, call))
    })
}

/// Whether it means the machine's `/tmp`, or something in that which the shell does not see.
pub fn is_in_machines_tmp(path: &Path, call: &Call) -> bool {
    let is_open =
        || call.confinement.searched.iter().chain(&call.confinement.opened).any(|open| path.starts_with(open));
    let is_a_pattern = path.to_string_lossy().contains(['*', '?']);
    call.ran.view.is_some_and(ViewKind::keeps_paths)
        && path.starts_with("/tmp")
        && (is_a_pattern || path.symlink_metadata().is_ok())
        && !is_open()
        && !path.starts_with(&call.facts.scratch)
}

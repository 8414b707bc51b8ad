//! Which system calls are asked about, and what their arguments mean.

use std::{collections::BTreeMap, io, path::PathBuf};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Duties, Signals, Sockets};
use crate::exec::{
    in_view::{Layout, hard_links::Aspect},
    intercept::Filters,
    system_call::SystemCall,
};

const IS_X86: bool = cfg!(target_arch = "x86_64");
pub const RENAMEAT: c_long = if IS_X86 { 264 } else { 38 };
const SENDFILE: c_long = if IS_X86 { 40 } else { 71 };
// Other architectures lack these.
const OPEN: c_long = if IS_X86 { 2 } else { -2 };
const RENAME: c_long = if IS_X86 { 82 } else { -3 };
const CREAT: c_long = if IS_X86 { 85 } else { -9 };
const RMDIR: c_long = if IS_X86 { 84 } else { -8 };
const LINK: c_long = if IS_X86 { 86 } else { -4 };
const UNLINK: c_long = if IS_X86 { 87 } else { -5 };
const CHMOD: c_long = if IS_X86 { 90 } else { -6 };
const CHOWN: c_long = if IS_X86 { 92 } else { -7 };

const SIGNALS: [c_long; 3] = [SYS_kill, SYS_tkill, SYS_tgkill];
/// A program that copies a large file asks for at least so much at once. Python asks for 8 MiB of a small one.
const LARGE_COPY: u64 = 9 << 20;

/// A path, as a system call is given it.
#[derive(Clone, Copy)]
pub struct Name {
    folder: i32,
    address: u64,
}

impl Name {
    pub fn path(self, call: &SystemCall) -> Option<PathBuf> {
        call.path(self.folder, Some(self.address))
    }
}

pub enum Asked {
    /// The old name, and the new.
    Rename(Name, Name),
    Link(Name, Name),
    Unlink(Name),
    RemoveFolder(Name),
    /// Anything else that has an overlay copy a real file.
    Change(Name, Aspect),
    /// An open that cuts the file to nothing.
    Empty(Name),
    DateNow(Name),
    /// From one descriptor to another.
    Copy {
        from: i32,
        to: i32,
    },
    Connect,
    /// Its target comes first.
    Signal,
}

impl Asked {
    #[allow(non_upper_case_globals, reason = "libc names them so")]
    pub fn of(SystemCall { number, args, .. }: &SystemCall) -> Option<Self> {
        let plain = |at: usize| Name { folder: AT_FDCWD, address: args[at] };
        let in_folder = |at: usize| Name { folder: args[at] as i32, address: args[at + 1] };
        let empties = |at: usize| args[at] as c_int & O_TRUNC != 0;
        Some(match *number {
            RENAME => Self::Rename(plain(0), plain(1)),
            RENAMEAT | SYS_renameat2 => Self::Rename(in_folder(0), in_folder(2)),
            LINK => Self::Link(plain(0), plain(1)),
            SYS_linkat => Self::Link(in_folder(0), in_folder(2)),
            UNLINK => Self::Unlink(plain(0)),
            RMDIR => Self::RemoveFolder(plain(0)),
            SYS_unlinkat => Self::Unlink(in_folder(0)),
            SYS_utimensat if args[2] == 0 => Self::DateNow(in_folder(0)),
            CREAT => Self::Empty(plain(0)),
            OPEN if empties(1) => Self::Empty(plain(0)),
            SYS_openat if empties(2) => Self::Empty(in_folder(0)),
            OPEN | SYS_truncate => Self::Change(plain(0), Aspect::ContentOrTime),
            SYS_openat | SYS_utimensat => Self::Change(in_folder(0), Aspect::ContentOrTime),
            CHMOD | CHOWN => Self::Change(plain(0), Aspect::Mode),
            SYS_fchmodat | SYS_fchmodat2 | SYS_fchownat => Self::Change(in_folder(0), Aspect::Mode),
            SYS_copy_file_range => Self::Copy { from: args[0] as i32, to: args[2] as i32 },
            SENDFILE => Self::Copy { from: args[1] as i32, to: args[0] as i32 },
            SYS_connect => Self::Connect,
            SYS_kill | SYS_tkill | SYS_tgkill => Self::Signal,
            _ => return None,
        })
    }
}

/// A call with no rules is meant in every way.
pub type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

pub fn always(numbers: &[c_long]) -> Rules {
    numbers.iter().map(|&number| (number, Vec::new())).collect()
}

pub fn signal_rules(signals: Signals) -> Rules {
    match signals {
        Signals::Checked => always(&SIGNALS),
        Signals::PassedOn(_) => always(&[SYS_kill]),
        Signals::LeftToTheKernel => Rules::new(),
    }
}

/// `None` if no call is asked about.
pub fn filters(layout: &Layout, duties: Duties) -> io::Result<Option<Filters>> {
    let mut rules = signal_rules(duties.signals);
    if duties.moves_between_folders {
        rules.extend(always(&[RENAME, RENAMEAT, SYS_renameat2, LINK, SYS_linkat]));
    }
    if layout.private.is_some() {
        rules.extend(always(&[SYS_connect]));
    }
    // One that only reads may still remove or rename in its own `/tmp`, where no overlay is.
    if layout.writable {
        rules.extend(always(&[RENAME, RENAMEAT, SYS_renameat2, LINK, SYS_linkat, UNLINK, RMDIR, SYS_unlinkat]));
        rules.extend(always(&[CREAT, CHMOD, CHOWN, SYS_truncate, SYS_fchmodat, SYS_fchmodat2, SYS_fchownat]));
        rules.extend(by_arguments().map_err(io::Error::other)?);
    }
    rules.retain(|number, _| *number >= 0);
    if rules.is_empty() {
        return Ok(None);
    }
    // The sandbox allows these only because the supervisor checks what is done with them.
    let mut guarded = if matches!(duties.signals, Signals::Checked) { always(&SIGNALS) } else { Rules::new() };
    if duties.sockets == Sockets::Checked {
        let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, AF_UNIX as u64);
        let rule = is_unix.and_then(|is_unix| SeccompRule::new(vec![is_unix])).map_err(io::Error::other)?;
        guarded.insert(SYS_socket, vec![rule]);
    }
    let mut untraced = None;
    if !guarded.is_empty() {
        untraced = Some(compile(guarded, SeccompAction::Errno(EPERM.cast_unsigned()))?);
    }
    Ok(Some(Filters { traced: compile(rules, SeccompAction::Trace(0))?, untraced }))
}

/// These calls are common, and each stop takes time.
fn by_arguments() -> Result<Rules, BackendError> {
    let rule = |at, length, test, value| SeccompRule::new(vec![SeccompCondition::new(at, length, test, value)?]);
    let flags = |at, mask: c_int, value: c_int| {
        rule(at, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(mask.unsigned_abs().into()), value as u64)
    };
    // Nothing is copied of a file that is new.
    let writing = |at| [O_WRONLY, O_RDWR].into_iter().map(move |mode| flags(at, O_ACCMODE | O_EXCL, mode));
    let large = |at| rule(at, SeccompCmpArgLen::Qword, SeccompCmpOp::Ge, LARGE_COPY);
    Ok(Rules::from([
        (OPEN, writing(1).collect::<Result<_, _>>()?),
        (SYS_openat, writing(2).collect::<Result<_, _>>()?),
        (SYS_utimensat, vec![rule(1, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?]),
        (SYS_copy_file_range, vec![large(4)?]),
        (SENDFILE, vec![large(3)?]),
    ]))
}

pub fn compile(rules: Rules, action: SeccompAction) -> io::Result<BpfProgram> {
    let filter =
        || SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into();
    filter().map_err(|error: BackendError| io::Error::other(error))
}

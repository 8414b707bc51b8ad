//! Lets a process set modes and times in folders that are not real, such as a copy or its scratch folder.
//!
//! Landlock cannot limit these calls to a folder. So the supervisor opens the file, sees where it is, and makes the change.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use libc::{
    AT_FDCWD, AT_SYMLINK_NOFOLLOW, SYS_fchmod, SYS_fchmodat, SYS_fchmodat2, SYS_fchown, SYS_fchownat, SYS_utimensat,
    c_long,
};
use nix::{
    errno::Errno,
    fcntl::{OFlag, open},
    sys::{
        stat::{FchmodatFlags, Mode, UtimensatFlags, fchmodat, fstat, utimensat},
        time::TimeSpec,
    },
};

use super::{
    in_view::Layout,
    notified,
    system_call::{Reply, SystemCall},
};
use crate::files::{disk::SETGID, way_to};

const IS_X86: bool = cfg!(target_arch = "x86_64");

// Other architectures lack these.
const CHMOD: c_long = if IS_X86 { 90 } else { -2 };
const CHOWN: c_long = if IS_X86 { 92 } else { -3 };
const LCHOWN: c_long = if IS_X86 { 94 } else { -4 };

pub fn calls() -> Vec<c_long> {
    let all = [SYS_fchmod, SYS_fchmodat, SYS_fchmodat2, SYS_utimensat, SYS_fchown, SYS_fchownat, CHMOD, CHOWN, LCHOWN];
    all.into_iter().filter(|&number| number >= 0).collect()
}

/// Where changes are allowed.
pub struct Changeable {
    pub folders: Vec<PathBuf>,
    /// These hold only zeroes in place of real files, so they must stay closed.
    pub but_for: Vec<PathBuf>,
}

impl Changeable {
    pub fn in_copies(layout: &Layout) -> Self {
        let uncopied = layout.copies.iter().flat_map(|copies| &copies.uncopied);
        Self { folders: layout.writable_hosts(), but_for: uncopied.map(|path| layout.host(path)).collect() }
    }

    fn has(&self, place: &PathBuf) -> bool {
        self.folders.iter().any(|folder| place.starts_with(folder)) && !self.but_for.contains(place)
    }
}

/// For processes that are not traced. Returns the calls that it answers: none, if the kernel will not pass them on.
pub fn answer(changeable: Changeable) -> Vec<c_long> {
    let carry_out = move |call: &SystemCall| match Change::of(call) {
        Some(change) => {
            let path = call.path(change.folder, change.name);
            change.without_special_bits().carry_out(call, path, &changeable)
        }
        None => Reply::Fail(libc::EPERM),
    };
    let is_answered = nix::sys::prctl::set_no_new_privs().is_ok() && notified::answer(&calls(), carry_out);
    if is_answered { calls() } else { Vec::new() }
}

pub struct Change {
    pub folder: i32,
    /// The address of the path. With none, the descriptor itself is meant.
    pub name: Option<u64>,
    pub follows: bool,
    value: Value,
}

enum Value {
    Mode(u64),
    /// Their address.
    Times(u64),
    Owner(u64, u64),
}

impl Change {
    /// `None` unless it is one of the [`calls`].
    #[allow(non_upper_case_globals, reason = "libc names them so")]
    pub fn of(call: &SystemCall) -> Option<Self> {
        let [first, second, third, fourth, fifth, _] = call.args;
        let plain = |value, follows| Self { folder: AT_FDCWD, name: Some(first), follows, value };
        let open = |value| Self { folder: first as i32, name: None, follows: true, value };
        let in_folder = |value, flags: u64| {
            // The way to a descriptor is a link itself.
            let is_empty = second == 0 || call.text(second).is_some_and(|name| name.is_empty());
            let follows = is_empty || flags as i32 & AT_SYMLINK_NOFOLLOW == 0;
            Self { folder: first as i32, name: Some(second).filter(|_| !is_empty), follows, value }
        };
        Some(match call.number {
            CHMOD => plain(Value::Mode(second), true),
            SYS_fchmod => open(Value::Mode(second)),
            SYS_fchmodat => in_folder(Value::Mode(third), 0),
            SYS_fchmodat2 => in_folder(Value::Mode(third), fourth),
            SYS_utimensat => in_folder(Value::Times(third), fourth),
            CHOWN | LCHOWN => plain(Value::Owner(second, third), call.number == CHOWN),
            SYS_fchown => open(Value::Owner(second, third)),
            SYS_fchownat => in_folder(Value::Owner(third, fourth), fifth),
            _ => return None,
        })
    }

    fn without_special_bits(mut self) -> Self {
        if let Value::Mode(mode) = &mut self.value {
            *mode &= 0o777;
        }
        self
    }

    /// Whether it names a group for a file in a setgid folder. A view that cannot show the folder's group would pass
    /// this as no change, and the file would get the folder's group after all. `chgrp` goes by name; programs that only
    /// restate a copy's group use its descriptor, or expect a refusal.
    pub fn overrides_inherited_group(&self, path: &Path) -> bool {
        let names_group = matches!(self.value, Value::Owner(_, group) if group as u32 != u32::MAX);
        let is_setgid = |folder: &Path| folder.metadata().is_ok_and(|status| status.mode() & SETGID != 0);
        names_group && self.name.is_some() && path.parent().is_some_and(is_setgid)
    }

    pub fn dates_now(&self) -> bool {
        matches!(self.value, Value::Times(0))
    }

    /// `path` is the supervisor's way to the file. It is refused unless that turns out to be changeable.
    pub fn carry_out(&self, call: &SystemCall, path: Option<PathBuf>, changeable: &Changeable) -> Reply {
        match path.ok_or(Errno::EPERM).and_then(|path| self.set(call, &path, changeable)) {
            Ok(()) => Reply::Done,
            Err(error) => Reply::Fail(error as i32),
        }
    }

    fn set(&self, call: &SystemCall, path: &Path, changeable: &Changeable) -> nix::Result<()> {
        let mut opening = OFlag::O_PATH | OFlag::O_CLOEXEC;
        opening.set(OFlag::O_NOFOLLOW, !self.follows);
        let file = open(path, opening, Mode::empty())?;
        let opened = way_to(&file);
        fs::read_link(&opened).ok().filter(|place| changeable.has(place)).ok_or(Errno::EPERM)?;
        match self.value {
            Value::Mode(mode) => {
                let mode = Mode::from_bits_truncate(mode as libc::mode_t);
                fchmodat(nix::fcntl::AT_FDCWD, &opened, mode, FchmodatFlags::FollowSymlink)
            }
            Value::Times(address) => {
                let [accessed, modified] = times(call, address).ok_or(Errno::EFAULT)?;
                utimensat(nix::fcntl::AT_FDCWD, &opened, &accessed, &modified, UtimensatFlags::FollowSymlink)
            }
            Value::Owner(..) if self.overrides_inherited_group(path) => Err(Errno::EPERM),
            // Programs restate the owner of what they copy. No other is allowed.
            Value::Owner(user, group) => {
                let status = fstat(&file)?;
                let stays = |asked: u64, now: u32| [now, u32::MAX].contains(&(asked as u32));
                if stays(user, status.st_uid) && stays(group, status.st_gid) { Ok(()) } else { Err(Errno::EPERM) }
            }
        }
    }
}

fn times(call: &SystemCall, address: u64) -> Option<[TimeSpec; 2]> {
    if address == 0 {
        return Some([TimeSpec::UTIME_NOW; 2]);
    }
    let mut numbers = [[0; 8]; 4];
    (call.read(address, numbers.as_flattened_mut())? == 32).then_some(())?;
    let [a, b, c, d] = numbers.map(i64::from_ne_bytes);
    Some([TimeSpec::new(a, b), TimeSpec::new(c, d)])
}

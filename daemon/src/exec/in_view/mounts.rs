//! Puts one call's mounts in place.
//!
//! All that is to be mounted is copied first, since each mount may cover the source of the next. A process of an earlier
//! call may put a link anywhere meanwhile. So all that is real becomes read-only before any of the view's paths is used,
//! and a mount point is opened without following a link.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use nix::mount::{MsFlags, mount};
use rustix::{
    fs::{FileType, fstat},
    mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree},
};

use super::{Layout, overlays::Overlays, places::open_exactly};
use crate::files::tree;

pub struct Mounts {
    /// The temporary places that can be written to.
    pub temporary: Vec<PathBuf>,
    /// The folders that had to stay closed.
    pub closed: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// A copy of a mount, which is nowhere yet.
struct Bind<'a> {
    mount: OwnedFd,
    target: &'a Path,
    is_folder: bool,
}

impl<'a> Bind<'a> {
    fn of(source: &Path, target: &'a Path, access: Access) -> io::Result<Self> {
        let mount = copy_mount(source, OpenTreeFlags::empty())?;
        if access == Access::Read {
            set_read_only(&mount)?;
        }
        let is_folder = FileType::from_raw_mode(fstat(&mount)?.st_mode).is_dir();
        Ok(Self { mount, target, is_folder })
    }

    fn attach(&self) -> io::Result<()> {
        attach(&self.mount, &open_exactly(self.target)?)
    }
}

pub fn make(layout: &Layout, overlays: &Overlays) -> io::Result<Mounts> {
    let mut closed = Vec::new();
    let mut layers = Vec::new();
    let mut files: Vec<_> = layout.files.iter().collect();
    for layer in &layout.layers {
        let Some(mounted) = overlays.of(layer) else {
            closed.push(layer.root.clone());
            continue;
        };
        let access = if layout.writable && layer.upper.is_some() { Access::Write } else { Access::Read };
        layers.push((layer, Bind::of(&mounted.path, &layer.root, access)?));
        files.extend(mounted.too_big());
    }
    let source = |file: &PathBuf| layout.replaced_files.iter().find(|it| it.path == *file).map(|it| &it.content);
    let files = files.into_iter().map(|file| Bind::of(source(file).unwrap_or(file), file, Access::Read));
    let scratch = layout.scratch.iter().map(|scratch| Bind::of(scratch, scratch, Access::Write));
    let bound: Vec<_> = files.chain(scratch).flatten().collect();
    let temporary = layout.make_temporary_places()?;
    let private = temporary.iter().map(|(source, place)| Bind::of(source, place, Access::Write));
    let private = private.collect::<io::Result<Vec<_>>>()?;
    let blank = |path, is_folder| Bind::of(&overlays.blank(is_folder), path, Access::Read);
    let mut blanks = Vec::new();
    for path in &layout.blanked {
        blanks.push([blank(path, false)?, blank(path, true)?]);
    }

    // The overlays would show there whole, with none of this call's blanks.
    blank(&overlays.folder, true)?.attach()?;
    set_read_only(&open_exactly("/".as_ref())?)?;
    for place in &private {
        place.attach()?;
        for bind in layers.iter().map(|(_, bind)| bind).chain(&bound) {
            let is_in_a_layer =
                layout.layers.iter().any(|it| it.root != bind.target && bind.target.starts_with(&it.root));
            if let Some(inner) = bind.target.strip_prefix(place.target).ok().filter(|_| !is_in_a_layer) {
                make_mount_point(place.target, inner, bind.is_folder)?;
            }
        }
    }
    for (layer, bind) in &layers {
        match bind.attach() {
            Ok(()) => {}
            Err(_) if layer.is_optional => closed.push(layer.root.clone()),
            Err(error) => {
                return Err(io::Error::other(format!("{} cannot be overlaid ({error})", layer.root.display())));
            }
        }
    }
    for bind in &bound {
        let _ = bind.attach();
    }
    for folder in &layout.pinned {
        if let Ok(target) = open_exactly(folder) {
            attach(&copy_mount(folder, OpenTreeFlags::AT_RECURSIVE)?, &target)?;
        }
    }
    for blank in &blanks {
        if let Ok(target) = open_exactly(blank[0].target) {
            let is_folder = FileType::from_raw_mode(fstat(&target)?.st_mode).is_dir();
            attach(&blank[usize::from(is_folder)].mount, &target)?;
        }
    }
    let mut temporary: Vec<_> = private.iter().map(|bind| bind.target.to_owned()).collect();
    let terminals = "/dev/pts";
    if layout.private.is_some()
        && mount(Some("devpts"), terminals, Some("devpts"), MsFlags::MS_NOSUID, Some("ptmxmode=666")).is_ok()
    {
        temporary.push(terminals.into());
    }
    Ok(Mounts { temporary, closed })
}

fn make_mount_point(tmp: &Path, inner: &Path, is_folder: bool) -> io::Result<()> {
    let mut path = tmp.to_owned();
    for name in inner {
        path.push(name);
        let is_folder = is_folder || path != tmp.join(inner);
        if !path.symlink_metadata().is_ok_and(|there| if is_folder { there.is_dir() } else { there.is_file() }) {
            tree::remove(&path)?;
            if is_folder { fs::create_dir(&path) } else { File::create_new(&path).map(drop) }?;
        }
    }
    Ok(())
}

pub fn copy_mount(source: &Path, flags: OpenTreeFlags) -> io::Result<OwnedFd> {
    let always = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_EMPTY_PATH;
    Ok(open_tree(open_exactly(source)?, "", always | flags)?)
}

pub fn attach(mount: &OwnedFd, target: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, "", target, "", flags)?)
}

/// With every mount beneath it.
#[allow(unsafe_code, reason = "neither nix nor rustix wraps mount_setattr")]
pub fn set_read_only(mount: impl AsFd) -> io::Result<()> {
    const READ_ONLY: u64 = 1;
    let attributes = [READ_ONLY, 0, 0, 0];
    // SAFETY: the array has the layout of a `mount_attr`, and it and the empty path outlive the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_fd().as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

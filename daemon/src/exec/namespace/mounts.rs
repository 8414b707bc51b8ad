//! Puts a view's mounts in place.
//!
//! All that is to be mounted is opened first, since each mount may cover the source of the next. An earlier call may have
//! put a link where something is to be mounted, so a mount point is used only if its path is still canonical.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use nix::{
    fcntl::{OFlag, open},
    mount::{MsFlags, mount},
    sys::stat::Mode,
};

use super::{Layer, Layout, lower::Lower};
use crate::files::tree::{self, set_mode};

const INERT: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

/// A file or folder, whatever is mounted over its path later.
struct Source(OwnedFd);

impl Source {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())?))
    }

    /// It also needs no escaping in a mount's options.
    fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }

    fn bind(&self, target: &Path) -> io::Result<()> {
        Ok(mount(Some(self.path().as_str()), target, None::<&str>, MsFlags::MS_BIND, None::<&str>)?)
    }
}

struct Overlay<'a> {
    layer: &'a Layer,
    lowers: Vec<Source>,
    /// With its work folder.
    upper: Option<[Source; 2]>,
}

impl Overlay<'_> {
    fn mount(&self) -> io::Result<()> {
        let lowers: Vec<_> = self.lowers.iter().map(Source::path).collect();
        let mut options = format!("userxattr,index=off,lowerdir={}", lowers.join(":"));
        if let Some([upper, work]) = &self.upper {
            // Without `volatile`, unmounting syncs the whole disk.
            options += &format!(",volatile,upperdir={},workdir={}", upper.path(), work.path());
        }
        // A staged file then keeps the real one's time of access if it is a copy of that, and not a new file.
        mount_new("overlay", &self.layer.root, INERT | MsFlags::MS_NOATIME, &options)
    }
}

/// Returns the temporary places that can be written to, and the folders that had to stay closed.
pub fn make(view: &Layout) -> io::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .map_err(|error| io::Error::other(format!("mounts are refused ({error})")))?;
    let (memory, work) =
        (view.work_folder.join("memory"), view.work_folder.join(format!("{:016x}", fastrand::u64(..))));
    fs::create_dir_all(&memory)?;
    mount_new("tmpfs", &memory, INERT, "mode=700")?;
    let (mut overlays, mut files) = (Vec::new(), view.files.clone());
    for (index, layer) in view.layers.iter().enumerate() {
        let mut lower = Lower::build(view, layer, &memory.join(index.to_string()))?;
        files.append(&mut lower.too_big);
        let lowers = [&lower.shown, &lower.stops].into_iter().chain((!layer.is_split).then_some(&layer.root));
        let upper = layer.upper.as_ref().map(|upper| {
            let work = work.join(index.to_string());
            fs::create_dir_all(&work)?;
            io::Result::Ok([Source::open(upper)?, Source::open(&work)?])
        });
        let lowers = lowers.map(|folder| Source::open(folder)).collect::<Result<_, _>>()?;
        overlays.push(Overlay { layer, lowers, upper: upper.transpose()? });
    }
    let bound = files.iter().map(|path| (path, false)).chain(view.scratch.iter().map(|path| (path, true)));
    let bound: Vec<_> =
        bound.filter_map(|(path, is_folder)| Some((path, is_folder, Source::open(path).ok()?))).collect();
    let blanks = [memory.join("file"), memory.join("folder")];
    File::create(&blanks[0]).and_then(|_| fs::create_dir(&blanks[1]))?;
    blanks.iter().try_for_each(|blank| set_mode(blank, 0))?;
    let blanks = [Source::open(&blanks[0])?, Source::open(&blanks[1])?];

    let mut temporary = Vec::new();
    if let Some(tmp) = &view.private {
        let roots = view.layers.iter().map(|layer| (&layer.root, true));
        let mount_points = roots.chain(bound.iter().map(|(path, is_folder, _)| (*path, *is_folder)));
        temporary = make_private(view, tmp, mount_points)?;
    }
    let (mut writable, mut closed) = (temporary.clone(), Vec::new());
    for overlay in &overlays {
        let Layer { root, upper, is_optional, .. } = overlay.layer;
        let mounted = if is_canonical(root) { overlay.mount() } else { Err(io::ErrorKind::NotFound.into()) };
        match mounted {
            Ok(()) => writable.extend((view.writable && upper.is_some()).then(|| root.clone())),
            Err(_) if *is_optional => closed.push(root.clone()),
            Err(error) => return Err(io::Error::other(format!("{} cannot be overlaid ({error})", root.display()))),
        }
    }
    for (path, is_folder, source) in bound.iter().filter(|(path, ..)| is_canonical(path)) {
        if source.bind(path).is_ok() && *is_folder {
            writable.push((*path).clone());
        }
    }
    for folder in view.pinned.iter().filter(|folder| is_canonical(folder)) {
        mount(Some(folder), folder, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?;
        writable.push(folder.clone());
    }
    for path in view.blanked.iter().filter(|path| is_canonical(path)) {
        blanks[usize::from(path.is_dir())].bind(path)?;
        writable.retain(|root| !root.starts_with(path));
    }
    set_read_only(Path::new("/"), true)?;
    writable.iter().try_for_each(|path| set_read_only(path, false))?;
    Ok((temporary, closed))
}

/// A `/tmp` that is part of the project stays so.
fn make_private<'a>(
    view: &Layout,
    tmp: &Path,
    mount_points: impl Iterator<Item = (&'a PathBuf, bool)>,
) -> io::Result<Vec<PathBuf>> {
    let (mut made, mut mount_points) = (Vec::new(), Vec::from_iter(mount_points));
    mount_points
        .retain(|(path, _)| !view.layers.iter().any(|layer| layer.root != **path && path.starts_with(&layer.root)));
    let prepare = |place: &Path, folder: &Path| {
        let mut within =
            mount_points.iter().filter_map(|(path, is_folder)| Some((path.strip_prefix(place).ok()?, *is_folder)));
        within.try_for_each(|(inner, is_folder)| make_mount_point(folder, inner, is_folder))
    };
    let mut binds = Vec::new();
    for (name, place) in [("tmp", "/tmp"), ("shm", "/dev/shm")] {
        let Ok(place) = Path::new(place).canonicalize() else { continue };
        if !view.layers.iter().any(|layer| layer.upper.is_some() && place.starts_with(&layer.root)) {
            let folder = tmp.join(name);
            fs::create_dir_all(&folder)?;
            prepare(&place, &folder)?;
            binds.push((Source::open(&folder)?, place));
        }
    }
    for (source, place) in binds {
        source.bind(&place)?;
        made.push(place);
    }
    let terminals = Path::new("/dev/pts");
    made.extend(mount_new("devpts", terminals, MsFlags::MS_NOSUID, "ptmxmode=666").is_ok().then(|| terminals.into()));
    Ok(made)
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

fn is_canonical(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

fn mount_new(kind: &str, target: &Path, flags: MsFlags, options: &str) -> io::Result<()> {
    Ok(mount(Some(kind), target, Some(kind), flags, Some(options))?)
}

/// Read-only takes in every mount beneath the path. Writable is for that mount alone.
#[allow(unsafe_code, reason = "neither std nor nix wraps mount_setattr")]
fn set_read_only(path: &Path, read_only: bool) -> io::Result<()> {
    const READ_ONLY: u64 = 1;
    let path = CString::new(path.as_os_str().as_bytes())?;
    let (flags, attributes) =
        if read_only { (libc::AT_RECURSIVE, [READ_ONLY, 0, 0, 0]) } else { (0, [0, READ_ONLY, 0, 0]) };
    // SAFETY: the array has the layout of a `mount_attr`, and it and the path outlive the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

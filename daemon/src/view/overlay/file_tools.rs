//! The view as the daemon's own file tools see it. They need no mount.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, lchown},
    },
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access, geteuid};
use rustix::fs::{AtFlags, Mode, OFlags, RawMode, fchmod, mkdirat, openat, renameat, unlinkat};

use super::{Overlay, marks, mount_table};
use crate::{
    domain::{ViewKind, size},
    files::{
        acl,
        disk::SETGID,
        in_use::Writers,
        tree::{self, set_mode, with_access},
        way_to,
    },
    git::logins,
    view::IN_USE,
};

impl Overlay {
    /// The folder and the path within it that hold what the view has at `path` in `project`. `None` if that is deleted.
    pub fn locate(&self, project: &Path, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let whole = project.join(path);
        let real = Some((project.to_owned(), path.to_owned()));
        let Some(root) = self.layer_of(&whole) else { return real };
        let upper = self.upper(root);
        let inner = whole.strip_prefix(root).ok()?;
        let mut staged = upper.clone();
        let mut shows_real = true;
        for name in inner {
            staged.push(name);
            match staged.symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return real.filter(|_| shows_real),
                Ok(status) if marks::is_whiteout(&status) => return None,
                Ok(status) if status.is_dir() => shows_real &= !marks::is_opaque(&staged),
                _ => break,
            }
        }
        if self.is_warm_file(&whole, &upper.join(inner)) {
            return real;
        }
        let staged = upper.join(inner);
        let Some(origin) = staged.symlink_metadata().ok().and_then(|status| self.moved_from(&staged, &status)) else {
            return Some((upper, inner.into()));
        };
        let is_open =
            origin.starts_with(project) && self.may_have_moved(&origin) && self.record.cover_at(&origin).is_none();
        let file = self.written_after_moving(root, &origin).or(is_open.then_some(origin))?;
        Some(("/".into(), file.strip_prefix("/").ok()?.into()))
    }

    pub fn root_for(project: &Path, file: &Path) -> PathBuf {
        mount_table::root_for(project, file)
    }

    pub fn check_write(&mut self, file: &Path, bytes: usize, max_bytes: u64) -> io::Result<()> {
        if self.turn.bytes + bytes as u64 > max_bytes {
            return Err(io::Error::other(format!("that would stage over {} (changes.max_bytes)", size(max_bytes))));
        }
        // Applying replaces the file, which its folder may allow where the file itself does not.
        if file.symlink_metadata().is_ok_and(|real| real.uid() != geteuid().as_raw()) {
            access(file, AccessFlags::W_OK)?;
        }
        // The new text is made from the real one, and commands can read what is staged.
        if logins::are_in(file) {
            return Err(io::Error::other("it holds a login. Change it with git config, in run_shell"));
        }
        if Writers::default().has_one(file) {
            self.record.findings.given_up.insert(file.into());
            self.turn.has_changes = true;
            return Err(io::Error::other(format!("it is left as it is. {IN_USE}")));
        }
        Ok(())
    }

    /// Through the overlay, so that a running process sees it. Such a process may put a link anywhere meanwhile.
    pub fn write_mounted(
        &self,
        mounted: &Path,
        root: &Path,
        whole: &Path,
        content: &[u8],
        umask: u32,
    ) -> io::Result<()> {
        let inner = whole.strip_prefix(root).unwrap_or(whole);
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mode_in = |folder: &OwnedFd, mode: u32| {
            let has_acl = acl::has_default(&way_to(folder).join("."));
            (!has_acl).then_some(Mode::from_raw_mode((mode & !umask) as RawMode))
        };
        let mut folder = rustix::fs::open(mounted, flags, Mode::empty())?;
        for name in inner.parent().unwrap_or(Path::new("")) {
            let is_new = mkdirat(&folder, name, Mode::from_raw_mode(0o777)).is_ok();
            let mode = mode_in(&folder, 0o777).filter(|_| is_new);
            folder = openat(&folder, name, flags, Mode::empty())?;
            if let Some(mode) = mode {
                fchmod(&folder, mode)?;
            }
        }
        let name = inner.file_name().ok_or(io::ErrorKind::InvalidInput)?;
        let existing = self.prepare_to_replace(root, whole)?;
        let fresh = format!(".ash-{:016x}", fastrand::u64(..));
        let creating = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(&folder, &fresh, creating, Mode::from_raw_mode(0o666))?);
        let mut replace = || {
            file.write_all(content)?;
            if let Some(mode) = existing.map(|old| Mode::from_raw_mode(old as RawMode)).or(mode_in(&folder, 0o666)) {
                fchmod(&file, mode)?;
            }
            io::Result::Ok(renameat(&folder, &fresh, &folder, name)?)
        };
        replace().inspect_err(|_| _ = unlinkat(&folder, &fresh, AtFlags::empty()))
    }

    /// Returns the mode of the file that is there.
    fn prepare_to_replace(&self, root: &Path, whole: &Path) -> io::Result<Option<u32>> {
        let Some((folder, inner)) = self.locate(root, whole.strip_prefix(root).unwrap_or(whole)) else {
            return Ok(None);
        };
        let Ok(status) = folder.join(inner).symlink_metadata() else { return Ok(None) };
        self.note_replacement(&status)?;
        Ok(Some(status.mode() & 0o777))
    }

    /// Straight to the upper folder. The caller has read the file through [`Self::locate`], following no link.
    pub fn write_unmounted(&mut self, root: &Path, whole: &Path, content: &[u8], umask: u32) -> io::Result<()> {
        // No process works in the upper folders of a copy.
        let _lock = if self.kind.is_copy() { None } else { Some(self.lock()?) };
        let existing = self.prepare_to_replace(root, whole)?;
        let mut staged = self.layer(root)?;
        let mut real = root.to_owned();
        let mut shows_real = true;
        for name in whole.parent().and_then(|folder| folder.strip_prefix(root).ok()).unwrap_or(Path::new("")) {
            let above = staged.clone();
            let status = staged.metadata()?;
            staged.push(name);
            real.push(name);
            let beneath = Some(real.as_path()).filter(|_| shows_real);
            with_access(&above, &status, || enter_folder(&staged, beneath, umask, self.kind))?;
            shows_real &= !marks::is_opaque(&staged);
        }
        // In a folder like its own, so that the kernel gives it the same ACL and group.
        let like = self.work_folder().join("written");
        tree::remove(&like)?;
        fs::create_dir(&like)?;
        acl::copy(&staged, &like);
        let folder = staged.metadata()?;
        let _ = lchown(&like, None, Some(folder.gid()));
        set_mode(&like, 0o700 | (folder.mode() & SETGID))?;
        let fresh = like.join("file");
        File::create_new(&fresh)?.write_all(content)?;
        match existing {
            Some(old) => set_mode(&fresh, old)?,
            None => apply_umask(&fresh, 0o666, umask)?,
        }
        let name = whole.file_name().ok_or(io::ErrorKind::InvalidInput)?;
        with_access(&staged, &folder, || fs::rename(fresh, staged.join(name)))
    }
}

/// A default ACL takes the place of the umask.
fn apply_umask(made: &Path, mode: u32, umask: u32) -> io::Result<()> {
    if made.parent().is_some_and(acl::has_default) { Ok(()) } else { set_mode(made, mode & !umask) }
}

fn enter_folder(staged: &Path, real: Option<&Path>, umask: u32, kind: ViewKind) -> io::Result<()> {
    let make = || fs::create_dir(staged).and_then(|()| apply_umask(staged, 0o777, umask));
    match (staged.symlink_metadata().ok(), real.and_then(|real| Some((real, real.symlink_metadata().ok()?)))) {
        (Some(status), _) if status.is_dir() => Ok(()),
        (Some(status), _) if marks::is_whiteout(&status) => {
            fs::remove_file(staged).and_then(|()| make()).and_then(|()| marks::make_opaque(staged, kind))
        }
        (None, Some((real, status))) if status.is_dir() => marks::mirror_folder(staged, real),
        (None, None) => make(),
        _ => Err(io::ErrorKind::NotADirectory.into()),
    }
}

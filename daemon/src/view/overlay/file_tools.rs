//! The view as the daemon's own file tools see it. They use the upper folders directly, so they need no mount.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access, geteuid};

use super::{Overlay, marks, mount_table};
use crate::{
    domain::size,
    files::{
        acl,
        in_use::Writers,
        tree::{self, set_mode, with_access},
    },
    policy::Scope,
    view::IN_USE,
};

impl Overlay {
    /// The folder and the path within it that hold what the view has at `path` in `project`. `None` if that is deleted.
    pub fn locate(&self, project: &Path, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let (whole, real) = (project.join(path), Some((project.to_owned(), path.to_owned())));
        let Some(root) = self.layer_of(&whole) else { return real };
        let (upper, inner) = (self.upper(root), whole.strip_prefix(root).ok()?);
        let (mut staged, mut shows_real) = (upper.clone(), true);
        for name in inner {
            staged.push(name);
            match staged.symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return real.filter(|_| shows_real),
                Ok(status) if marks::is_whiteout(&status) => return None,
                Ok(status) if status.is_dir() => shows_real &= !marks::is_opaque(&staged),
                _ => break,
            }
        }
        Some((upper, inner.into()))
    }

    /// Stages a file, which keeps its mode. The caller has read it through [`Self::locate`], following no link.
    pub fn write(&mut self, scope: &Scope, path: &Path, content: &[u8]) -> io::Result<()> {
        let (umask, most) = (scope.settings.caller.umask(), scope.settings.file.changes.max_bytes);
        if self.bytes + content.len() as u64 > most {
            return Err(io::Error::other(format!("that would stage over {} (changes.max_bytes)", size(most))));
        }
        self.begin(scope)?;
        let (lock, whole) = (self.lock()?, scope.project.join(path));
        // Applying replaces the file, which its folder may allow where the file itself does not.
        let is_foreign = whole.symlink_metadata().is_ok_and(|real| real.uid() != geteuid().as_raw());
        is_foreign.then(|| access(&whole, AccessFlags::W_OK)).transpose()?;
        if Writers::default().has_one(&whole) {
            self.findings.given_up.insert(whole);
            self.has_changes = true;
            return Err(io::Error::other(format!("it is left as it is. {IN_USE}")));
        }
        let existing =
            self.locate(&scope.project, path).and_then(|(folder, inner)| folder.join(inner).symlink_metadata().ok());
        let root = mount_table::root_for(&scope.project, &whole);
        let (mut staged, mut real, mut shows_real) = (self.layer(&root)?, root.clone(), true);
        for name in whole.parent().and_then(|folder| folder.strip_prefix(&root).ok()).unwrap_or(Path::new("")) {
            let (above, status) = (staged.clone(), staged.metadata()?);
            staged.push(name);
            real.push(name);
            let beneath = Some(real.as_path()).filter(|_| shows_real);
            with_access(&above, &status, || enter_folder(&staged, beneath, umask))?;
            shows_real &= !marks::is_opaque(&staged);
        }
        // In a folder like its own, so that the kernel gives it the same ACL.
        let like = self.work_folder().join("written");
        tree::remove(&like)?;
        fs::create_dir(&like)?;
        acl::copy(&staged, &like);
        set_mode(&like, 0o700)?;
        let fresh = like.join("file");
        File::create_new(&fresh)?.write_all(content)?;
        match existing {
            Some(old) => set_mode(&fresh, old.mode() & 0o777)?,
            None => apply_umask(&fresh, 0o666, umask)?,
        }
        let name = whole.file_name().ok_or(io::ErrorKind::InvalidInput)?;
        with_access(&staged, &staged.metadata()?, || fs::rename(fresh, staged.join(name)))?;
        drop(lock);
        self.notice(false).map(drop)
    }
}

/// A default ACL takes the place of the umask.
fn apply_umask(made: &Path, mode: u32, umask: u32) -> io::Result<()> {
    if made.parent().is_some_and(acl::has_default) { Ok(()) } else { set_mode(made, mode & !umask) }
}

fn enter_folder(staged: &Path, real: Option<&Path>, umask: u32) -> io::Result<()> {
    let make = || fs::create_dir(staged).and_then(|()| apply_umask(staged, 0o777, umask));
    match (staged.symlink_metadata().ok(), real.and_then(|real| Some((real, real.symlink_metadata().ok()?)))) {
        (Some(status), _) if status.is_dir() => Ok(()),
        (Some(status), _) if marks::is_whiteout(&status) => {
            fs::remove_file(staged).and_then(|()| make()).and_then(|()| marks::make_opaque(staged))
        }
        (None, Some((real, status))) if status.is_dir() => marks::mirror_folder(staged, real),
        (None, None) => make(),
        _ => Err(io::ErrorKind::NotADirectory.into()),
    }
}

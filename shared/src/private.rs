//! Files and folders that only their owner can reach.

use std::{
    fs::{DirBuilder, File, Metadata, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

use nix::unistd::{Group, User, getegid, geteuid};

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file for appending, and creates it if need be.
pub fn open_append(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// Replaces a file whole, so that a crash leaves the old content or the new.
///
/// A symlink is followed and an existing file keeps its mode, as people keep such files in a dotfiles repository.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut sibling = tempfile::Builder::new().prefix(".ash-").tempfile_in(folder)?;
    sibling.write_all(content)?;
    let permissions = path.metadata().map_or(Permissions::from_mode(0o600), |metadata| metadata.permissions());
    sibling.as_file().set_permissions(permissions)?;
    sibling.as_file().sync_all()?;
    sibling.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Whether anyone but this user and root can change the file.
pub fn others_can_write(metadata: &Metadata) -> bool {
    ![0, geteuid().as_raw()].contains(&metadata.uid()) || shares(metadata, 0o2)
}

pub fn others_can_read(metadata: &Metadata) -> bool {
    shares(metadata, 0o4)
}

fn shares(metadata: &Metadata, permission: u32) -> bool {
    metadata.mode() & permission != 0 || (metadata.mode() & permission << 3 != 0 && !is_private_group(metadata.gid()))
}

/// Many systems give each user a group of their own and a umask of 002. That group is not "others".
fn is_private_group(gid: u32) -> bool {
    let (Ok(Some(user)), Ok(Some(group))) = (User::from_uid(geteuid()), Group::from_gid(getegid())) else {
        return false;
    };
    group.gid.as_raw() == gid && group.name == user.name && group.mem.iter().all(|member| *member == user.name)
}

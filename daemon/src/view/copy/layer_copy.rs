//! The copy of one layer, with its listing.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    differences::{self, Closed, Difference},
    listing::{Entry, Role},
    redirects::{folder_for, host_for},
};
use crate::{
    domain::stored_path,
    files::{open_folder::OpenFolder, parallel::in_parallel, tree},
};

/// A listing of another form has another name, so its copy is made anew.
const LISTING: &str = "listing-1";

#[derive(Serialize, Deserialize)]
pub struct LayerCopy {
    #[serde(with = "stored_path::binary")]
    pub root: PathBuf,
    pub top: Entry,
    /// Real build folders that it goes without.
    pub left_out: Vec<OsString>,
    /// The folder that holds it, and its listing.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Whether the stored listing is missing or out of date.
    #[serde(skip)]
    pub is_unsaved: bool,
}

impl LayerCopy {
    /// In place of any that is there.
    pub fn empty(work_folder: &Path, root: &Path) -> io::Result<Self> {
        let folder = folder_for(work_folder, root);
        tree::remove(&folder)?;
        let host = host_for(work_folder, root);
        fs::create_dir_all(&host)?;
        let top = Entry::new(Role::Real, 0, OpenFolder::open(&host)?.status(".".as_ref())?);
        Ok(Self { root: root.into(), top, left_out: Vec::new(), folder, is_unsaved: true })
    }

    pub fn read(folder: &Path) -> Option<Self> {
        let copy: Self = postcard::from_bytes(&fs::read(folder.join(LISTING)).ok()?).ok()?;
        Some(Self { folder: folder.into(), ..copy })
    }

    /// Not synced. A copy is checked against it before each turn.
    pub fn save(&mut self) -> io::Result<()> {
        if self.is_unsaved {
            let fresh = self.folder.join("listing.new");
            fs::write(&fresh, postcard::to_extend(self, Vec::new()).map_err(io::Error::other)?)?;
            fs::rename(fresh, self.folder.join(LISTING))?;
            self.is_unsaved = false;
        }
        Ok(())
    }

    /// Must come before ash changes the copy, or a recovery would take those changes for a process's.
    pub fn withdraw_listing(folder: &Path) -> io::Result<()> {
        tree::remove(&folder.join(LISTING))
    }

    /// The folder that the copy is the one entry of.
    pub fn above(&self) -> io::Result<OpenFolder> {
        OpenFolder::open(&self.folder.join("files"))
    }

    pub fn name(&self) -> &OsStr {
        self.root.file_name().unwrap_or_default()
    }

    /// For a path of the view.
    pub fn listed(&self, path: &Path) -> Option<&Entry> {
        path.strip_prefix(&self.root).ok()?.iter().try_fold(&self.top, |entry, name| entry.entries.get(name))
    }

    pub fn difference(&self, closed: Closed) -> io::Result<Option<Difference>> {
        let above = self.above()?;
        in_parallel(|| differences::of(&above, self.name(), above.status(self.name())?, Some(&self.top), 0, closed))
    }

    /// For one that has lain in the store, where anything may have become of it. `None` if it is of no use.
    pub fn checked(mut self) -> Option<Self> {
        if let Some(difference) = self.difference(Closed::Opened).ok()? {
            Self::withdraw_listing(&self.folder).ok().filter(|()| difference.is_same_file)?;
            self.is_unsaved = true;
            remove_differing(&self.above().ok()?, &difference, &mut self.top).ok()?;
        }
        Some(self)
    }
}

fn remove_differing(above: &OpenFolder, difference: &Difference, listed: &mut Entry) -> io::Result<()> {
    let name = &difference.name;
    above.set_mode(name, 0o700)?;
    let folder = above.enter(name)?;
    let entries = &mut listed.entries;
    for inner in &difference.inner {
        match entries.get_mut(&inner.name).filter(|entry| inner.is_same_file && entry.status.is_folder()) {
            Some(entry) => remove_differing(&folder, inner, entry)?,
            None => {
                folder.remove(&inner.name)?;
                entries.remove(&inner.name);
            }
        }
    }
    listed.status = above.status(name)?;
    Ok(())
}

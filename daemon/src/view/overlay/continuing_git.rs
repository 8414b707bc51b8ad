//! Stages the refs and the objects of a pending set again.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Overlay, marks};
use crate::{
    files::{at, copy, tree},
    git::refs::Edit,
    view::carried::CarriedRepository,
};

impl Overlay {
    pub(super) fn stage_repository(&mut self, repository: &CarriedRepository) -> io::Result<()> {
        let CarriedRepository { folder, edits, objects } = repository;
        let root = self.root_to_continue(folder, true)?;
        self.turn.laid_out = Some(SystemTime::now());
        self.record_refs_of(folder);
        for object in objects {
            let path = folder.join(&object.name);
            let staged = self.place_for(&root, &path).map_err(at(&path))?;
            copy::file(&object.file, &staged)?;
            fs::set_permissions(&staged, object.file.metadata()?.permissions())?;
        }
        let (deleted, written): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.content.is_none());
        // A ref may take the place of a folder of deleted ones, and the other way round.
        for Edit { name, content, .. } in deleted.into_iter().chain(written) {
            let path = folder.join(name);
            let staged = self.place_for(&root, &path).map_err(at(&path))?;
            match content {
                Some(content) => fs::write(&staged, content)?,
                None => marks::make_whiteout(&staged, self.kind)?,
            }
        }
        Ok(())
    }

    /// Where a file is to be staged, with nothing there and each folder made.
    fn place_for(&mut self, root: &Path, path: &Path) -> io::Result<PathBuf> {
        let (Some(above), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let folder = match self.staged_parent(root, path)? {
            Some((folder, _)) => folder,
            None => self.place_for(root, above).and_then(|folder| fs::create_dir(&folder).map(|()| folder))?,
        };
        tree::remove(&folder.join(name)).map(|()| folder.join(name))
    }
}

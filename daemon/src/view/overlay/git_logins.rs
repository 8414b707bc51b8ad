//! Shows each repository's own settings without their logins.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;

use super::Overlay;
use crate::{
    exec::{
        Program,
        in_view::{Layout, Replacement},
    },
    git::{
        folder,
        logins::{self, Logins},
    },
    paths::search::{Extent, Found, search},
    policy::Confinement,
};

/// Those of these git folders, and of any that one of the `open` paths lies in.
pub(super) fn settings_files<'a>(
    git_folders: impl Iterator<Item = PathBuf>,
    open: impl Iterator<Item = &'a PathBuf>,
) -> BTreeSet<PathBuf> {
    let above: BTreeSet<_> = open.flat_map(|path| path.ancestors()).collect();
    let folders = git_folders.chain(above.into_iter().filter(|above| folder::is_git_folder(above)).map(Path::to_owned));
    let repositories: BTreeSet<_> = folders.map(|folder| folder::common(&folder).to_owned()).collect();
    repositories.iter().flat_map(|repository| logins::files_of(repository)).collect()
}

pub fn can_read_logins(confinement: &Confinement) -> bool {
    let mut found = Found::default();
    for root in confinement.searched.iter().filter(|root| root.is_dir()) {
        search(root, Extent::WHOLE, &confinement.secrets, &mut found);
    }
    let files = settings_files(found.git_folders(), confinement.searched.iter());
    files.iter().any(|file| logins::are_in(file))
}

pub(super) fn is_in_a_layer(file: &Path, layout: &Layout) -> bool {
    layout.layers.iter().any(|layer| file.starts_with(&layer.root))
}

impl Overlay {
    fn logins_file(&self) -> PathBuf {
        self.work_folder().join("logins.json")
    }

    pub(super) fn has_hidden_logins(&self) -> bool {
        self.logins_file().exists()
    }

    pub fn hidden_logins(&self) -> io::Result<Logins> {
        match fs::read(self.logins_file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Logins::default()),
            stored => Ok(serde_json::from_slice(&stored?)?),
        }
    }

    /// They are stored first, since the real file may have others by the time of the survey.
    pub(super) fn hide_logins(&self, settings: &[u8]) -> io::Result<Vec<u8>> {
        let before = self.hidden_logins()?;
        let mut logins = before.clone();
        let shown = logins.hide(settings);
        if logins != before {
            private::replace(&self.logins_file(), &serde_json::to_vec(&logins)?)?;
        }
        Ok(shown)
    }

    /// One for each of these files that holds a login.
    pub(super) fn without_logins(&self, files: impl IntoIterator<Item = PathBuf>) -> io::Result<Vec<Replacement>> {
        let mut replacements = Vec::new();
        for path in files {
            let Some(real) = logins::read(&path) else { continue };
            let shown = self.hide_logins(&real)?;
            if shown != real {
                let content = self.work_folder().join(format!("settings-{}", ash_shared::sha256(&shown)));
                if !content.exists() {
                    fs::write(&content, shown).inspect_err(|_| _ = fs::remove_file(&content))?;
                }
                replacements.push(Replacement { path, content });
            }
        }
        Ok(replacements)
    }

    /// For the repositories that these programs can only read, where no overlay lies.
    pub fn hide_logins_beside(&self, layout: &mut Layout, programs: &[Program]) -> io::Result<()> {
        let searched = || programs.iter().flat_map(|program| &program.holes.searched).map(|tree| &tree.root);
        let mut files =
            settings_files(programs.iter().flat_map(|program| program.holes.git_folders.clone()), searched());
        files.retain(|file| !is_in_a_layer(file, layout) && searched().any(|root| file.starts_with(root)));
        for replacement in self.without_logins(files)? {
            layout.files.push(replacement.path.clone());
            layout.replaced_files.push(replacement);
        }
        Ok(())
    }
}

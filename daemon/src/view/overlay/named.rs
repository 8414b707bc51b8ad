//! The text files that the turn's calls have named, and so the versions of them that the model may have read.

use std::path::{Path, PathBuf};

use super::Overlay;

const MAX_NAMES: usize = 256;
impl Overlay {
    /// Remembers the project's text files among these paths. A text is used only if the turn then changes its file.
    pub fn remember(&mut self, project: &Path, paths: impl IntoIterator<Item = PathBuf>) {
        // Closing any descriptor of the daemon's database would give up its locks.
        let own = self.own_folder().to_owned();
        for path in paths.into_iter().take(MAX_NAMES).filter(|path| path.is_file()) {
            let is_wanted = |path: &PathBuf| path.starts_with(project) && !path.starts_with(&own);
            if let Some(path) = path.canonicalize().ok().filter(is_wanted).filter(|it| self.originals.get(it).is_none())
            {
                self.turn.named.see(path);
            }
        }
    }

    /// For a file that the model is given to read. What it saw of that before no longer counts.
    pub fn remember_as_read(&mut self, project: &Path, path: PathBuf) {
        self.turn.named.take(&path);
        self.remember(project, [path]);
    }
}

//! The text files that the turn's calls have named, and so the versions of them that the model may have read.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use super::Overlay;
use crate::view::{node::Node, texts::read_text};

const MAX_NAMES: usize = 256;
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Sighting {
    /// With its digest.
    pub node: Node,
    pub text: Arc<[u8]>,
    /// When a call first named the file while it held this.
    pub when: SystemTime,
}

#[derive(Clone)]
pub struct Named {
    pub first: Sighting,
    pub latest: Sighting,
}

#[derive(Clone, Default)]
pub struct NamedFiles {
    files: HashMap<PathBuf, Named>,
    bytes: usize,
}

impl NamedFiles {
    pub(super) fn take(&mut self, path: &Path) -> Option<Named> {
        self.files.remove(path)
    }

    fn see(&mut self, path: PathBuf) {
        let Ok(Some(node)) = Node::at(&path, false) else { return };
        let known = self.files.get(&path).map(|named| &named.latest);
        if known.is_some_and(|known| known.node.is_untouched(&node)) || self.bytes > MAX_BYTES {
            return;
        }
        let Some(text) = read_text(&path).filter(|_| node.is_still_at(&path)) else { return };
        let when = known.filter(|known| *known.text == *text).map_or(SystemTime::now(), |known| known.when);
        self.bytes += text.len();
        let latest =
            Sighting { node: Node { content: Some(ash_shared::sha256(&text)), ..node }, text: text.into(), when };
        let first = self.files.remove(&path).map_or_else(|| latest.clone(), |named| named.first);
        self.files.insert(path, Named { first, latest });
    }
}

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

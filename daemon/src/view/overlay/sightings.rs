//! The versions of the named files that the model may have read.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use crate::view::{node::Node, texts::read_text};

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

    pub(super) fn see(&mut self, path: PathBuf) {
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

//! Copies of a set's text files as they were before and after it, which a merge needs once the real file has moved on.
//!
//! They lie end to end in one file. A node has its own place in that, and its digest tells if the copy is sound.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use ash_shared::private;

use super::node::Node;
use crate::files::content;

pub const FILE: &str = "texts";
/// A larger file is not merged.
const MAX_TEXT_BYTES: u64 = 4 << 20;
const MAX_BYTES: u64 = 256 << 20;

/// `None` unless the file is text that can be merged.
pub fn read_text(path: &Path) -> Option<Vec<u8>> {
    content::read(path, MAX_TEXT_BYTES).filter(|bytes| !bytes.contains(&0))
}

pub struct Texts {
    file: PathBuf,
}

impl Texts {
    pub fn of(set_folder: &Path) -> Self {
        Self { file: set_folder.join(FILE) }
    }

    /// Returns its place, or `None` once the limit is reached.
    pub fn add(&self, text: &[u8]) -> io::Result<Option<u64>> {
        let mut file = private::open_append(&self.file)?;
        let place = file.metadata()?.len();
        if place > MAX_BYTES {
            return Ok(None);
        }
        file.write_all(text).map(|()| Some(place))
    }

    pub fn get(&self, node: &Node) -> Option<Vec<u8>> {
        let place = node.text.filter(|_| node.size <= MAX_TEXT_BYTES)?;
        let mut text = vec![0; node.size as usize];
        File::open(&self.file).and_then(|file| file.read_exact_at(&mut text, place)).ok()?;
        Some(text).filter(|text| node.content == Some(ash_shared::sha256(text)))
    }
}

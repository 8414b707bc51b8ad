//! The real files as they were when the turn changed them. The user's later edits are told apart by these, and merged.
//!
//! An overlay does not say when it copies a file. So the upper folders are looked at while a call runs and when it ends,
//! and a file that a call names is looked at before it starts.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use super::{Stage, overlay};
use crate::{
    changes::{
        by_product, content,
        entry::{Kind, Node},
        git_index,
        progress::Progress,
        texts::{Texts, read_text},
    },
    domain::{change_time, stored_path},
    policy::is_kernel,
};

/// One line for each. A later line replaces an earlier one.
const LOG: &str = "originals";
/// A larger file gets its digest in the survey, where that can be interrupted.
const MAX_DIGESTED_BYTES: u64 = 16 << 20;
/// Of the files that a turn only deletes, so many are read. The rest are known by their size and time.
const MAX_DELETED_READ: usize = 2000;
const MAX_DELETED_BYTES: u64 = 1 << 20;
const MAX_NAMES: usize = 256;
const MAX_NAMED_BYTES: usize = 8 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Original {
    /// `None` if there was nothing.
    pub node: Option<Node>,
    pub certainty: Certainty,
    /// For a folder, whether all that it held is recorded too.
    pub is_whole: bool,
}

/// Whether it is what the model worked from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certainty {
    Certain,
    /// The user edited it after the turn began, and before a call of so many bytes wrote to it. That call may have
    /// worked on the file, or replaced it from the model's memory.
    EditedFirst {
        typed: u64,
    },
    /// It changed while the call ran, before ash had looked.
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(with = "stored_path")]
    path: PathBuf,
    original: Option<Original>,
}

/// A text file as it was when a call first named it.
#[derive(Clone)]
struct Named {
    node: Node,
    text: Arc<[u8]>,
    when: SystemTime,
}

#[derive(Clone, Default)]
pub struct Originals {
    known: HashMap<PathBuf, Original>,
    named: HashMap<PathBuf, Named>,
    deleted_read: usize,
    unsaved: Vec<u8>,
    /// The real files that the current call has changed, moved or deleted.
    pub(super) touched: Vec<PathBuf>,
}

impl Originals {
    /// A line that a crash cut short is passed over.
    pub(super) fn read(workshop: &Path) -> Self {
        let mut originals = Self::default();
        let log = fs::read(workshop.join(LOG)).unwrap_or_default();
        for line in log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            originals.take(line);
        }
        originals
    }

    pub fn get(&self, path: &Path) -> Option<&Original> {
        self.known.get(path)
    }

    pub(super) fn set(&mut self, path: &Path, original: Option<Original>) {
        let line = Line { path: path.into(), original };
        self.unsaved.push(b'\n');
        self.unsaved.extend(serde_json::to_vec(&line).unwrap_or_default());
        self.take(line);
    }

    fn take(&mut self, Line { path, original }: Line) {
        match original {
            Some(original) => self.known.insert(path, original),
            None => self.known.remove(&path),
        };
    }

    /// What does not fit on the disk is written with the next lines.
    pub(super) fn save(&mut self, workshop: &Path) -> io::Result<()> {
        if !self.unsaved.is_empty() {
            private::open_append(&workshop.join(LOG))?.write_all(&self.unsaved)?;
            self.unsaved = Vec::new();
        }
        Ok(())
    }
}

/// How much of an original is worth reading.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Rewritten,
    Deleted,
    Nothing,
}

impl Stage {
    /// Remembers the text files among these paths, which the model may be about to read. A text is only ever used for a
    /// file that is then changed, and is no secret.
    pub fn remember(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let named = &mut self.originals.named;
        let mut bytes: usize = named.values().map(|named| named.text.len()).sum();
        for path in paths.into_iter().take(MAX_NAMES).filter(|path| path.is_file()) {
            let Ok(path) = path.canonicalize() else { continue };
            if is_kernel(&path) || named.contains_key(&path) || bytes > MAX_NAMED_BYTES {
                continue;
            }
            let (Ok(Some(node)), Some(text)) = (Node::at(&path, false), read_text(&path)) else { continue };
            if is_still(&node, &path) {
                bytes += text.len();
                named.insert(path, Named { node, text: text.into(), when: SystemTime::now() });
            }
        }
    }

    /// Records the real file beneath each staged one that is new. Processes of the view may be running.
    pub fn record_originals(&mut self, progress: &Progress) {
        let Some(rules) = self.rules.clone() else { return };
        let roots = self.layers.iter().filter(|root| rules.keeps_any_in(root));
        let mut folders: Vec<_> = roots.map(|root| (self.upper(root), root.clone(), false)).collect();
        while let Some((staged, real, is_by_product)) = folders.pop().filter(|_| progress.go_on().is_ok()) {
            self.record(&real, Need::Nothing, progress);
            for entry in fs::read_dir(staged).into_iter().flatten().flatten() {
                let (staged, real) = (entry.path(), real.join(entry.file_name()));
                let Some(status) = entry.metadata().ok().filter(|_| rules.keeps_any_in(&real)) else { continue };
                let is_real_folder =
                    self.mask_at(&real).is_none() && real.symlink_metadata().is_ok_and(|it| it.is_dir());
                if is_real_folder && status.is_dir() && !overlay::is_opaque(&staged) {
                    let is_by_product = is_by_product || by_product::is_staged(&staged, &real);
                    folders.push((staged, real, is_by_product));
                    continue;
                }
                let need = match status.is_file() || status.is_symlink() {
                    _ if is_by_product => Need::Nothing,
                    true => Need::Rewritten,
                    false => Need::Deleted,
                };
                let is_new = self.record(&real, need, progress);
                if is_real_folder {
                    self.record_within(&real, is_by_product, progress);
                } else if !is_new && need != Need::Nothing && self.call.may_have_made(change_time(&status)) {
                    self.originals.touched.push(real);
                }
            }
        }
        self.originals.touched.sort();
        self.originals.touched.dedup();
        // They are still in memory, and without them a later daemon takes any edit for a conflict.
        let _ = self.originals.save(&self.workshop());
    }

    /// For a folder that is deleted or renamed. What comes into it afterwards is the user's.
    fn record_within(&mut self, top: &Path, is_by_product: bool, progress: &Progress) {
        let Some(original) = self.originals.get(top).filter(|it| !it.is_whole && it.node.is_some()).cloned() else {
            return;
        };
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            if progress.go_on().is_err() {
                return;
            }
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                self.record(&path, if is_by_product { Need::Nothing } else { Need::Deleted }, progress);
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) && self.mask_at(&path).is_none() {
                    folders.push(path);
                }
            }
        }
        self.originals.set(top, Some(Original { is_whole: true, ..original }));
    }

    /// `false` if it was recorded already.
    fn record(&mut self, path: &Path, need: Need, progress: &Progress) -> bool {
        if self.originals.get(path).is_some() {
            return false;
        }
        let original = match self.originals.named.remove(path).filter(|_| self.mask_at(path).is_none()) {
            Some(named) => self.original_as_named(named),
            None => self.original_as_it_is(path, need, progress),
        };
        if need != Need::Nothing && original.node.as_ref().is_some_and(|node| node.kind == Kind::File) {
            self.originals.touched.push(path.into());
        }
        self.originals.set(path, Some(original));
        true
    }

    fn original_as_named(&self, Named { node, text, when }: Named) -> Original {
        let certainty = if when < self.call.began { Certainty::Certain } else { self.certainty_of(&node) };
        let node = Node { content: Some(ash_shared::sha256(&text)), text: self.keep_text(&text), ..node };
        Original { node: Some(node), certainty, is_whole: false }
    }

    fn original_as_it_is(&mut self, path: &Path, need: Need, progress: &Progress) -> Original {
        let is_masked = self.mask_at(path).is_some();
        let Ok(Some(mut node)) = Node::at(path, is_masked) else {
            return Original { node: None, certainty: Certainty::Certain, is_whole: false };
        };
        // Editors and prompts refresh an index all the time, which leaves what it lists as it is.
        if let Some(listed) = self.is_git_index(path).then(|| git_index::digest_of(path)).flatten() {
            node.content = Some(listed);
            return Original { node: Some(node), certainty: Certainty::Certain, is_whole: false };
        }
        let is_read = match need {
            _ if is_masked || node.is_folder() => false,
            Need::Rewritten => node.size <= MAX_DIGESTED_BYTES,
            Need::Deleted => node.size <= MAX_DELETED_BYTES && self.originals.deleted_read < MAX_DELETED_READ,
            Need::Nothing => false,
        };
        let mut certainty = if node.changed > self.call.began { Certainty::Unknown } else { self.certainty_of(&node) };
        if is_read && certainty != Certainty::Unknown {
            self.originals.deleted_read += usize::from(need == Need::Deleted);
            match read_text(path).filter(|_| need == Need::Rewritten) {
                Some(text) => (node.content, node.text) = (Some(ash_shared::sha256(&text)), self.keep_text(&text)),
                None => node.content = content::digest(path, progress).ok(),
            }
            if !is_still(&node, path) {
                certainty = Certainty::Unknown;
            }
        }
        Original { node: Some(node), certainty, is_whole: false }
    }

    /// For one that has not changed since the call began.
    fn certainty_of(&self, node: &Node) -> Certainty {
        match self.call.typed {
            Some(typed) if node.changed > self.since => Certainty::EditedFirst { typed },
            _ => Certainty::Certain,
        }
    }

    /// Without its text, any edit to a file is a conflict.
    fn keep_text(&self, text: &[u8]) -> Option<u64> {
        Texts::of(&self.folder).add(text).ok().flatten()
    }

    pub(in crate::changes) fn is_git_index(&self, path: &Path) -> bool {
        let place = self.rules.as_ref().filter(|_| path.ends_with("index")).and_then(|rules| rules.in_git(path));
        place.is_some_and(|place| place.names == ["index"])
    }
}

/// Whether nothing wrote to the file while it was read.
fn is_still(node: &Node, path: &Path) -> bool {
    Node::at(path, false).is_ok_and(|now| now.is_some_and(|now| node.is_untouched(&now)))
}

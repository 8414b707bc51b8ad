//! A pending set, as a view takes it up.

use std::{fs::File, path::PathBuf};

use super::{Continued, node::Node};

pub struct Carried {
    /// In order.
    pub paths: Vec<CarriedPath>,
    /// The file of texts that their nodes point into.
    pub texts: PathBuf,
    pub continued: Continued,
    /// While it is open, the set is not applied.
    pub loan: File,
}

pub struct CarriedPath {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// The file that holds what `after` does. For what was only moved or touched, that is the real one.
    pub content: PathBuf,
    /// In place of that, if the user has edited the file since: their text, and the one that has both edits.
    pub merged: Option<(Vec<u8>, Vec<u8>)>,
    /// The real path that it was moved from, whether or not it was then written to.
    pub moved_from: Option<PathBuf>,
    /// Whether the same file or folder stays in its place.
    pub stays: bool,
    pub is_time_set: bool,
}

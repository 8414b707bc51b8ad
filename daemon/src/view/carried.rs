//! A pending set, as a view takes it up.

use std::path::PathBuf;

use super::{Continued, node::Node};

pub struct Carried {
    /// In order.
    pub paths: Vec<CarriedPath>,
    /// The file of texts that their nodes point into.
    pub texts: PathBuf,
    pub continued: Continued,
}

pub struct CarriedPath {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// The file that holds what `after` does. For what was only moved or touched, that is the real one.
    pub content: PathBuf,
    /// The real path that it was moved from, whether or not it was then written to.
    pub moved_from: Option<PathBuf>,
    /// Whether the same file or folder stays in its place.
    pub stays: bool,
    pub is_time_set: bool,
    /// Whether the real file changed in a way that cannot be told from the model's change.
    pub is_stale: bool,
}

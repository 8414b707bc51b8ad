//! Follows each real file through the turn's renames, whatever was written to it in between.
//!
//! The trace also has renames that failed. So this says where a file probably came from, and the survey confirms it.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

#[derive(Default)]
pub struct Renames {
    /// The real path of what is at each path of the view.
    origins: BTreeMap<PathBuf, PathBuf>,
    /// Paths that a new file of the same folder was renamed onto.
    saved_over: HashSet<PathBuf>,
}

impl Renames {
    pub(super) fn of(trace: &[PathBuf], is_real: impl Fn(&Path) -> bool) -> Self {
        let mut renames = Self::default();
        for [from, to] in trace.as_chunks().0.iter().filter(|[from, to]| !to.starts_with(from)) {
            let origin = renames.origin(from);
            let within = renames.origins.range(from.clone()..).map(|(path, _)| path);
            for path in within.take_while(|path| path.starts_with(from)).cloned().collect::<Vec<_>>() {
                let moved = to.iter().chain(path.iter().skip(from.iter().count())).collect();
                renames.origins.extend(renames.origins.get(&path).cloned().map(|origin| (moved, origin)));
                renames.origins.remove(&path);
            }
            // A temporary file that is saved over another, as by `sed -i`, is a new version of that.
            if is_real(&origin) {
                renames.origins.insert(to.clone(), origin);
            } else if from.parent() == to.parent() {
                renames.saved_over.insert(to.clone());
            }
        }
        renames
    }

    /// The path itself, if no rename has led there.
    pub fn origin(&self, path: &Path) -> PathBuf {
        let renamed =
            path.ancestors().find_map(|above| Some((self.origins.get(above)?, path.strip_prefix(above).ok()?)));
        renamed.map_or(path.into(), |(origin, inner)| origin.iter().chain(inner).collect())
    }

    /// Where the view may have a real file now, if not at its own path.
    pub fn places_of<'a>(&'a self, real: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        self.origins
            .iter()
            .filter_map(move |(path, origin)| Some(path.iter().chain(real.strip_prefix(origin).ok()?).collect()))
    }

    /// Whether it was saved as an editing tool does it: to a file beside it, which then took its name.
    pub fn has_saved_over(&self, path: &Path) -> bool {
        self.saved_over.contains(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_followed_through_every_rename() {
        for (trace, path, origin) in [
            ("a b", "b", "a"),
            ("a b", "c", "c"),
            ("a t t b", "b", "a"),
            ("a b tmp b", "b", "a"),
            ("tmp a", "a", "a"),
            ("a t b a t b", "a", "b"),
            ("a t b a t b", "b", "a"),
            ("d e", "e/x", "d/x"),
            ("d e e/x y", "y", "d/x"),
            ("a d/new d e", "e/new", "a"),
            ("a new/a new e", "e/a", "a"),
            ("d d/inner", "d/inner", "d/inner"),
        ] {
            let is_real = |path: &Path| ["a", "b", "d", "d/x"].contains(&path.to_str().unwrap());
            let renames = Renames::of(&Vec::from_iter(trace.split(' ').map(PathBuf::from)), is_real);
            assert_eq!(renames.origin(path.as_ref()), Path::new(origin), "{trace}");
        }
    }
}

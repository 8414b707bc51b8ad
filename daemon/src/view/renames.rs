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
    /// The first path of each new file or folder that has been renamed.
    birthplaces: BTreeMap<PathBuf, PathBuf>,
    /// Paths that a new file of the same folder was renamed onto.
    saved_over: HashSet<PathBuf>,
}

impl Renames {
    pub(super) fn of(trace: &[PathBuf], is_real: impl Fn(&Path) -> bool) -> Self {
        let mut renames = Self::default();
        for [from, to] in trace.as_chunks().0.iter().filter(|[from, to]| !to.starts_with(from)) {
            let origin = renames.origin(from);
            let birthplace = renames.birthplace(from);
            move_within(&mut renames.origins, from, to);
            move_within(&mut renames.birthplaces, from, to);
            // A temporary file that is saved over another, as by `sed -i`, is a new version of that.
            if is_real(&origin) {
                renames.origins.insert(to.clone(), origin);
                continue;
            }
            renames.birthplaces.insert(to.clone(), birthplace);
            if from.parent() == to.parent() {
                renames.saved_over.insert(to.clone());
            }
        }
        renames
    }

    /// The path itself, if no rename has led there.
    pub fn origin(&self, path: &Path) -> PathBuf {
        earlier_path(&self.origins, path)
    }

    /// Where a new file was made.
    pub fn birthplace(&self, path: &Path) -> PathBuf {
        earlier_path(&self.birthplaces, path)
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

fn earlier_path(earlier: &BTreeMap<PathBuf, PathBuf>, path: &Path) -> PathBuf {
    let renamed = path.ancestors().find_map(|above| Some((earlier.get(above)?, path.strip_prefix(above).ok()?)));
    renamed.map_or(path.into(), |(origin, inner)| origin.iter().chain(inner).collect())
}

/// Takes what is known of `from`, and of all beneath it, along to `to`.
fn move_within(earlier: &mut BTreeMap<PathBuf, PathBuf>, from: &Path, to: &Path) {
    let within = earlier.range(from.to_owned()..).map(|(path, _)| path);
    for path in within.take_while(|path| path.starts_with(from)).cloned().collect::<Vec<_>>() {
        let moved = to.iter().chain(path.iter().skip(from.iter().count())).collect();
        if let Some(origin) = earlier.remove(&path) {
            earlier.insert(moved, origin);
        }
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

    #[test]
    fn a_new_file_is_followed_from_where_it_was_made() {
        for (trace, path, birthplace) in [
            ("t d/t", "d/t", "t"),
            ("t d/t", "t", "t"),
            ("t u u d/t", "d/t", "t"),
            ("new d/new", "d/new/x", "new/x"),
            ("t new/t new d/new", "d/new/t", "t"),
            ("t d/t d e", "e/t", "t"),
            ("d e", "e/t", "e/t"),
        ] {
            let is_real = |path: &Path| path == Path::new("d");
            let renames = Renames::of(&Vec::from_iter(trace.split(' ').map(PathBuf::from)), is_real);
            assert_eq!(renames.birthplace(path.as_ref()), Path::new(birthplace), "{trace}");
        }
    }
}

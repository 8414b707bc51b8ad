//! What keeps a set from being applied or undone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use ash_shared::terminal_text::reveal_line;

use crate::{changes::review::within, files::names};

#[derive(Debug, Default)]
pub struct Obstacles {
    changed: BTreeSet<PathBuf>,
    /// Each with its writer, if that is known.
    in_use: BTreeMap<PathBuf, Option<String>>,
    /// Of the entries that they concern.
    pub(in crate::changes) slots: BTreeSet<usize>,
}

impl Obstacles {
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.in_use.is_empty()
    }

    pub(super) fn add_changed(&mut self, slot: usize, path: &Path) {
        self.slots.insert(slot);
        // A folder stands for all that it holds.
        if !path.ancestors().any(|folder| self.changed.contains(folder)) {
            self.changed.insert(path.into());
        }
    }

    pub(super) fn add_in_use(&mut self, slot: usize, path: &Path, writer: Option<String>) {
        self.slots.insert(slot);
        self.in_use.insert(path.into(), writer);
    }

    pub(in crate::changes) fn relative_to(self, project: &Path) -> Self {
        Self {
            changed: self.changed.iter().map(|path| within(project, path).into()).collect(),
            in_use: self.in_use.into_iter().map(|(path, writer)| (within(project, &path).into(), writer)).collect(),
            slots: self.slots,
        }
    }
}

/// Follows the word "as".
impl fmt::Display for Obstacles {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut causes = Vec::new();
        let changed: Vec<_> = self.changed.iter().filter(|path| !self.in_use.contains_key(*path)).cloned().collect();
        if !changed.is_empty() {
            causes.push(format!("these have changed meanwhile, and cannot be merged: {}", names(&changed)));
        }
        if !self.in_use.is_empty() {
            let writers: BTreeSet<_> = self.in_use.values().flatten().take(4).map(|name| reveal_line(name)).collect();
            let writers =
                if writers.is_empty() { String::new() } else { format!(" ({})", Vec::from_iter(writers).join("; ")) };
            let paths = Vec::from_iter(self.in_use.keys().cloned());
            causes.push(format!("another program{writers} has these open for writing: {}", names(&paths)));
        }
        formatter.write_str(&causes.join("; and as "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_is_named_once_by_its_outermost_folder_or_as_in_use() {
        const CHANGED: &str = "these have changed meanwhile, and cannot be merged";
        type Case = (&'static [&'static str], &'static [(&'static str, Option<&'static str>)], String);
        let cases: [Case; 4] = [
            (&[], &[], String::new()),
            (&["/p/d", "/p/d/a", "/p/d2", "/q"], &[], format!("{CHANGED}: /q, d, d2")),
            (&["/p/a"], &[("/p/a", None)], "another program has these open for writing: a".into()),
            (
                &["/p/a"],
                &[("/p/b", Some("vim")), ("/p/c", Some("vim")), ("/p/d", Some("less"))],
                format!("{CHANGED}: a; and as another program (less; vim) has these open for writing: b, c, d"),
            ),
        ];
        for (changed, in_use, expected) in cases {
            let mut obstacles = Obstacles::default();
            for (slot, path) in changed.iter().enumerate() {
                obstacles.add_changed(slot, Path::new(path));
            }
            for (at, (path, writer)) in in_use.iter().enumerate() {
                obstacles.add_in_use(changed.len() + at, Path::new(path), writer.map(String::from));
            }
            let obstacles = obstacles.relative_to(Path::new("/p"));
            assert_eq!(obstacles.to_string(), expected);
            assert_eq!(obstacles.is_empty(), expected.is_empty());
            assert_eq!(obstacles.slots, (0..changed.len() + in_use.len()).collect());
        }
    }
}

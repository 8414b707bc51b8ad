//! Paths as the user reads them.

use std::path::{Path, PathBuf};

use ash_shared::terminal_text::reveal_line;

use crate::{files, policy::change::ChangeRules};

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub project: &'a Path,
    pub home: Option<&'a Path>,
}

/// Relative to the project, if it is in it.
pub fn within<'a>(project: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(project).map_or(path, |inner| if inner.as_os_str().is_empty() { Path::new(".") } else { inner })
}

impl<'a> Names<'a> {
    pub fn for_rules(rules: &'a ChangeRules) -> Self {
        Self { project: &rules.project, home: rules.secrets.homes.first().map(PathBuf::as_path) }
    }

    pub fn of(self, path: &Path) -> String {
        reveal_line(&self.short(path).to_string_lossy())
    }

    /// The first few.
    pub fn list(self, paths: &[PathBuf]) -> String {
        files::names(&paths.iter().map(|path| self.short(path)).collect::<Vec<_>>())
    }

    pub fn of_project(self) -> String {
        reveal_line(&self.in_home(self.project).to_string_lossy())
    }

    /// From the project, else from the home. A folder named `~` in the project cannot pass for that.
    pub fn short(self, path: &Path) -> PathBuf {
        match within(self.project, path) {
            inner if inner.starts_with("~") => Path::new(".").join(inner),
            outside if outside.is_absolute() => self.in_home(outside),
            inner => inner.into(),
        }
    }

    fn in_home(self, path: &Path) -> PathBuf {
        let inner = self.home.and_then(|home| path.strip_prefix(home).ok());
        inner.map_or(path.into(), |inner| Path::new("~").iter().chain(inner).collect())
    }
}

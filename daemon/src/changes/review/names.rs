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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_from_the_project_else_from_the_home_and_cannot_pass_for_another() {
        let names = Names { project: Path::new("/home/me/shop"), home: Some(Path::new("/home/me")) };
        for (path, expected) in [
            ("/home/me/shop/src/a", "src/a"),
            ("/home/me/shop", "."),
            ("/home/me/shop/~/.bashrc", "./~/.bashrc"),
            ("/home/me/shop/~backup", "~backup"),
            ("/home/me/shop2/a", "~/shop2/a"),
            ("/home/me", "~"),
            ("/home/meg/a", "/home/meg/a"),
        ] {
            assert_eq!(names.of(Path::new(path)), expected);
        }
        assert!(!names.of(Path::new("/home/me/shop/a\n\x1b[2J")).contains(char::is_control));
        assert_eq!([names.of_project(), Names { home: None, ..names }.of_project()], ["~/shop", "/home/me/shop"]);
    }
}

//! What of a skill may be read with no question: all but the secrets in it.

use std::path::{Path, PathBuf};

use super::{Scope, confinement::link_roots};
use crate::paths::skills::SKILLS_FOLDER;

impl Scope<'_> {
    /// The place of the user's skills that opens this canonical path.
    pub(super) fn skill_around(&self, path: &Path) -> Option<&PathBuf> {
        let is_folder = || self.disk.has_folder(path);
        let hides = |top| self.secrets.hides_below(top, path, is_folder(), &|path| self.disk.has(path));
        self.skills.iter().find(|top| path.starts_with(top) && !hides(top))
    }

    /// For the file tool, which has no sandbox to close what a secret's link leads to. A skill's `.git` may hold a login.
    pub(super) fn is_in_own_skill(&self, path: &Path) -> bool {
        self.skill_around(path).is_some_and(|top| {
            let linked = self.disk.linked_secrets(&link_roots(std::slice::from_ref(top), self), &self.secrets);
            !linked.iter().any(|secret| path.starts_with(secret)) && !has_dotfile(path, top)
        })
    }

    /// Whether the folder of the project's skills is the only dotfile on the way to this canonical path.
    pub(super) fn is_in_project_skill(&self, path: &Path) -> bool {
        let above = self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.project));
        above.map(|folder| folder.join(SKILLS_FOLDER)).any(|top| path.starts_with(&top) && !has_dotfile(path, &top))
    }
}

fn has_dotfile(path: &Path, top: &Path) -> bool {
    path.strip_prefix(top).unwrap_or(path).iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

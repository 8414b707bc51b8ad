//! What a decision may look at: the settings, the facts, and the answers of a [`Disk`].

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    config::Settings,
    paths::{Disk, Facts},
};

#[derive(Clone)]
pub struct Scope<'a> {
    pub settings: &'a Settings,
    pub facts: Arc<Facts>,
    pub disk: &'a dyn Disk,
}

impl Deref for Scope<'_> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl<'a> Scope<'a> {
    pub fn new(settings: &'a Settings, facts: impl Into<Arc<Facts>>, disk: &'a dyn Disk) -> Self {
        Self { settings, facts: facts.into(), disk }
    }

    /// The same, with these private paths opened.
    pub(super) fn with_opened(&self, private: Vec<PathBuf>) -> Self {
        let mut scope = self.clone();
        if !private.is_empty() {
            Arc::make_mut(&mut scope.facts).secrets.opened.extend(private);
        }
        scope
    }

    /// Whether it is in one of the folders of `ASH_HOME` that every process is given.
    pub(super) fn is_own(&self, path: &Path) -> bool {
        let home = &self.settings.home;
        [&self.scratch, &home.join("tools"), &home.join("plugins")].iter().any(|folder| path.starts_with(folder))
    }

    pub(super) fn is_toolchain(&self, path: &Path) -> bool {
        self.toolchains.iter().any(|toolchain| path.starts_with(toolchain)) && !self.is_secret_path(path)
    }

    pub(super) fn is_secret_path(&self, path: &Path) -> bool {
        self.is_secret_as(path, self.disk.has_folder(path))
    }

    pub(super) fn is_secret_as(&self, path: &Path, is_folder: bool) -> bool {
        self.disk.is_secret_as(&self.secrets, path, is_folder)
            || self.secrets.may_be_an_installed_secret(path, is_folder)
    }

    /// Whether it is secret, or private and not opened.
    pub(super) fn is_hidden(&self, path: &Path) -> bool {
        self.disk.is_hidden(&self.secrets, path) || self.secrets.may_be_an_installed_secret(path, false)
    }

    pub(super) fn is_protected(&self, path: &Path) -> bool {
        self.disk.is_protected(&self.secrets, path)
    }
}

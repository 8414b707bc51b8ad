//! What the user has allowed so far.

use std::{collections::BTreeSet, path::PathBuf};

use crate::{domain::Consent, paths::secrets::Secrets};

/// What a conversation has been exposed to, and what its user has agreed to.
#[derive(Clone, Debug, Default)]
pub struct Rights {
    pub tainted: bool,
    pub consents: BTreeSet<Consent>,
    /// Whether `network.allow_hosts` is passed over, so that each host needs a consent.
    pub asks_about_listed_hosts: bool,
}

impl Rights {
    pub fn typed_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.consents.iter().filter_map(Consent::path)
    }

    /// Those, but for a home and what is above it: a question about one does not open it.
    pub(super) fn opened_by_typing(&self, secrets: &Secrets) -> impl Iterator<Item = &PathBuf> {
        self.typed_paths().filter(|path| !secrets.holds_a_home(path))
    }
}

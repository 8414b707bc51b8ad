//! Where the paths of a view that is a copy really lead. A path as the view has it is **seen**, and the one that the
//! kernel is given is its **host**.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::stored_path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Copies {
    /// In the order of their paths.
    redirects: Vec<Redirect>,
    /// Whether the supervisor leads each path to its host. If not, programs run in the hosts, under their names.
    pub keeps_paths: bool,
    /// Real paths that the sandbox must close, whatever else it opens.
    #[serde(with = "stored_path::many")]
    pub closed: Vec<PathBuf>,
    /// What can be neither renamed nor removed, as a mount point cannot.
    #[serde(with = "stored_path::many")]
    pub fixed: Vec<PathBuf>,
    /// What shows closed, as it could not be copied. It can only be removed.
    #[serde(with = "stored_path::many")]
    pub uncopied: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Redirect {
    #[serde(with = "stored_path")]
    pub seen: PathBuf,
    #[serde(with = "stored_path")]
    pub host: PathBuf,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// A folder's copy, in which every secret is covered.
    Copy,
    /// The view's own `/tmp` or `/dev/shm`.
    Temporary,
    /// What is read in place of the real one.
    Replacement,
    /// The real path itself, within one of the others. The sandbox alone decides what can be done there.
    Real,
}

impl Copies {
    /// Of two for one path, the first holds.
    pub fn new(mut redirects: Vec<Redirect>, keeps_paths: bool) -> Self {
        redirects.sort_by(|one, other| one.seen.as_os_str().cmp(other.seen.as_os_str()));
        redirects.dedup_by(|later, first| later.seen == first.seen);
        Self { redirects, keeps_paths, ..Self::default() }
    }

    pub fn all(&self, target: Target) -> impl Iterator<Item = &Redirect> {
        self.redirects.iter().filter(move |redirect| redirect.target == target)
    }

    /// The one for exactly this path.
    pub fn at(&self, seen: &Path) -> Option<&Redirect> {
        let found = self.redirects.binary_search_by(|redirect| redirect.seen.as_os_str().cmp(seen.as_os_str()));
        Some(&self.redirects[found.ok()?])
    }

    /// The innermost one that holds this path.
    pub fn holding(&self, seen: &Path) -> Option<&Redirect> {
        seen.ancestors().find_map(|above| self.at(above))
    }

    pub fn is_copied(&self, seen: &Path) -> bool {
        self.holding(seen).is_some_and(|redirect| redirect.target == Target::Copy)
    }

    pub fn host(&self, seen: &Path) -> PathBuf {
        self.holding(seen).map_or(seen.into(), |redirect| rebased(seen, &redirect.seen, &redirect.host))
    }

    pub fn seen(&self, host: &Path) -> PathBuf {
        let is_a_folder = |redirect: &&Redirect| matches!(redirect.target, Target::Copy | Target::Temporary);
        let holding = self.redirects.iter().filter(is_a_folder).find(|redirect| host.starts_with(&redirect.host));
        holding.map_or(host.into(), |redirect| rebased(host, &redirect.host, &redirect.seen))
    }
}

fn rebased(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter().chain(path.strip_prefix(from).unwrap_or(Path::new(""))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_redirect_decides_and_a_longer_name_is_another() {
        let redirect = |seen: &str, host: &str, target| Redirect { seen: seen.into(), host: host.into(), target };
        let redirects = vec![
            redirect("/tmp/p", "/w/1/p", Target::Copy),
            redirect("/tmp", "/w/tmp", Target::Temporary),
            redirect("/tmp/p/.tools", "/tmp/p/.tools", Target::Real),
        ];
        let copies = Copies::new(redirects, true);
        for (seen, host) in [
            ("/tmp/p", "/w/1/p"),
            ("/tmp/p/a/b", "/w/1/p/a/b"),
            ("/tmp/p2", "/w/tmp/p2"),
            ("/tmp/p/.tools/cc", "/tmp/p/.tools/cc"),
            ("/usr", "/usr"),
        ] {
            assert_eq!(copies.host(seen.as_ref()).as_os_str(), host);
            assert_eq!(copies.seen(host.as_ref()).as_os_str(), seen);
        }
    }
}

//! A disk for tests, made from a list of paths.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

use ash_shared::home::Home;

use crate::{
    config::{Caller, Settings},
    git::setup::Setup,
    paths::{
        Disk, Facts, Kind, Level,
        secrets::{Secrets, has_secret_name},
    },
};

pub const LEVEL: Level = Level::Landlock(6);

enum Node {
    Folder,
    File { is_executable: bool },
    Link(PathBuf),
}

pub struct FakeDisk(BTreeMap<PathBuf, Node>);

pub static EMPTY: FakeDisk = FakeDisk(BTreeMap::new());

impl FakeDisk {
    /// As `ls -F` writes them: `folder/`, `program*`, `link -> target`, `file`.
    pub fn with(entries: &[&str]) -> Self {
        let mut nodes = BTreeMap::new();
        for entry in entries {
            let (path, node) = match (entry.split_once(" -> "), entry.strip_suffix('*')) {
                (Some((link, target)), _) => (link, Node::Link(target.into())),
                (None, Some(program)) => (program, Node::File { is_executable: true }),
                (None, None) if entry.ends_with('/') => (entry.trim_end_matches('/'), Node::Folder),
                (None, None) => (*entry, Node::File { is_executable: false }),
            };
            nodes.extend(Path::new(path).ancestors().skip(1).map(|above| (above.to_owned(), Node::Folder)));
            nodes.insert(path.into(), node);
        }
        Self(nodes)
    }

    fn node(&self, path: &Path) -> Option<&Node> {
        self.0.get(&self.resolve(path)?)
    }

    fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.0.keys().filter(move |path| path.starts_with(folder) && *path != folder)
    }
}

impl Disk for FakeDisk {
    fn kind(&self, path: &Path) -> Option<Kind> {
        self.node(path).map(|node| if matches!(node, Node::Folder) { Kind::Folder } else { Kind::File })
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if let Node::Link(target) = self.0.get(path)? { Some(target.clone()) } else { None }
    }

    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        self.follow(path).1.filter(|end| self.0.contains_key(end))
    }

    fn is_executable(&self, path: &Path) -> bool {
        matches!(self.node(path), Some(Node::File { is_executable: true }))
    }

    fn is_users_own(&self, path: &Path) -> bool {
        self.has(path)
    }

    fn names_in(&self, folder: &Path) -> Vec<OsString> {
        let entries = self.beneath(folder).filter(|path| path.parent() == Some(folder));
        entries.map(|path| path.file_name().unwrap().into()).collect()
    }

    fn text(&self, file: &Path, _max_bytes: u64) -> Option<String> {
        self.has_file(file).then(String::new)
    }

    fn git_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|folder| self.has(&folder.join(".git")))
    }

    fn link_targets_in(&self, folder: &Path) -> Vec<PathBuf> {
        let links = self.beneath(folder).filter(|path| path.parent() == Some(folder) && self.has_link(path));
        links.filter_map(|link| self.resolve(link)).collect()
    }

    fn linked_secrets(&self, roots: &[PathBuf], _secrets: &Secrets) -> Vec<PathBuf> {
        let links = roots.iter().flat_map(|root| self.beneath(root)).filter(|path| self.has_link(path));
        let named = links.filter(|link| has_secret_name(link.file_name().unwrap().as_encoded_bytes(), false));
        named.filter_map(|link| self.resolve(link)).collect()
    }

    fn level(&self, _settings: &Settings) -> Level {
        LEVEL
    }
}

/// Those of a user whose home is `/h`, who asks from `/h/p`.
pub fn settings(variables: &[(&str, &str)]) -> Settings {
    let usual = [("HOME", "/h"), ("PATH", "/usr/bin")];
    let env = usual.iter().chain(variables).map(|&(name, value)| (name.into(), value.into())).collect();
    let caller =
        Caller { cwd: "/".into(), env, raw_env: HashMap::new(), time_zone: "UTC".into(), umask: None, pin: None };
    let mut settings = Settings::load(&Home::at("/h/.ash".as_ref()).unwrap(), caller).unwrap();
    settings.caller.cwd = "/h/p".into();
    settings
}

pub fn facts() -> Facts {
    Facts {
        level: LEVEL,
        cwd: "/h/p".into(),
        project: "/h/p".into(),
        also_project: Vec::new(),
        system: vec!["/usr".into(), "/etc".into()],
        toolchains: vec!["/h/.cargo".into()],
        skills: Vec::new(),
        certificates: Vec::new(),
        scratch: "/h/.ash/scratch/c".into(),
        secrets: Secrets {
            paths: vec!["/h/.ash".into(), "/etc/shadow".into()],
            homes: vec!["/h".into()],
            protected: vec!["/usr/bin".into()],
            ..Secrets::default()
        },
        repository: None,
        git: Setup { readable: vec!["/h/.gitconfig".into()], ..Setup::default() },
        has_view: true,
        view_has_network: true,
    }
}

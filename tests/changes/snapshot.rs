//! All that a comparison with plain bash covers, of each path beneath a folder.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::*;

/// Any earlier time was set by a command.
const RECENT: i64 = 1_600_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub mode: String,
    /// A link's target, or a file's size and the text between its holes.
    pub content: String,
    /// `None` if it is recent.
    pub time: Option<i64>,
    pub is_sparse: bool,
    /// The first of its names.
    pub same_as: String,
    pub acl: String,
}

impl File {
    pub fn is_folder(&self) -> bool {
        self.mode.starts_with("40")
    }
}

pub type Snapshot = BTreeMap<String, File>;

/// Names that start with `live` belong to the second process.
pub fn snapshot(w: &World, folder: &Path) -> Snapshot {
    let list = "find . -mindepth 1 -name 'live*' -prune -o -print | sort";
    let listed = format!(
        "{list}; echo; {list} | while read -r name; do [ -L \"$name\" ] || echo \"$name\"; done | getfacl -n -"
    );
    let listed = w.program("sh", &["-c", &listed]).cwd(folder).ok();
    let mut parts = listed.split("\n\n");
    let (names, mut first_names) = (parts.next().unwrap(), HashMap::new());
    let acls: HashMap<_, _> = parts.filter_map(|acl| acl.strip_prefix("# file: ")?.split_once('\n')).collect();
    let file = |name: &str| {
        let (name, path) = (name.strip_prefix("./").unwrap(), folder.join(name));
        let status = path.symlink_metadata().unwrap();
        let content = match fs::read_link(&path) {
            Ok(target) => target.display().to_string(),
            Err(_) if status.is_file() => {
                format!("{} {}", status.len(), fs::read_to_string(&path).unwrap().replace('\0', ""))
            }
            Err(_) => String::new(),
        };
        let file = File {
            mode: format!("{:o}", status.mode()),
            content,
            time: Some(status.mtime()).filter(|&time| time < RECENT),
            is_sparse: status.is_file() && status.blocks() * 512 < status.len() / 2,
            same_as: first_names.entry(status.ino()).or_insert(name.to_owned()).clone(),
            acl: if status.is_symlink() { String::new() } else { acls[name].into() },
        };
        (name.to_owned(), file)
    };
    names.lines().map(file).collect()
}

/// The paths that differ, each as it is on both sides.
pub fn differences(found: &Snapshot, expected: &Snapshot) -> String {
    let names: std::collections::BTreeSet<_> = found.keys().chain(expected.keys()).collect();
    let different = names.into_iter().filter(|name| found.get(*name) != expected.get(*name));
    different.map(|name| format!("{name}\n  is  {:?}\n  not {:?}\n", found.get(name), expected.get(name))).collect()
}

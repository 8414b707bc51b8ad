//! Finds the secret files whose values are masked, and reads them.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::Read,
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use super::Thoroughness;
use crate::{
    config::Settings,
    domain::decode,
    git,
    mask::{
        self,
        file_names::{CODE_ENDINGS, PUBLIC_ENDINGS, ends_with_any},
        known::{Place, Value, values},
    },
    paths::{
        self, Repository, installed, places,
        search::{Extent, Found, Packages, search},
        secrets::{Secrets, canonical},
    },
};

pub const MAX_BYTES: u64 = 1 << 20;
/// The nearest to the project's root. A view's own search finds what lies beyond.
const MAX_FOLDERS: usize = 2000;
const MAX_GIT_SETTINGS: usize = 32;
const EXAMPLE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];
const MAX_EXAMPLE_BYTES: u64 = 64 << 10;
const MAX_IN_A_FOLDER: usize = 100;
/// These lie among secrets, and hold what the user's ordinary text is full of.
const PUBLIC_PARTS: [&str; 3] = ["known_hosts", "authorized_keys", "history"];

/// The home's come first, so that no project can crowd them out.
pub fn find(settings: &Settings, project: &Path, thoroughness: &Thoroughness) -> Found {
    let rules = Secrets::at_least(settings);
    let cwd = canonical([settings.caller.cwd.clone()]);
    let on_the_way = cwd.iter().flat_map(|cwd| cwd.ancestors()).take_while(|folder| folder.starts_with(project));
    let mut found = Found::default();
    for folder in rules.homes.iter().map(PathBuf::as_path).chain(on_the_way) {
        search(folder, Extent::TOP, &rules, &mut found);
    }
    let mut secrets = vec![settings.home.join(".ash_env")];
    let mut work_trees = Vec::new();
    if !matches!(thoroughness, Thoroughness::Near) {
        secrets.extend(places::files_with_logins(&rules.homes, &settings.caller));
        found.work_trees.clear();
        let extent = Extent { folders: Some(MAX_FOLDERS), packages: Packages::TopsInSystem, ..Extent::WHOLE };
        search(project, extent, &rules, &mut found);
        let in_system = installed::in_system(project, &rules, installed::Deep::AsLastFound);
        found.secrets.extend(in_system.into_iter().filter(|file| !installed::is_a_sample(file)));
        let within = std::mem::take(&mut found.work_trees);
        work_trees.extend(repository_around(project));
        if let Thoroughness::Repositories { around, .. } = thoroughness {
            work_trees.extend(around.iter().filter_map(|path| repository_around(path)));
            work_trees.extend(within);
        }
        let mut seen = HashSet::new();
        work_trees.retain(|tree| seen.insert(tree.clone()));
        // A linked work tree has none of the main one's untracked files, but may have its logs.
        let main = Repository::of(project, &rules).and_then(|it| Some(it.common.parent()?.to_owned()));
        for tree in work_trees.iter().chain(&main).filter(|tree| !tree.starts_with(project)) {
            search(tree, Extent::TOP, &rules, &mut found);
        }
    }
    let git_folders = work_trees.iter().take(MAX_GIT_SETTINGS).filter_map(|tree| git::folder::of_work_tree(tree));
    let git_folders = git_folders.chain(found.other_git_folders.into_iter().take(MAX_GIT_SETTINGS));
    secrets.extend(git_folders.flat_map(|folder| git::logins::files_of(&folder)).filter(|file| file.exists()));
    secrets.extend(by_name(found.secrets).into_iter().chain(found.linked));
    Found { secrets, work_trees, ..Found::default() }
}

/// Its work tree, or itself if it is bare.
fn repository_around(path: &Path) -> Option<PathBuf> {
    let bare = path.ancestors().find(|folder| Repository::is_git_folder(folder) && !folder.ends_with(".git"));
    bare.or_else(|| paths::git_root(path)).map(PathBuf::from)
}

/// A search also finds what is only private, such as `~/.bashrc`.
pub fn by_name(mut hidden: Vec<PathBuf>) -> Vec<PathBuf> {
    hidden.retain(|path| mask::is_secret_path(path));
    hidden
}

/// The files among these secrets, and those directly in the folders among them.
pub fn within(secrets: Vec<PathBuf>, settings: &Settings) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in secrets.into_iter().filter(|path| path != settings.home.root() && !path.ends_with(".ash")) {
        match fs::read_dir(&path) {
            Ok(entries) => files.extend(entries.flatten().take(MAX_IN_A_FOLDER).map(|entry| entry.path())),
            Err(_) => files.push(path),
        }
    }
    files.retain(|file| may_hold_values(file));
    files
}

pub fn may_hold_values(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let is_code = ends_with_any(name.as_bytes(), CODE_ENDINGS) && !mask::is_secret_path(name.as_ref());
    !is_code
        && !ends_with_any(name.as_bytes(), PUBLIC_ENDINGS)
        && !PUBLIC_PARTS.iter().any(|part| name.to_string_lossy().contains(part))
}

/// `None` unless it is a small, ordinary file.
pub fn read(file: &Path) -> Option<Vec<u8>> {
    file.metadata().ok().filter(|status| status.is_file() && status.len() <= MAX_BYTES)?;
    let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(file).ok()?;
    let mut bytes = Vec::new();
    opened.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// `content` is that of some version of `file`. What the example beside it holds too is no secret.
pub fn values(file: &Path, content: &[u8]) -> Vec<Value> {
    let (text, _) = decode(content);
    if text.contains('\0') {
        return Vec::new();
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if git::logins::is_settings_file(file) {
        return values::of_passwords(&git::credentials::logins_in(&text));
    }
    let mut values = values::in_file(&name, &text);
    if name.ends_with("npmrc") {
        // Its stand-in keeps words such as `hoisted`.
        let shown = values::in_file(&name, &String::from_utf8_lossy(&mask::stand_in::write(&name, content, 0).bytes));
        values.retain(|value| !matches!(value.place, Place::After(_)) || shown.binary_search(value).is_err());
    }
    for example in examples(file) {
        // A link would lead to the secret itself, and a hard link is hidden with it.
        let is_own_file =
            example.symlink_metadata().is_ok_and(|it| it.is_file() && it.nlink() == 1 && it.len() <= MAX_EXAMPLE_BYTES);
        if is_own_file && let Some(example) = read(&example) {
            let (example, _) = decode(&example);
            let mut public: HashSet<_> = values::in_file(&name, &example).into_iter().map(|value| value.text).collect();
            public.extend(example.split_whitespace().map(String::from));
            values.retain(|value| value.place == Place::BeforeItsLine || !public.contains(&value.text));
        }
    }
    values
}

/// Where an example of it may be.
pub fn examples(file: &Path) -> impl Iterator<Item = PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = if name.starts_with(".env") { ".env".into() } else { name };
    EXAMPLE_ENDINGS.map(|ending| file.with_file_name(format!("{stem}{ending}"))).into_iter()
}

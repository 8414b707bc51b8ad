//! Finds the `SKILL.md` files, and tells which of the user's folders are open to the model for their sake.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    kernel::is_kernel,
    secrets::{Secrets, resolved},
};
use crate::config::Settings;

pub const SKILL_FILE: &str = "SKILL.md";
/// In a home, and in a project.
pub const SKILLS_FOLDER: &str = ".agents/skills";
/// A collection that is cloned or linked there has folders of its own.
pub(super) const MAX_DEPTH: usize = 4;
/// In one folder of skills, at any depth.
const MAX_ENTRIES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotSkill {
    #[error("it is a link to nothing")]
    Dangling,
    #[error("it leads out of the project")]
    OutOfProject,
    #[error("it is, or leads to, a secret or a place that the model may not read")]
    Closed,
    #[error("it links to a file that is not a skill")]
    OtherFile,
    #[error("it holds no {SKILL_FILE}")]
    NoFile,
    #[error("it cannot be read: {0}")]
    Unreadable(std::io::ErrorKind),
    #[error("only the first {MAX_ENTRIES} files and folders in it were searched")]
    TooMany,
}

pub struct SkillFile {
    /// Through any links, as the user knows it.
    pub written: PathBuf,
    /// In its canonical folder, which holds the skill's other files.
    pub in_folder: PathBuf,
    pub real: PathBuf,
}

#[derive(Default)]
pub struct Found {
    /// The one that wins a name comes first.
    pub files: Vec<SkillFile>,
    pub left_out: Vec<(PathBuf, NotSkill)>,
    /// The canonical folders and files that hold them, none within an earlier one.
    pub places: Vec<PathBuf>,
}

pub fn own_folders(settings: &Settings) -> Vec<PathBuf> {
    let shared = settings.caller.os_var("HOME").map(|home| Path::new(home).join(SKILLS_FOLDER));
    [settings.home.join("skills")].into_iter().chain(shared.filter(|folder| folder.is_absolute())).collect()
}

/// The nearest first. Those of the user's own that lie in the project are not among them.
pub fn project_folders(settings: &Settings, project: &Path, cwd: &Path) -> Vec<PathBuf> {
    let is_own = |folder: &Path| {
        resolved(folder)
            .is_some_and(|real| own_folders(settings).iter().any(|own| resolved(own).as_ref() == Some(&real)))
    };
    let above = cwd.ancestors().take_while(|folder| folder.starts_with(project));
    above.map(|folder| folder.join(SKILLS_FOLDER)).filter(|it| it.symlink_metadata().is_ok() && !is_own(it)).collect()
}

/// A link may lead to any folder that is no secret and not too broad. The user has put it there.
pub fn own(settings: &Settings, secrets: &Secrets) -> Found {
    let check = |real: &Path| {
        let home = resolved(settings.home.root()).ok_or(NotSkill::Closed)?;
        let skills = home.join("skills");
        let is_secret = if real.starts_with(&skills) {
            secrets.hides_below(&skills, real, real.is_dir(), &Path::exists)
        } else {
            secrets.is_secret(real, real.is_dir())
        };
        let is_broad = secrets.holds_a_home(real) || secrets.holds_settings(real) || home.starts_with(real);
        if is_secret || is_broad || is_kernel(real) || real == Path::new("/tmp") {
            Err(NotSkill::Closed)
        } else {
            Ok(())
        }
    };
    Search::all(&own_folders(settings), &check)
}

/// Whoever wrote the project chose where its links lead.
pub fn in_project(folders: &[PathBuf], project: &Path, secrets: &Secrets) -> Found {
    let check = |real: &Path| {
        if !real.starts_with(project) {
            Err(NotSkill::OutOfProject)
        } else if secrets.hides(real) || secrets.may_be_an_installed_secret(real, real.is_dir()) {
            Err(NotSkill::Closed)
        } else {
            Ok(())
        }
    };
    Search::all(folders, &check)
}

struct Search<'a> {
    /// Whether a canonical path may be used.
    check: &'a dyn Fn(&Path) -> Result<(), NotSkill>,
    found: Found,
    /// Canonical. A skill that is linked into two folders is one skill.
    seen: BTreeSet<PathBuf>,
    entries_left: usize,
}

impl<'a> Search<'a> {
    fn all(folders: &[PathBuf], check: &'a dyn Fn(&Path) -> Result<(), NotSkill>) -> Found {
        let mut search = Self { check, found: Found::default(), seen: BTreeSet::new(), entries_left: 0 };
        for folder in folders.iter().filter(|folder| folder.symlink_metadata().is_ok()) {
            search.entries_left = MAX_ENTRIES;
            search.visit(folder, 0);
            if search.entries_left == 0 {
                search.found.left_out.push((folder.clone(), NotSkill::TooMany));
            }
        }
        search.found
    }

    /// Whether it has found anything there, be it only a fault.
    fn visit(&mut self, folder: &Path, depth: usize) -> bool {
        self.search(folder, depth).unwrap_or_else(|why| {
            self.found.left_out.push((folder.into(), why));
            true
        })
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<bool, NotSkill> {
        let real = self.resolve(folder)?;
        if !self.seen.insert(real.clone()) {
            return Ok(true);
        }
        // Nearly every skill is found by this, and so takes one entry of the budget.
        if depth > 0 && real.join(SKILL_FILE).symlink_metadata().is_ok() {
            return self.add(folder.join(SKILL_FILE), real.join(SKILL_FILE));
        }
        let listing = fs::read_dir(&real).map_err(|error| NotSkill::Unreadable(error.kind()))?;
        let mut names: Vec<_> = listing.flatten().take(self.entries_left).map(|entry| entry.file_name()).collect();
        self.entries_left -= names.len();
        names.sort();
        if depth == 0 {
            self.open(real.clone());
        } else if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(SKILL_FILE)) {
            return self.add(folder.join(name), real.join(name));
        }
        let mut has_any = false;
        for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".") && *name != "node_modules") {
            let inner = folder.join(name);
            let is_dangling = depth == 0 && !inner.exists();
            if depth == MAX_DEPTH || !(inner.is_dir() || is_dangling) {
                continue;
            }
            // By custom, such a folder holds what several skills share.
            let is_shared = name.as_encoded_bytes().starts_with(b"_");
            if self.visit(&inner, depth + 1) {
                has_any = true;
            } else if depth == 0 && !is_shared && self.entries_left > 0 {
                self.found.left_out.push((inner, NotSkill::NoFile));
            }
        }
        Ok(has_any)
    }

    fn add(&mut self, written: PathBuf, in_folder: PathBuf) -> Result<bool, NotSkill> {
        let real = self.resolve(&in_folder)?;
        let behind_a_link = if real == in_folder { None } else { Some(self.place_behind(&written, &real)?) };
        if self.seen.insert(real.clone()) {
            for place in in_folder.parent().map(PathBuf::from).into_iter().chain(behind_a_link) {
                self.open(place);
            }
            self.found.files.push(SkillFile { written, in_folder, real });
        }
        Ok(true)
    }

    /// Stow and its like link each file, from a folder of the same name. Any other link opens one file.
    fn place_behind(&self, link: &Path, real: &Path) -> Result<PathBuf, NotSkill> {
        let mut start = Vec::new();
        if real.is_file() && real.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) {
            let _ = File::open(real).and_then(|file| file.take(64).read_to_end(&mut start));
        }
        if !crate::domain::decode(&start).0.trim_start().starts_with("---") {
            return Err(NotSkill::OtherFile);
        }
        let is_twin = |folder: &&Path| {
            real.file_name() == link.file_name() && folder.file_name() == link.parent().and_then(Path::file_name)
        };
        Ok(real.parent().filter(is_twin).filter(|folder| (self.check)(folder).is_ok()).unwrap_or(real).into())
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, NotSkill> {
        let real = resolved(path).ok_or(NotSkill::Dangling)?;
        (self.check)(&real).map(|()| real)
    }

    fn open(&mut self, place: PathBuf) {
        if !self.found.places.iter().any(|open| place.starts_with(open)) {
            self.found.places.push(place);
        }
    }
}

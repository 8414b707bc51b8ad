//! The values in the secret files that a run is near, so that they can be masked whatever prints them.
//!
//! They are held in memory alone, for the projects that were used last.

mod files;
mod git_call;
mod history;
mod project;

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

pub use git_call::{may_print_history, paths_in};
use project::Project;
use tokio::task::block_in_place;

use crate::{
    config::Settings,
    mask::known::Known,
    paths::{self, search::SecretSearch},
};

const REMEMBERED_PROJECTS: usize = 8;
const MAX_REPOSITORIES: usize = 32;

/// How much is read before text is masked.
#[derive(Clone)]
pub enum Thoroughness {
    /// The files in the home, and from the current folder up to the project. It must not slow a short question down.
    Near,
    /// The project's files too, and their versions in git. The search of those goes on once this much of it has passed.
    Project { patience: Duration },
    /// Also every repository within the project, and those that hold these paths.
    Repositories { patience: Duration, around: Vec<PathBuf> },
}

pub struct Learnt {
    pub known: Arc<Known>,
    /// Why some values may be missing.
    pub gap: Option<Gap>,
}

#[derive(Clone, PartialEq, Eq, strum::Display)]
pub enum Gap {
    #[strum(to_string = "git's history is still being searched for secret files, so an old value may not be masked")]
    HistoryUnfinished,
    #[strum(to_string = "git's history could not be searched for secret files, so an old value may not be masked")]
    HistoryUnreadable,
    #[strum(
        to_string = "there are too many repositories here to search all for secret files, so an old value may not be masked"
    )]
    TooManyRepositories,
    #[strum(to_string = "{0} holds too many values to mask them in other text. The file itself stays hidden")]
    TooMany(String),
}

#[derive(Default)]
pub struct SecretValues {
    search: SecretSearch,
    /// The latest first.
    projects: Mutex<VecDeque<Arc<Project>>>,
}

impl SecretValues {
    pub async fn learn(&self, settings: &Settings, thoroughness: Thoroughness) -> Learnt {
        let (project, searches, is_too_many) = block_in_place(|| {
            let project = self.project(&paths::project_of(&settings.caller.cwd));
            let found = files::find(&self.search, settings, &project.root, &thoroughness);
            project.read_files(files::within(found.secrets, settings));
            let work_trees = found.work_trees.iter().take(MAX_REPOSITORIES);
            let searches: Vec<_> = work_trees.filter_map(|tree| history::search(&project, tree, settings)).collect();
            (project, searches, found.work_trees.len() > MAX_REPOSITORIES)
        });
        let mut gap = is_too_many.then_some(Gap::TooManyRepositories);
        if let Thoroughness::Project { patience } | Thoroughness::Repositories { patience, .. } = thoroughness {
            for search in searches {
                gap = search.wait(patience).await.or(gap);
            }
        }
        let learnt = block_in_place(|| project.learnt());
        Learnt { gap: learnt.gap.or(gap), ..learnt }
    }

    /// For secrets that another search has found. It blocks.
    pub fn learn_from(&self, settings: &Settings, secrets: Vec<PathBuf>) -> Arc<Known> {
        let project = self.project(&paths::project_of(&settings.caller.cwd));
        project.read_files(files::within(files::by_name(secrets), settings));
        project.learnt().known
    }

    fn project(&self, root: &Path) -> Arc<Project> {
        let mut projects = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        let known = projects.iter().position(|project| project.root == root).and_then(|at| projects.remove(at));
        let project = known.unwrap_or_else(|| Arc::new(Project::new(root)));
        projects.push_front(project.clone());
        projects.truncate(REMEMBERED_PROJECTS);
        project
    }
}

//! The values in the secret files that a run is near, so that they can be masked whatever prints them.
//!
//! They are held in memory alone, for the projects that were used last.

mod coverage;
mod files;
mod git_call;
mod history;
mod history_state;
mod project;

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

pub use coverage::{Gap, Learnt, Thoroughness};
pub use git_call::{may_print_history, paths_in};
use project::Project;
use tokio::task::block_in_place;

use crate::{config::Settings, mask::known::Known, paths};

const REMEMBERED_PROJECTS: usize = 8;
const MAX_REPOSITORIES: usize = 32;

#[derive(Default)]
pub struct SecretValues {
    /// The latest first.
    projects: Mutex<VecDeque<Arc<Project>>>,
}

impl SecretValues {
    pub async fn learn(&self, settings: &Settings, thoroughness: Thoroughness) -> Learnt {
        let (project, searches, is_too_many) = block_in_place(|| {
            let project = self.project(&paths::project_of(&settings.caller.cwd));
            let found = files::find(settings, &project.root, &thoroughness);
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

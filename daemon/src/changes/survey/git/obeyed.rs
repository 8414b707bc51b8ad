//! What git would run or obey among the paths of a set, outside its own folders.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    changes::{Survey, entry},
    git::{folder, setup::obeyed_in},
    paths::links,
    policy::change::FilesAfter,
};

/// With each link on the way there, as the files are and as they would be.
pub fn find(survey: &Survey) -> BTreeSet<PathBuf> {
    let rules = &survey.rules;
    let home = rules.secrets.homes.first().map_or(Path::new("/"), PathBuf::as_path);
    let mut folders = BTreeSet::from([rules.project.as_path()]);
    for entry in &survey.entries {
        entry.path.ancestors().skip(1).take_while(|folder| folders.insert(folder)).for_each(drop);
    }
    let is_work_tree = |tree: &&Path| *tree == rules.project || survey.will_exist(&tree.join(".git"));
    let mut obeyed = BTreeSet::new();
    for tree in folders.into_iter().chain(rules.project.ancestors().skip(1)).filter(is_work_tree) {
        // A new worktree has the settings of the project's repository.
        let is_new = entry::find(&survey.entries, &tree.join(".git")).is_some_and(|git| git.before.is_none());
        let git_folder = folder::of_work_tree(if is_new { &rules.project } else { tree });
        let git_folder = git_folder.unwrap_or_else(|| tree.join(".git"));
        for path in obeyed_in(tree, &git_folder, home, &rules.git.obeyed) {
            obeyed.extend(links_and_end(&path, |step| fs::read_link(step).ok()));
            obeyed.extend(links_and_end(&path, |step| survey.link_target(step)));
        }
    }
    obeyed
}

fn links_and_end(path: &Path, read_link: impl Fn(&Path) -> Option<PathBuf>) -> Vec<PathBuf> {
    let (mut steps, end) = links::follow(path, &read_link);
    steps.retain(|step| read_link(step).is_some());
    steps.extend(end);
    steps
}

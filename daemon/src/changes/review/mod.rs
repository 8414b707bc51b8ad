//! Words a survey for the user. Every name and line from the files is made safe here.
//!
//! Rows start with two spaces and lines of files with a bar, so that no content can pass for a row.

mod diff;
mod git;
mod rows;

use std::path::{Path, PathBuf};

use ash_shared::terminal_text::reveal_line;
pub use diff::unified;
pub(super) use git::ref_changes;
pub use git::{Commits, inquiries};
use serde::{Deserialize, Serialize};

use super::{
    Survey, by_product,
    entry::{ChangedFile, Entry, Verb, listed},
    error::names,
    progress::Progress,
    survey::Reason,
};
use crate::{
    domain::{counted, size},
    policy::change::{Class, Danger},
};

/// Diffs past either of these wait for `d`.
const BRIEF_LINES: usize = 50;
const BRIEF_BYTES: usize = 6000;
const BRIEF_ROWS: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// About a screenful, but for what is sensitive.
    pub brief: String,
    /// Every name and every diff.
    pub whole: String,
}

pub fn write(survey: &mut Survey, commits: &Commits, max_bytes: u64, progress: &Progress) -> Review {
    git::distrust_packs(survey, commits);
    let survey = &*survey;
    progress.begin("the diffs", 0);
    let files = listed(&survey.entries);
    let of = |is_wanted: fn(Class) -> bool| files.iter().filter(|file| is_wanted(file.class)).collect::<Vec<_>>();
    let (mut sensitive, ordinary) = (
        of(|class| matches!(class, Class::Sensitive(_))),
        of(|class| matches!(class, Class::Ordinary | Class::Outside)),
    );
    // A cleared cache has thousands of rows, which must not push a worse one out of sight.
    sensitive.sort_by_key(|file| !(file.verb == Verb::Deleted && file.class == Class::Sensitive(Danger::Hidden)));
    let mut diffs = diff::Diffs::new(survey);
    let mut opening = String::new();
    if !sensitive.is_empty() {
        opening += "Sensitive:\n";
        sensitive.iter().for_each(|file| opening.extend([rows::one(survey, file), diffs.of(file)]));
        opening.push('\n');
    }
    opening += &format!("{}\n", summary(survey));
    let mut closing: String = remarks(survey).iter().map(|remark| format!("{remark}\n")).collect();
    if !survey.lost.is_empty() {
        closing += &format!(
            "Would be lost, as they were moved to a place that is not kept: {}\n",
            relative(survey, &survey.lost)
        );
    }
    if survey.replaced_bytes() > max_bytes {
        closing += &format!(
            "This replaces {}, which is too big to undo (changes.max_bytes).\n",
            size(survey.replaced_bytes())
        );
    }
    if !survey.stale.is_empty() {
        closing +=
            &format!("This cannot be applied, as these changed during the turn: {}\n", relative(survey, &survey.stale));
    }
    if !survey.stage.hosts.is_empty() {
        let hosts: Vec<_> = survey.stage.hosts.iter().map(String::as_str).collect();
        closing += &format!("Connected to, which cannot be undone: {}\n", hosts.join(", "));
    }
    if !sensitive.is_empty() {
        closing += &format!("Read the {} at the top.\n", counted(sensitive.len(), "sensitive change"));
    }
    let git = git::describe(survey, commits);
    let detailed: String =
        ordinary.iter().flat_map(|file| [rows::one(survey, file), diffs.of(file)]).chain([git.whole]).collect();
    let whole = format!("{opening}{detailed}{closing}");
    let grouped = rows::grouped(survey, &ordinary);
    if grouped.len() == ordinary.len() && detailed.lines().count() <= BRIEF_LINES && detailed.len() <= BRIEF_BYTES {
        return Review { brief: whole.clone(), whole };
    }
    let rows: Vec<_> = git.rows.into_iter().chain(grouped).collect();
    let more = rows.len().checked_sub(BRIEF_ROWS).filter(|&more| more > 0).map(|more| format!("  … and {more} more\n"));
    let rows: String = rows.into_iter().take(BRIEF_ROWS).chain(more).collect();
    Review { brief: format!("{opening}{rows}{closing}d shows every file and diff.\n"), whole }
}

/// The summary, with the names of the files if they are few.
pub fn headline(survey: &Survey) -> String {
    let files = listed(&survey.entries).into_iter().filter(|file| !file.class.is_git());
    match files.map(|file| file.entry.path.clone()).collect::<Vec<_>>() {
        few if (1..=3).contains(&few.len()) => format!("{} ({})", summary(survey), relative(survey, &few)),
        _ => summary(survey),
    }
}

/// Such as `2 files changed, 1 added in ~/shop`.
pub fn summary(survey: &Survey) -> String {
    let (git, files): (Vec<_>, Vec<ChangedFile>) =
        listed(&survey.entries).into_iter().partition(|file| file.class.is_git());
    let counts = [Verb::Changed, Verb::Added, Verb::Moved, Verb::Deleted]
        .map(|verb| (files.iter().filter(|file| file.verb == verb).count(), verb));
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).enumerate();
    let mut parts: Vec<_> = counts
        .map(|(at, (count, verb))| {
            format!("{} {verb}", if at == 0 { counted(count, "file") } else { count.to_string() })
        })
        .collect();
    parts.extend((!git.is_empty()).then(|| "git's data changed".into()));
    let is_outside = |entry: &&Entry| entry.class != Class::Git && !entry.path.starts_with(&survey.rules.project);
    let (place, outside) = (from_home(survey, &survey.rules.project), survey.entries.iter().filter(is_outside).count());
    let relation = match outside {
        0 => "in",
        _ if outside == survey.entries.len() => "outside",
        _ => "in and outside",
    };
    format!("{} {relation} {}", parts.join(", "), reveal_line(&place.to_string_lossy()))
}

pub fn pending_notice(summary: &str, id: &str, why: &str) -> String {
    format!("{summary}: pending, as {why}. To review and apply: ash changes apply {id}")
}

/// What the user must hear even if there is no review: what is never applied, dropped, or changes owner.
pub fn remarks(survey: &Survey) -> Vec<String> {
    let mut reasons: Vec<Reason> = Vec::new();
    survey
        .left_out
        .values()
        .for_each(|reason| reasons.extend(Some(reason).filter(|reason| !reasons.contains(reason)).copied()));
    let left_out = reasons.into_iter().map(|reason| {
        let paths: Vec<_> =
            survey.left_out.iter().filter(|(_, why)| **why == reason).map(|(path, _)| path.clone()).collect();
        format!("Left out, as {reason}: {}", relative(survey, &paths))
    });
    let touched = Some(&survey.touched).filter(|paths| survey.is_empty() && !paths.is_empty());
    let touched = touched
        .map(|paths| format!("Not applied, as only a time or a hard link would change: {}", relative(survey, paths)));
    let (rules, dropped) = (&survey.rules, survey.dropped.iter().map(|(path, _)| path.clone()));
    let (built, unopened): (Vec<_>, Vec<_>) = dropped
        .filter(|path| !by_product::is_named(path) && path.parent() != Some(Path::new("/tmp")))
        .partition(|path| rules.keeps(path) || rules.caches.iter().any(|cache| path.starts_with(cache)));
    let disowned = &survey.disowned;
    left_out
        .chain(
            (!disowned.is_empty())
                .then(|| format!("Their owner or group becomes yours: {}", relative(survey, disowned))),
        )
        .chain((!built.is_empty()).then(|| format!("Not kept, as it is a cache: {}", relative(survey, &built))))
        .chain(
            (!unopened.is_empty()).then(|| format!("Not kept, as it was not opened: {}", relative(survey, &unopened))),
        )
        .chain(touched)
        .collect()
}

fn relative(survey: &Survey, paths: &[PathBuf]) -> String {
    names(&paths.iter().map(|path| short(survey, path)).collect::<Vec<_>>())
}

/// Relative to the project, if it is in it.
pub fn within<'a>(project: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(project).map_or(path, |inner| if inner.as_os_str().is_empty() { Path::new(".") } else { inner })
}

fn name(survey: &Survey, path: &Path) -> String {
    reveal_line(&short(survey, path).to_string_lossy())
}

/// From the project, else from the home. A folder named `~` in the project cannot pass for that.
fn short(survey: &Survey, path: &Path) -> PathBuf {
    match within(&survey.rules.project, path) {
        inner if inner.starts_with("~") => Path::new(".").join(inner),
        outside if outside.is_absolute() => from_home(survey, outside),
        inner => inner.into(),
    }
}

fn from_home(survey: &Survey, path: &Path) -> PathBuf {
    let inner = survey.rules.secrets.homes.first().and_then(|home| path.strip_prefix(home).ok());
    inner.map_or(path.into(), |inner| Path::new("~").iter().chain(inner).collect())
}

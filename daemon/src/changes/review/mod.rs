//! Words a survey for the user. Every name and line from the files is made safe here.
//!
//! Rows start with two spaces and lines of files with a bar, so that no content can pass for a row.

mod brief;
mod details;
mod diff;
mod dropped;
mod git;
mod ignored;
mod names;
mod picks;
mod report;
mod rows;
mod summary;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use ash_shared::terminal_text::reveal_line;
use details::Details;
use diff::Diff;
pub use diff::unified;
pub(super) use diff::{MAX_DIFFED_BYTES, is_binary_without_nul};
pub use dropped::Dropped;
use ignored::Ignored;
pub(super) use names::{Names, within};
pub use picks::Pick;
pub(super) use report::Setting;
pub use report::{Report, Review};
pub(super) use summary::summary;

use super::{
    Survey,
    apply::sides::Direction,
    listing::{ChangedFile, listed},
    survey::Reason,
};
use crate::{
    files::progress::Progress,
    policy::change::{Class, FilesAfter},
    view::by_product,
};

const SMALL_FILE_BYTES: u64 = 64 << 10;

impl Survey {
    pub(super) fn names(&self) -> Names<'_> {
        Names::for_rules(&self.rules)
    }

    pub fn review(&self, report: &Report) -> Review {
        let verdict = self.check.as_ref().map(ToString::to_string);
        report.render(&self.entries, &Setting { names: self.names(), direction: Direction::Apply, verdict })
    }
}

pub fn write(survey: &mut Survey, max_bytes: u64, progress: &Progress) -> Report {
    survey.unsigned_commits = git::unsigned_commits(survey, progress);
    survey.fails_fsck = git::fails_fsck(survey, progress);
    let survey = &*survey;
    progress.begin("the diffs", 0);
    let files = listed(&survey.entries);
    let mut ordinary: Vec<_> =
        files.iter().filter(|file| matches!(file.class, Class::Ordinary | Class::Outside)).collect();
    let ignored = ignored::among(survey, &ordinary);
    let ignoring = |file: &ChangedFile| ignored.get(&file.entry.slot).copied();
    // The room for diffs goes to what is sensitive, then to small files, and of each size to the user's own.
    ordinary.sort_by_key(|file| {
        let bytes = file.entry.after.as_ref().map_or(0, |after| after.size);
        (bytes > SMALL_FILE_BYTES, ignoring(file).is_some(), bytes)
    });
    let mut diffs = diff::Diffs::new(survey);
    let mut details = BTreeMap::new();
    for file in report::sensitive(&files).into_iter().chain(ordinary).take_while(|_| progress.go_on().is_ok()) {
        let ignored = ignoring(file);
        let diff = if ignored.is_some_and(Ignored::is_folded) { Diff::default() } else { diffs.of(file) };
        details.insert(
            file.entry.slot,
            Details { notes: notes(survey, file), diff: diff.text, lines: diff.lines, ignored },
        );
    }
    let mut remarks = remarks(survey);
    if !survey.lost.is_empty() {
        let lost = survey.names().list(&survey.lost);
        remarks.push(format!("Would be lost, as they were moved to a place that is not kept: {lost}"));
    }
    if !survey.edited.is_empty() {
        let edited = survey.names().list(&survey.edited);
        remarks.push(format!("You changed these during the turn, which the diffs leave out: {edited}"));
    }
    if !survey.snapshot.record().hosts.is_empty() {
        let hosts: Vec<_> = survey.snapshot.record().hosts.iter().map(String::as_str).collect();
        remarks.push(format!("Connected to, which cannot be undone: {}", hosts.join(", ")));
    }
    if let Some(continued) = &survey.snapshot.record().continued {
        let earlier: Vec<_> = continued.remarks.iter().filter(|remark| !remarks.contains(remark)).collect();
        remarks.extend(earlier.into_iter().map(|remark| format!("{}{remark}", report::EARLIER)));
    }
    Report { files: details, git: git::describe(survey, progress), remarks, max_bytes: Some(max_bytes) }
}

fn notes(survey: &Survey, ChangedFile { entry, .. }: &ChangedFile) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(target) = survey.link_target(&entry.path) {
        notes.push(format!("a link to {}", reveal_line(&target.to_string_lossy())));
    }
    if let Some(secret) = entry.copy_of.as_ref().filter(|_| !entry.stays()) {
        notes.push(format!("a copy of {}", survey.names().list(std::slice::from_ref(secret))));
    }
    if survey.split.contains(&entry.path) {
        notes.push("its other hard links stay as they are".into());
    }
    notes
}

/// The summary, with the names of the files if they are few.
pub fn headline(survey: &Survey) -> String {
    let summary = summary(&survey.entries, survey.names());
    let files = listed(&survey.entries).into_iter().filter(|file| !file.class.is_git());
    match files.map(|file| file.entry.path.clone()).collect::<Vec<_>>() {
        few if (1..=3).contains(&few.len()) => format!("{summary} ({})", survey.names().list(&few)),
        _ => summary,
    }
}

pub fn pending_notice(summary: &str, id: &str, why: &str) -> String {
    format!("{summary}: pending, as {why}. To review and apply: ash changes apply {id}")
}

/// What the user must hear even if there is no review: what is never applied, dropped, or changes owner.
pub fn remarks(survey: &Survey) -> Vec<String> {
    let mut lists: Vec<(String, Vec<PathBuf>)> = Vec::new();
    let mut reasons: Vec<Reason> = Vec::new();
    for (path, reason) in survey.left_out.iter().filter(|(_, why)| **why != Reason::ObjectDeleted) {
        let at = reasons.iter().position(|known| known == reason).unwrap_or_else(|| {
            reasons.push(*reason);
            lists.push((format!("Left out, as {reason}"), Vec::new()));
            lists.len() - 1
        });
        lists[at].1.push(path.clone());
    }
    let (rules, dropped) = (&survey.rules, survey.dropped.iter().map(|(path, _)| path.clone()));
    let (built, unopened): (Vec<_>, Vec<_>) = dropped
        .filter(|path| !by_product::is_named(path) && path.parent() != Some(Path::new("/tmp")))
        .filter(|path| !rules.caches.contains(path))
        .partition(|path| rules.keeps(path) || rules.caches.iter().any(|cache| path.starts_with(cache)));
    let read = survey.snapshot.record().findings.stand_ins_read.iter().filter(|_| !survey.entries.is_empty());
    lists.extend([
        ("Their owner or group becomes yours".into(), survey.disowned.clone()),
        ("Applied as copies, and not as hard links".into(), survey.copied.clone()),
        ("The model changed these after you had edited them during the turn".into(), survey.built_on_edits.clone()),
        ("The model's version may drop your edit during the turn, so read the diff".into(), survey.overridden.clone()),
        ("Changed too, as hard links to a file that was written to".into(), survey.other_names.clone()),
        (
            "These hard links may lack a change that was made to their file under another name".into(),
            survey.missed_names.clone(),
        ),
        (
            "These hard links did not yet show a change to their file, so what was written later may be out of date"
                .into(),
            survey.outdated_names.clone(),
        ),
        (
            "Their hard links outside the project, in git's data or in a by-product keep the old content".into(),
            survey.unlinked.clone(),
        ),
        ("These were one file, but each gets only what was done under its name".into(), survey.written_apart.clone()),
        (
            "Git was not shown your edits to these secrets, so no commit or stash has them".into(),
            survey.overlooked_edits.clone(),
        ),
        ("The model's commands read stand-ins, and not your values, in".into(), read.cloned().collect()),
        ("These hold a secret's stand-in, or may, in place of its values".into(), survey.with_filler.clone()),
        ("Links lead to this, and would be broken, as it is not kept".into(), survey.dropped_targets.clone()),
        ("These name the project's private copy, whose path will be gone".into(), survey.with_path_of_copy()),
        (
            "These could not be copied, so they are deleted even if they were only moved".into(),
            survey.uncopied_losses(),
        ),
        (report::CACHE.into(), built),
        ("Not kept, as it was not opened".into(), unopened),
    ]);
    lists.retain(|(_, paths)| !paths.is_empty());
    let mut remarks: Vec<_> =
        lists.iter().map(|(what, paths)| format!("{what}: {}", survey.names().list(paths))).collect();
    remarks.extend(git::remarks(survey));
    if survey.snapshot.record().findings.has_dropped_work {
        remarks.push("Some changes were dropped when a secret file appeared, so the rest may be incomplete.".into());
    }
    if survey.snapshot.record().findings.has_unfinished_work {
        remarks
            .push("A background process was ended while it was changing files, so its work may be half done.".into());
    }
    if let Some(id) = &survey.lacks_some_of {
        remarks.push(format!(
            "Some of the earlier turn's work may be missing. To review and apply it as it was: ash changes apply {id}"
        ));
    }
    if survey.revives_discarded {
        remarks.push("It holds the changes of a set that you discarded during the turn.".into());
    }
    remarks.extend(survey.also_dropped.remarks(survey.takes_content_away()));
    if let Some(cause) = survey.snapshot.record().findings.failed_write {
        remarks.push(format!("{cause}. That stopped a write, so a file may be incomplete."));
    }
    remarks
}

//! Reads the refs of a git folder, before and after.

use std::{fs, io, path::Path};

use super::staged::{Staged, replace_file};
use crate::{
    changes::survey::{
        Draft, Survey,
        git_folder::{GitFolder, Life},
    },
    git::{
        folder,
        names::Part,
        refs::{RefChanges, RefFiles, Table},
    },
    policy::change::Danger,
    view::StagedRefs,
};

/// Refs that are not as git's own commands leave them stay files, and are sensitive. `source` is where it is moved from.
pub fn take(
    survey: &mut Survey,
    draft: &mut Draft,
    staged: &[Staged],
    git: &mut GitFolder,
    source: Option<&Path>,
) -> io::Result<()> {
    let staged: Vec<_> = staged.iter().filter(|staged| staged.part == Part::Refs).collect();
    let read = match git.life {
        Life::Lasts => survey.snapshot.refs_of(git.path()),
        _ => of_arriving(survey, draft, &staged, git.path(), source)?,
    };
    let changes =
        read.as_ref().map(|refs| RefChanges::between(&refs.before, &refs.after)).filter(RefChanges::are_plain);
    match changes {
        Some(changes) if git.life == Life::Lasts => {
            staged.iter().for_each(|staged| _ = draft.remove(&staged.path));
            git.stored.changes = changes;
        }
        Some(changes) if git.stored.is_new => git.stored.changes = changes,
        Some(_) => {}
        None => survey.distrusted.extend(staged.iter().map(|staged| (staged.path.clone(), Danger::GitSettings))),
    }
    if let Some(StagedRefs { before, after, is_unsure }) = read {
        git.before = before;
        git.after = after;
        if is_unsure {
            survey.stale.push(git.path().into());
        }
    }
    Ok(())
}

fn of_arriving(
    survey: &mut Survey,
    draft: &mut Draft,
    staged: &[&Staged],
    git_folder: &Path,
    source: Option<&Path>,
) -> io::Result<Option<StagedRefs>> {
    let mut files = RefFiles::default();
    for staged in staged {
        if let Some(file) = staged.file(survey, draft) {
            files.add(&staged.name, file);
        }
    }
    // A table's own index could lead git to other refs than a reading from front to back finds.
    for name in files.tables() {
        let path = git_folder.join(&name);
        let rewritten = files.0.get(&name).and_then(|bytes| Table::parse(bytes)?.to_bytes());
        let Some(bytes) = rewritten else { return Ok(None) };
        replace_file(survey, draft, &path, &bytes)?;
    }
    let settings = folder::common(git_folder).join("config");
    let settings = fs::read(survey.contents.get(&settings).unwrap_or(&settings)).unwrap_or_default();
    let is_as_declared = files.has_tables() == folder::declares_tables(&String::from_utf8_lossy(&settings));
    let before = RefFiles::read(source.unwrap_or(git_folder)).refs().unwrap_or_default();
    Ok(files.refs().filter(|_| is_as_declared).map(|after| StagedRefs { before, after, is_unsure: false }))
}

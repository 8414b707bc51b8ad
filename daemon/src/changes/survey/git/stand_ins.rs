//! Keeps stand-ins out of git's store. The view keeps them out of the index, but not every tool goes by way of that.

use std::{
    collections::{BTreeSet, HashSet},
    io,
    path::Path,
};

use super::staged::Staged;
use crate::{
    changes::{
        shadow::{Question, revisions},
        survey::{Draft, Survey, git_folder::GitFolder},
    },
    files::progress::Progress,
    git::{
        names::{Part, part_of},
        objects::blob_hash,
    },
    view::Sight,
};

/// Drops the loose objects that hold one. `true` if a ref, a log or the index leads to such an object.
pub fn take_out(
    survey: &Survey,
    draft: &mut Draft,
    staged: &[Staged],
    git: &mut GitFolder,
    progress: &Progress,
) -> io::Result<bool> {
    let record = survey.snapshot.record();
    let is_any_read = !record.findings.stand_ins_read.is_empty() || !record.findings.earlier_filler.is_empty();
    let Some(filler) = survey.snapshot.filler().filter(|_| is_any_read && !git.objects.is_empty()) else {
        return Ok(false);
    };
    let with_filler = record.stand_ins.iter().filter(|known| !known.stand_in.is_exact);
    let mut unwanted: HashSet<_> = with_filler.flat_map(|known| known.stand_in.blobs.iter().cloned()).collect();
    let files = survey.with_filler.iter().filter_map(|path| survey.contents.get(path));
    unwanted.extend(files.filter_map(|file| blob_hash(file, git.hash_bytes)));
    let is_stand_in = |file: &Path| match filler.look_at_loose_object(file, progress) {
        Sight::Opaque => file.metadata().is_ok_and(|status| record.findings.is_written_while_reading(&status, true)),
        sight => sight == Sight::Filler,
    };
    let loose = git.objects.iter().filter(|object| part_of(&object.name) == Part::LooseObject);
    let listed: HashSet<_> = git.index.iter().flat_map(|index| &index.entries).map(|entry| entry.hash()).collect();
    let hidden = loose.filter(|object| is_stand_in(&object.file)).map(|object| hash_in(&object.name));
    // A file that the index lists has been judged as a file, against its earlier text.
    unwanted.extend(hidden.filter(|hash| !listed.contains(hash)));

    let mut tips: BTreeSet<_> = git.after.tips().collect();
    let known = git.before.tips().collect();
    tips.extend(git.stored.changes.logs.iter().flat_map(|log| log.added()).map(|entry| &*entry.new));
    let question =
        Question::new("rev-list --objects --ignore-missing --missing=allow-any --stdin", revisions(tips, &known));
    let named = survey.shadow(git, progress)?.ask(question)?.map(|answer| answer.text).unwrap_or_default();
    let is_named = named.lines().any(|line| unwanted.contains(line.split(' ').next().unwrap_or(line)))
        || !listed.is_disjoint(&unwanted);

    git.objects.retain(|object| !unwanted.contains(&hash_in(&object.name)));
    for object in staged.iter().filter(|it| it.part == Part::LooseObject && unwanted.contains(&hash_in(&it.name))) {
        draft.remove(&object.path);
    }
    Ok(is_named)
}

/// Of a name such as `objects/ab/cd…`.
fn hash_in(name: &Path) -> String {
    name.iter().skip(1).map(|part| part.to_string_lossy()).collect()
}

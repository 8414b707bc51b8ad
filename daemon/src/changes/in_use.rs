//! Takes a call's writes to files that are in use out of the view, so that the model hears of them at once.

use std::{io, path::PathBuf};

use super::{Survey, survey::Reason};
use crate::{
    files::{in_use, progress::Progress},
    view::{EndedFor, View},
};

/// Only a survey tells a file that was written to from one that was renamed, which does its program no harm.
pub fn drop_writes_in_use(view: &mut View) -> io::Result<Vec<PathBuf>> {
    let snapshot = view.snapshot(EndedFor::FileInUse)?;
    let surveyed = Survey::of(&snapshot, &Progress::default());
    snapshot.restore_modes()?;
    let mut left_out = surveyed.map(|survey| survey.left_out).unwrap_or_default();
    let has_dependants = left_out.values().any(|why| *why == Reason::Dependant);
    let in_use = &view.record().findings.in_use;
    left_out.retain(|path, why| *why == Reason::InUse && in_use.contains(in_use::principal(path)));
    let paths: Vec<_> = left_out.into_keys().collect();
    // Later calls then see the real file again. But a file that was moved onto it must not be taken for deleted.
    if !has_dependants {
        view.give_up(&paths).unwrap_or_else(|error| log!(warn, "changes.write_not_dropped", %error));
    }
    Ok(paths)
}

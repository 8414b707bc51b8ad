//! Takes a call's writes to files that are in use out of the view, so that the model hears of them at once.

use std::{io, path::PathBuf};

use super::{Survey, survey::Reason};
use crate::{
    files::{in_use, progress::Progress},
    view::Overlay,
};

/// Only a survey tells a file that was written to from one that was renamed, which does its program no harm.
pub fn drop_writes_in_use(stage: &mut Overlay) -> io::Result<Vec<PathBuf>> {
    let surveyed = Survey::of(stage, &Progress::default());
    stage.restore_modes()?;
    let mut left_out = surveyed.map(|survey| survey.left_out).unwrap_or_default();
    let has_dependants = left_out.values().any(|why| *why == Reason::Dependant);
    left_out.retain(|path, why| *why == Reason::InUse && stage.findings.in_use.contains(in_use::principal(path)));
    let paths: Vec<_> = left_out.into_keys().collect();
    // Later calls then see the real file again. But a file that was moved onto it must not be taken for deleted.
    if !has_dependants {
        stage.give_up(&paths).unwrap_or_else(|error| log!(warn, "changes.write_not_dropped", %error));
    }
    Ok(paths)
}

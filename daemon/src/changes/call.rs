//! Follows a call that can write: what it finds beneath its writes, and what the model must hear as soon as it has ended.

use std::{
    convert::Infallible,
    io,
    path::Path,
    time::{Duration, Instant},
};

use super::{Noticed, Stage, Survey, in_use, progress::Progress, survey::Reason};

/// What the model can do about a file that is in use.
pub const IN_USE: &str = "Another program has it open for writing, so only a command on the real file can change it \
                          safely: use offer_command if you have it, or tell the user the command";

const INTERVAL: Duration = Duration::from_millis(50);

/// Records the real files soon after the call writes over them, so that an edit during a long call can be merged.
pub async fn during_call(stage: &mut Stage) -> Infallible {
    let mut pause = INTERVAL;
    loop {
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        tokio::task::block_in_place(|| stage.record_originals(&Progress::default()));
        // The call's output waits meanwhile.
        pause = INTERVAL.max(began.elapsed() * 20);
    }
}

/// `hit_file_limit` is whether the kernel has ended a process for the size of a file.
pub fn after_call(stage: &mut Stage, hit_file_limit: bool) -> io::Result<Noticed> {
    let mut noticed = stage.notice(hit_file_limit)?;
    // Only a survey tells a file that was written to from one that was renamed, which does its program no harm.
    if stage.has_touched_a_file_in_use() {
        let surveyed = Survey::of(stage, &Progress::default());
        stage.restore_modes()?;
        let left_out = surveyed.map(|survey| survey.left_out).unwrap_or_default();
        let has_dependants = left_out.values().any(|why| *why == Reason::Dependant);
        let is_news = |path: &Path| stage.findings.in_use.contains(in_use::principal(path));
        noticed.in_use =
            left_out.into_iter().filter(|(path, why)| *why == Reason::InUse && is_news(path)).map(|it| it.0).collect();
        // Later calls then see the real file again. But a file that was moved onto it must not be taken for deleted.
        if !has_dependants {
            stage.give_up(&noticed.in_use).unwrap_or_else(|error| log!(warn, "changes.write_not_dropped", %error));
        }
    }
    Ok(noticed)
}

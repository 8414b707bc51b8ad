//! Follows a call that can write, to record what lies beneath its writes.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use super::Overlay;
use crate::files::progress::Progress;

/// What the model can do about a file that is in use.
pub const IN_USE: &str = "Another program has it open for writing, so only a command on the real file can change it \
                          safely: use offer_command if you have it, or tell the user the command";

const INTERVAL: Duration = Duration::from_millis(50);

/// Records the real files soon after the call writes over them, so that an edit during a long call can be merged.
pub async fn during_call(stage: &mut Overlay) -> Infallible {
    let mut pause = INTERVAL;
    loop {
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        tokio::task::block_in_place(|| stage.record_originals(&Progress::default()));
        // The call's output waits meanwhile.
        pause = INTERVAL.max(began.elapsed() * 20);
    }
}

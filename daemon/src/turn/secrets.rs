//! When a turn learns the values of the secret files, and how long it waits for those in git's history.

use std::{sync::Arc, time::Duration};

use tokio::{task::block_in_place, time::Instant};

use super::{Event, run::Run};
use crate::{
    context::Input,
    domain::looks_typed,
    secret_values::{self, Gap, Learnt, Thoroughness},
};

const FOR_INPUT: Duration = Duration::from_secs(2);
const FOR_A_CALL: Duration = Duration::from_millis(300);
const FOR_GIT: Duration = Duration::from_secs(120);
/// A secret file may have been saved during a call that took longer.
const BRIEF_CALL: Duration = Duration::from_millis(100);

/// `None` if nothing is masked.
pub async fn for_question(run: &Run, input: &Input, has_prompt_file: bool) -> Option<Learnt> {
    let is_only_typed = looks_typed(&input.words) && input.stdin.is_empty() && input.files.is_empty();
    match is_only_typed && !has_prompt_file {
        true => learn(run, Thoroughness::Near).await,
        false => learn(run, Thoroughness::Whole { patience: FOR_INPUT }).await,
    }
}

/// Learns them while the call runs. `is_real` is whether it may change the real files.
pub async fn during<T>(
    run: &Arc<Run>,
    call: &str,
    is_real: bool,
    work: impl Future<Output = T>,
) -> (T, Option<Learnt>) {
    let briefly = Thoroughness::Whole { patience: FOR_A_CALL };
    let early = tokio::spawn({
        let run = run.clone();
        async move { learn(&run, briefly).await }
    });
    let began = Instant::now();
    let done = work.await;
    let may_be_stale = is_real || began.elapsed() > BRIEF_CALL;
    let mut learnt = early.await.ok().flatten();
    let needs_history = secret_values::may_be_printed_by(call);
    if needs_history && learnt.as_ref().is_some_and(|learnt| learnt.gap == Some(Gap::HistoryUnfinished)) {
        run.events.send(Event::Waiting("git's history to be searched for secrets".into())).await;
        learnt = learn(run, Thoroughness::Whole { patience: FOR_GIT }).await;
    } else if may_be_stale || learnt.is_none() {
        let patience = if needs_history { FOR_GIT } else { FOR_A_CALL };
        learnt = learn(run, Thoroughness::Whole { patience }).await;
    }
    if let Some(learnt) = &mut learnt {
        learnt.gap.take_if(|gap| *gap != Gap::TooMany && !needs_history);
        let masked = run.stage.lock().await.secrets();
        learnt.known = block_in_place(|| run.services.secret_values.learn_from(&run.settings, masked));
    }
    (done, learnt)
}

async fn learn(run: &Run, thoroughness: Thoroughness) -> Option<Learnt> {
    if !run.options.redact {
        return None;
    }
    let values = &run.services.secret_values;
    Some(tokio::select! {
        biased;
        learnt = values.learn(&run.settings, thoroughness) => learnt,
        () = run.events.abandoned() => values.learn(&run.settings, Thoroughness::Near).await,
    })
}

//! When a turn learns the values of the secret files, and how long it waits for those in git's history.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::{sync::Mutex, task::block_in_place, time::Instant};

use super::{Event, run::Run};
use crate::{
    context::Input,
    domain::looks_typed,
    mask::{self, Masker},
    secret_values::{self, Gap, Learnt, Thoroughness},
    view::View,
};

const FOR_INPUT: Duration = Duration::from_secs(2);
const FOR_A_CALL: Duration = Duration::from_millis(300);
const FOR_GIT: Duration = Duration::from_secs(120);
/// A secret file may have been saved during a call that took longer.
const BRIEF_CALL: Duration = Duration::from_millis(100);

/// `None` if nothing is masked.
pub async fn for_question(run: &Run, input: &Input, has_prompt_file: bool) -> Option<Learnt> {
    if !looks_typed(&input.words) || !input.stdin.is_empty() || !input.files.is_empty() || has_prompt_file {
        return learn(run, Thoroughness::Project { patience: FOR_INPUT }).await;
    }
    if mask::is_prose(&input.words) {
        return learn(run, Thoroughness::Near).await.map(|learnt| Learnt { gap: None, ..learnt });
    }
    learn(run, Thoroughness::Project { patience: Duration::ZERO }).await.map(without_gaps_in_history)
}

/// One that knows the provider's keys, and none of the secret files yet.
pub fn masker(run: &Run) -> Masker {
    let keys = run.settings.known_keys().into_iter().chain(run.chosen.target.key.clone());
    Masker::knowing(keys).unless(!run.options.redact)
}

/// For output that is shown to the user while its call runs. `None` if that may hold secrets which it does not know.
pub async fn masker_for_a_glimpse(run: &Run, call: &str) -> Option<Masker> {
    let around = history_around(run, call);
    let needs_history = around.is_some();
    let mut masker = masker(run);
    if let Some(Learnt { known, gap }) = learn(run, for_call(around, FOR_GIT)).await {
        if needs_history && gap == Some(Gap::HistoryUnfinished) {
            return None;
        }
        masker.learn(known);
    }
    Some(masker)
}

/// Learns them while the call runs. `is_real` is whether it may change the real files.
pub async fn during<T>(
    run: &Arc<Run>,
    view: &Mutex<View>,
    call: &str,
    is_real: bool,
    work: impl Future<Output = T>,
) -> (T, Option<Learnt>) {
    let around = history_around(run, call);
    let needs_history = around.is_some();
    let early = tokio::spawn({
        let (run, briefly) = (run.clone(), for_call(around.clone(), FOR_A_CALL));
        async move { learn(&run, briefly).await }
    });
    let began = Instant::now();
    let done = work.await;
    let may_be_stale = is_real || began.elapsed() > BRIEF_CALL;
    let mut learnt = early.await.ok().flatten();
    let is_unfinished = needs_history && learnt.as_ref().is_some_and(|it| it.gap == Some(Gap::HistoryUnfinished));
    if is_unfinished {
        run.events.send(Event::Waiting("git's history to be searched for secrets".into())).await;
    }
    if is_unfinished || may_be_stale || learnt.is_none() {
        learnt = learn(run, for_call(around, FOR_GIT)).await;
    }
    let Some(mut learnt) = learnt else { return (done, None) };
    let masked = view.lock().await.secrets();
    learnt.known = block_in_place(|| run.services.secret_values.learn_from(&run.settings, masked));
    (done, Some(if needs_history { learnt } else { without_gaps_in_history(learnt) }))
}

/// The paths that a call names, if it may print git's history.
fn history_around(run: &Run, call: &str) -> Option<Vec<PathBuf>> {
    secret_values::may_print_history(call)
        .then(|| block_in_place(|| secret_values::paths_in(call, &run.settings.caller)))
}

/// `patience` counts only where there is history to search.
fn for_call(history_around: Option<Vec<PathBuf>>, patience: Duration) -> Thoroughness {
    match history_around {
        Some(around) => Thoroughness::Repositories { patience, around },
        None => Thoroughness::Project { patience: FOR_A_CALL },
    }
}

/// For text that does not come from there.
fn without_gaps_in_history(learnt: Learnt) -> Learnt {
    Learnt { gap: learnt.gap.filter(|gap| matches!(gap, Gap::TooMany(_))), ..learnt }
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

//! Ends the view that has been reviewed, and gives the turn a fresh one.

use tokio::task::block_in_place;

use super::{
    occasion::Occasion,
    reviewer::{Reviewer, Settled},
};
use crate::{
    changes::{ChangeError, clear_staged},
    domain::{ChangeStatus, Fate, Step},
    failure::Failure,
    turn::Keeping,
    view::CopyStore,
};

impl Reviewer<'_, '_> {
    pub(super) async fn wind_up(&mut self, settled: &Result<Settled, Failure>) {
        let run = self.run;
        let is_unsealed =
            matches!(settled, Ok(Settled::Unsealed(_)) | Err(Failure::Changes(ChangeError::Unsealed { .. })));
        // With nothing changed, the check is still to come, and may send the model back to work.
        let may_be_checked =
            self.checker.is_some() && self.occasion == Occasion::Ask && matches!(settled, Ok(Settled::Nothing));
        let mut view = run.view.lock().await;
        let mut fresh = run.new_view();
        if (matches!(self.occasion, Occasion::GrantedCall | Occasion::AskedCall) || may_be_checked) && !is_unsealed {
            // Without it the turn only loses its temporary files.
            let _ = block_in_place(|| fresh.take_over(&mut view));
        }
        let mut used = std::mem::replace(&mut *view, fresh);
        if is_unsealed {
            let set = used.record().id.clone();
            let fate = Fate { set, status: ChangeStatus::Pending, is_partial: false, is_divided: false };
            self.turn.recorder.step(Step::Changes(fate));
            // Then it is only reported twice.
            block_in_place(|| used.leave()).unwrap_or_else(|error| log!(warn, "changes.stage_not_left", %error));
            return;
        }
        let built_on = match settled {
            Ok(Settled::Nothing) => None,
            Ok(Settled::Set(fate)) if fate.status == ChangeStatus::Applied => None,
            _ => Some(used.record().id.clone()),
        };
        let is_whole = !matches!(settled, Ok(Settled::Set(fate)) if fate.is_partial);
        let has_next_turn = run.options.keeping != Keeping::Discard || run.conversation.created.is_some();
        if has_next_turn || self.waiting_call.is_some() || may_be_checked {
            block_in_place(|| used.keep_warm(built_on.as_deref(), is_whole, run.settings.file.changes.max_bytes))
                .unwrap_or_else(|error| log!(warn, "view.not_kept_warm", %error));
        }
        block_in_place(|| used.keep_copies()).unwrap_or_else(|error| log!(warn, "view.copy_not_kept", %error));
        let store = run.view_kind.is_copy().then(|| CopyStore::of(run.services.home.root()));
        let max_stored = run.settings.file.sandbox.max_copy_bytes().saturating_mul(2);
        // What is left can take seconds to remove. If the daemon ends first, the next one does it.
        tokio::task::spawn_blocking(move || {
            clear_staged(used.folder()).unwrap_or_else(|error| log!(warn, "changes.stage_not_cleared", %error));
            store.inspect(|store| store.prune(max_stored));
        });
    }
}

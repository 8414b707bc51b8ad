//! Has a turn go on from its conversation's pending set.

use tokio::task::block_in_place;

use super::{Asker, run::Run};
use crate::{
    changes::{self, Sets},
    config::Access,
    files::progress::Progress,
    policy::Scope,
    view::News,
};

/// Before the turn's first call that can see the project.
pub async fn take_up_pending_set(run: &Run, scope: &Scope<'_>) {
    if run.conversation.created.is_none() || matches!(run.asker, Asker::SubAgent { .. }) {
        return;
    }
    let sets = Sets::of(&run.services.home);
    let Some(id) = block_in_place(|| sets.pending_of(&run.conversation.id, &scope.project)) else { return };
    let mut view = run.view.lock().await;
    if run.settings.tools.access == Access::ReadOnly {
        return view.tell(News::NotContinued { set: id, cause: "the turn can only read".into() });
    }
    let limits = run.settings.file.changes;
    let staged =
        block_in_place(|| sets.lend(&id, limits, &Progress::default(), |carried| view.continue_set(scope, carried)));
    match staged {
        Ok(()) | Err(changes::ChangeError::Empty(_)) => {}
        Err(error) => {
            let spoilt = std::mem::replace(&mut *view, run.new_view());
            let _ = block_in_place(|| changes::clear_staged(spoilt.folder()));
            view.tell(News::NotContinued { set: id, cause: error.to_string() });
        }
    }
}

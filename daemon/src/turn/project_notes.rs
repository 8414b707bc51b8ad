//! When the project's `AGENTS.md` goes with a result: with the first, unless the model has it already, and again if it
//! has been summarised away.

use tokio::task::block_in_place;

use super::run::Run;
use crate::{
    context::{Room, Window},
    policy::Scope,
    tool::{self, PROJECT_NOTES},
    untrusted::{Gate, Origin},
};

#[derive(Default)]
pub struct ProjectNotes {
    /// As the model is sent them, once they have been looked for.
    text: Option<Option<String>>,
    /// What the model was sent for the reply whose calls are being made. It is dropped at their first result.
    sent: Option<(Window, Room)>,
}

impl ProjectNotes {
    pub fn follow(&mut self, sent: Option<(Window, Room)>) {
        self.sent = sent;
    }

    /// What to add to a result, if anything. What the user should know is added to `notices`.
    pub async fn due(
        &mut self,
        run: &Run,
        scope: &Scope<'_>,
        gate: &mut Gate,
        notices: &mut Vec<String>,
    ) -> Option<&str> {
        let ((window, room), is_first) = (self.sent.take()?, self.text.is_none());
        if is_first {
            let view = run.view.lock().await;
            let read = block_in_place(|| tool::project_notes(scope, &view, bytes_for(room)));
            let outcome = read.and_then(|read| read.map_err(|cause| notices.push(cause)).ok());
            let rest = |_: &str| format!("[ash_read_project_file shows the rest of {PROJECT_NOTES}]");
            let admitted =
                outcome.map(|it| block_in_place(|| gate.admit_outcome(Origin::File(PROJECT_NOTES), &it, rest)));
            let is_cut = admitted.as_ref().is_some_and(|(text, cut)| *cut && !window.has_project_notes(text));
            notices.extend(is_cut.then(|| format!("{PROJECT_NOTES} is long, so only its start and end are sent")));
            self.text = Some(admitted.map(|(text, _)| text));
        }
        self.text.as_ref()?.as_deref().filter(|text| !window.has_project_notes(text))
    }
}

/// About an eighth of the room. In powers of two, so that the same text is not cut otherwise, and sent again, in each turn.
fn bytes_for(room: Room) -> usize {
    1 << (room.in_all / 2).clamp(1024, 8192).ilog2()
}

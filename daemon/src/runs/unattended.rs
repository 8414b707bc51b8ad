//! Runs that no client waits for. They queue behind typed ones and can approve nothing.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Ended, Ending, LiveRun, RunKind, Runs, transcript::Transcript};
use crate::{
    failure::Failure,
    inbox,
    limit::Priority,
    log::RequestLog,
    mask::Masker,
    turn,
    turn::{Event, Events, RunRequest},
};

impl Runs {
    /// The caller holds the shutdown admission, and delivers the result if it sees fit.
    pub async fn run_job(&self, request: RunRequest, job: String) -> Ended {
        let kind = RunKind::Job(job);
        let run = match self.live.register(kind, &request.label(), self.shutdown.cancellation()) {
            Ok(run) => run,
            Err(failure) => return Transcript::default().result("", &Ending::of(failure)),
        };
        let (events, mut receiver) = channel(&run);
        let ((), ending) = tokio::join!(self.run_in_background(request, events), transcribe(&run, &mut receiver));
        let ended = run.transcript.borrow().result(&run.id, &ending);
        run.transcript.send_modify(|transcript| transcript.ending = Some(ending));
        ended
    }

    /// Returns the events up to `Accepted`, and leaves the run going.
    pub async fn detach(
        self: &Arc<Self>,
        request: RunRequest,
        admission: TaskTrackerToken,
    ) -> Result<Vec<Event>, Failure> {
        let run = self.live.register(RunKind::Detached, &request.label(), self.shutdown.cancellation())?;
        let (runs, caller, mut prompt) = (self.clone(), request.caller.clone(), request.input.words.clone());
        let masker = Masker::default().unless(!request.options.redact);
        let (opened, opening) = oneshot::channel();
        tokio::spawn(async move {
            let (events, mut receiver) = channel(&run);
            let listen = async {
                let opening = runs.await_acceptance(&run, &mut prompt, &masker, &mut receiver).await;
                let accepted = opening.is_ok();
                if let Err(failure) = &opening {
                    run.cancel.cancel();
                    receiver.close();
                    let ending = Ending::rejected(failure);
                    run.transcript.send_modify(|transcript| transcript.ending = Some(ending));
                }
                // A client that left before it learnt the id has called the run off.
                if opened.send(opening).is_err() {
                    run.cancel.cancel();
                }
                if accepted { Some(transcribe(&run, &mut receiver).await) } else { None }
            };
            if let ((), Some(mut ending)) = tokio::join!(runs.run_in_background(request, events), listen) {
                let ended = run.transcript.borrow().result(&run.id, &ending);
                // Before followers hear of the end, so that the item is there when they look.
                let filed = runs.inbox.file(ended.item(None, &prompt), Some(caller)).await;
                let notifying = filed.map_err(|error| {
                    log!(warn, "inbox.not_stored", %error);
                    ending = Ending::of(Failure::NotSaved(error));
                });
                run.transcript.send_modify(|transcript| transcript.ending = Some(ending));
                drop(run);
                if let Ok(notifying) = notifying {
                    notifying.await;
                }
            }
            drop(admission);
        });
        opening.await.unwrap_or(Err(Failure::Interrupted))
    }

    /// Masks `prompt`, even if it was typed and so is sent as it is: an item may go on in a notification.
    async fn await_acceptance(
        &self,
        run: &LiveRun,
        prompt: &mut String,
        masker: &Masker,
        receiver: &mut mpsc::Receiver<Box<Event>>,
    ) -> Result<Vec<Event>, Failure> {
        let mut opening = Vec::new();
        loop {
            let event = *receiver.recv().await.ok_or(Failure::Interrupted)?;
            run.transcript.send_modify(|transcript| transcript.record(&event));
            match event {
                Event::Rejected(failure) => return Err(failure),
                Event::Accepted { ref masked_words, .. } => {
                    *prompt = masker.stored(masked_words.as_ref().unwrap_or(prompt)).text;
                    self.services.store.expect_item(run.id.clone(), inbox::kept_prompt(prompt)).await?;
                    opening.push(event);
                    return Ok(opening);
                }
                _ => opening.push(event),
            }
        }
    }

    async fn run_in_background(&self, mut request: RunRequest, events: Events) {
        request.options.priority = Priority::Background;
        Box::pin(turn::answer(self.services.clone(), request, events)).await;
        self.pruner.start_if_due();
    }
}

fn channel(run: &LiveRun) -> (Events, mpsc::Receiver<Box<Event>>) {
    Events::channel(RequestLog::new(run.id.clone()), run.cancel.clone())
}

async fn transcribe(run: &LiveRun, receiver: &mut mpsc::Receiver<Box<Event>>) -> Ending {
    loop {
        match receiver.recv().await.map(|event| *event) {
            Some(Event::Finished(finished)) => return Ending::from(&finished),
            Some(Event::Rejected(failure)) => return Ending::of(failure),
            Some(event) => run.transcript.send_modify(|transcript| transcript.record(&event)),
            None => return Ending::of(Failure::Interrupted),
        }
    }
}

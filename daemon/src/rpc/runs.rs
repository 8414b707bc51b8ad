//! `ash.v1.Runs`.

use ash_proto::v1::{self as proto, RunEvent, run_event, runs_server::Runs};
use ash_shared::terminal_text::{reveal_line, shorten};
use futures_util::{StreamExt, stream};
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, ask, convert, rows};
use crate::{
    runs::{Ending, LiveRun, Replayed, RunKind, WIND_UP},
    turn::Event,
};

#[tonic::async_trait]
impl Runs for Api {
    type ListStream = Rows<proto::LiveRun>;
    type AttachStream = Rows<RunEvent>;

    async fn list(&self, _: Request<proto::ListRunsRequest>) -> Reply<Self::ListStream> {
        rows(self.runs.live.list().into_iter().map(|run| describe(&run)))
    }

    async fn attach(&self, request: Request<proto::RunId>) -> Reply<Self::AttachStream> {
        let id = id(request);
        let Some(run) = self.runs.live.find(&id) else {
            let item = self.services.store.item_of_run(id.clone()).await?.ok_or_else(|| unknown(&id))?;
            let events = item.notes.into_iter().map(Event::Notice).chain([Event::Text(item.answer)]);
            let end = Replayed::End(Ending::from_status(item.status, item.error.unwrap_or_default()));
            return Ok(Response::new(stream::iter(events.map(Replayed::Event).chain([end])).map(event).boxed()));
        };
        let follower = run.follow().ok_or_else(|| {
            Status::invalid_argument(format!(
                "run {id} has a terminal already. Only detached runs and jobs can be attached"
            ))
        })?;
        let events = stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
        Ok(Response::new(events.map(event).boxed()))
    }

    async fn cancel(&self, request: Request<proto::RunId>) -> Reply<proto::LiveRun> {
        let id = id(request);
        let run = self.runs.live.find(&id).ok_or_else(|| unknown(&id))?;
        let slow =
            |_| Status::deadline_exceeded(format!("run {id} was told to stop and has not yet. See: ash runs list"));
        tokio::time::timeout(WIND_UP, run.cancel()).await.map_err(slow)?;
        Ok(Response::new(describe(&run)))
    }
}

fn id(request: Request<proto::RunId>) -> String {
    request.into_inner().id.trim().to_lowercase()
}

fn unknown(id: &str) -> Status {
    Status::not_found(format!("no run '{}' is going. See: ash runs list, or ash inbox", reveal_line(&shorten(id, 40))))
}

fn describe(run: &LiveRun) -> proto::LiveRun {
    let (kind, job) = match &run.kind {
        RunKind::Typed => ("typed", None),
        RunKind::Detached => ("detached", None),
        RunKind::Job(job) => ("job", Some(job.clone())),
    };
    let (id, started, prompt) = (run.id.clone(), convert::time(run.started), run.prompt.clone());
    proto::LiveRun { id, kind: kind.into(), job, started, prompt }
}

fn event(replayed: Replayed) -> Result<RunEvent, Status> {
    match replayed {
        Replayed::Event(event) => ask::event(event),
        Replayed::End(ending) => Ok(RunEvent { event: Some(run_event::Event::Finished(ask::finished(ending))) }),
    }
}

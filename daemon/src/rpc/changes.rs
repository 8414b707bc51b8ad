//! `ash.v1.Changes`.

use ash_proto::v1::{self as proto, changes_server::Changes};
use futures_util::StreamExt;
use jiff::Timestamp;
use tokio::{sync::mpsc, task::block_in_place};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Request, Response, Status};

use super::{Api, Reply, Rows, convert, guard, rows};
use crate::{
    changes::{ChangeError, Direction, Listing, Set, Sets, review::Review, with_progress},
    config::ChangeLimits,
    domain::{ChangeStatus, Decision, counted, run_id, size},
    failure::Failure,
    policy,
    store::{AuditEntry, Commit, Durability, Record},
};

#[tonic::async_trait]
impl Changes for Api {
    type ListStream = Rows<proto::ChangeSet>;
    type ApplyStream = Rows<proto::ChangeProgress>;
    type UndoStream = Rows<proto::ChangeProgress>;

    async fn list(&self, request: Request<proto::ListChangesRequest>) -> Reply<Self::ListStream> {
        let most = Some(request.get_ref().limit as usize).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        rows(block_in_place(|| self.sets().listings(most))?.into_iter().map(change_set))
    }

    async fn show(&self, request: Request<proto::ShowChangesRequest>) -> Reply<proto::ShownChanges> {
        let proto::ShowChangesRequest { set, to_be } = request.into_inner();
        let wanted = match to_be.as_str() {
            "" => None,
            "applied" => Some(ChangeStatus::Applied),
            "undone" => Some(ChangeStatus::Undone),
            _ => return Err(Status::invalid_argument("to_be must be applied, undone or empty")),
        };
        block_in_place(|| {
            let set = self.find(set.unwrap_or_default(), wanted)?;
            let text = set.review().map_err(ChangeError::Storage)?;
            Ok(Response::new(proto::ShownChanges {
                review: Some(review(text, set.is_sensitive)),
                set: Some(describe(&set)?),
            }))
        })
    }

    async fn apply(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::ApplyStream> {
        self.carry_out(request.into_inner(), Direction::Apply).await
    }

    async fn undo(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::UndoStream> {
        self.carry_out(request.into_inner(), Direction::Undo).await
    }

    async fn discard(&self, request: Request<proto::ChangeSetRef>) -> Reply<proto::ChangeSet> {
        self.allow_change(request.get_ref().caller.clone())?;
        block_in_place(|| {
            let set = self.find(request.into_inner(), Some(ChangeStatus::Discarded))?;
            Ok(Response::new(describe(&self.sets().discard(&set.id)?)?))
        })
    }

    async fn purge(&self, request: Request<proto::Caller>) -> Reply<proto::Notices> {
        self.allow_change(Some(request.into_inner()))?;
        let notice = match block_in_place(|| self.sets().purge())? {
            (0, _) => "nothing is kept for undo".into(),
            (sets, bytes) => format!("freed {}; {} can no longer be undone", size(bytes), counted(sets, "set")),
        };
        Ok(Response::new(proto::Notices { notices: vec![notice] }))
    }
}

impl Api {
    fn sets(&self) -> Sets {
        Sets::of(&self.services.home)
    }

    fn find(&self, wanted_set: proto::ChangeSetRef, wanted: Option<ChangeStatus>) -> Result<Set, Status> {
        let project = policy::project_of(&convert::caller(Some(wanted_set.caller.unwrap_or_default()))?.cwd);
        Ok(self.sets().find(&wanted_set.id, &project, wanted)?)
    }

    async fn carry_out(
        &self,
        request: proto::ChangeSetRef,
        direction: Direction,
    ) -> Reply<Rows<proto::ChangeProgress>> {
        let admission = self.runs.shutdown.admit().ok_or_else(guard::leaving)?;
        self.allow_change(request.caller.clone())?;
        let (is_reviewed, status) = (request.reviewed, direction.status());
        let (set, limits) = block_in_place(|| {
            Ok::<_, Status>((self.find(request, Some(status))?, ChangeLimits::load(&self.services.home)?))
        })?;
        if direction == Direction::Apply && set.is_sensitive && !is_reviewed {
            return Err(ChangeError::Sensitive(set.id).into());
        }
        let (store, sets, run, (sender, receiver)) =
            (self.services.store.clone(), self.sets(), run_id(), mpsc::channel(4));
        let entry = AuditEntry {
            run: run.clone(),
            conversation: set.conversation.clone(),
            call_id: None,
            tool: "changes".into(),
            call: format!(
                "{} {}: {}",
                if direction == Direction::Apply { "apply" } else { "undo" },
                set.id,
                set.summary
            ),
            effects: "write".into(),
            decision: Decision::Approved.to_string(),
            detail: String::new(),
        };
        let commit =
            move |record| Commit { run: run.clone(), time: Timestamp::now(), tainted: false, records: vec![record] };
        tokio::spawn(async move {
            // A full disk may be the very reason for an undo, so a row that must wait holds nothing up.
            let _ =
                store.append(commit(Record::Decision { position: 0, entry, runs: true }), Durability::Written).await;
            let tell = |waiting| {
                let _ = sender.try_send(Ok(proto::ChangeProgress { waiting, finished: None }));
                std::future::ready(())
            };
            let done = with_progress(move |progress| sets.carry_out(&set.id, direction, limits, progress), tell).await;
            let detail = done.as_ref().map_or_else(|error| error.outcome().into(), |_| status.to_string());
            let _ = store.append(commit(Record::Outcome { position: 0, detail }), Durability::Written).await;
            drop(admission);
            let finished = |(_, notices)| proto::ChangeProgress {
                waiting: String::new(),
                finished: Some(proto::Notices { notices }),
            };
            let _ = sender.send(done.map(finished).map_err(Status::from)).await;
        });
        Ok(Response::new(ReceiverStream::new(receiver).boxed()))
    }
}

fn describe(set: &Set) -> Result<proto::ChangeSet, ChangeError> {
    Ok(change_set(set.listing()?))
}

pub(super) fn change_set(Listing { set, files }: Listing) -> proto::ChangeSet {
    let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
    let files = files.into_iter().map(|file| proto::ChangedFile {
        path: text(file.path),
        kind: file.verb.to_string(),
        from: file.from.map(text),
        sensitive: file.is_sensitive,
    });
    proto::ChangeSet {
        files: files.collect(),
        status: set.status.to_string(),
        time: convert::time(set.updated),
        sensitive: set.is_sensitive,
        kept: set.held_bytes.is_some(),
        id: set.id,
        summary: set.summary,
        project: text(set.project),
        conversation: set.conversation,
    }
}

pub(super) fn review(Review { brief, whole }: Review, sensitive: bool) -> proto::Review {
    proto::Review { brief, whole, sensitive }
}

impl From<ChangeError> for Status {
    fn from(error: ChangeError) -> Self {
        let is_refusal = error.is_refusal();
        let status = Self::from(Failure::Changes(error));
        if is_refusal { Self::new(Code::PermissionDenied, status.message()) } else { status }
    }
}

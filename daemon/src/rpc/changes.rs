//! `ash.v1.Changes`.

use std::{collections::BTreeSet, ffi::OsString, future::ready, os::unix::ffi::OsStringExt, path::PathBuf};

use ash_proto::v1::{self as proto, changes_server::Changes};
use futures_util::{StreamExt, stream};
use tokio::{sync::mpsc, task::block_in_place};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Request, Response, Status};

use super::{Api, Reply, Rows, convert, guard, rows};
use crate::{
    changes::{
        Audit, ChangeError, Damaged, Direction, Listing, Order, Selection, Set, Sets, Shown, Verb, Wanted,
        review::{Pick, Review},
    },
    config::ChangeLimits,
    domain::{ChangeStatus, CheckVerdict, Decision, counted, run_id, size},
    failure::Failure,
    files::{
        names,
        progress::{Progress, with_progress},
    },
    paths,
    runs::WIND_UP,
    store::AuditEntry,
    view::{CopyStore, WarmStore},
};

const MAX_PATHS: usize = 4096;
/// Well under the size that gRPC clients accept by default.
const PATCH_PART_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl Changes for Api {
    type ListStream = Rows<proto::ChangeSet>;
    type PatchStream = Rows<proto::PatchPart>;
    type CompareStream = Rows<proto::Comparison>;
    type ApplyStream = Rows<proto::ChangeProgress>;
    type UndoStream = Rows<proto::ChangeProgress>;

    async fn list(&self, request: Request<proto::ListChangesRequest>) -> Reply<Self::ListStream> {
        let most = Some(request.get_ref().limit as usize).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        self.await_new_sets().await;
        rows(block_in_place(|| self.sets().listings(most)).into_iter().map(|it| it.map_or_else(damaged, change_set)))
    }

    async fn show(&self, request: Request<proto::ShowChangesRequest>) -> Reply<proto::ShownChanges> {
        let proto::ShowChangesRequest { set, to_be } = request.into_inner();
        let to_be = match to_be.as_str() {
            "" => None,
            "applied" => Some(ChangeStatus::Applied),
            "undone" => Some(ChangeStatus::Undone),
            _ => return Err(Status::invalid_argument("to_be must be applied, undone or empty")),
        };
        self.await_new_sets().await;
        let Shown { listing, review: text, fingerprint } =
            self.query(set.unwrap_or_default(), to_be)?.answer(Sets::show).await?;
        Ok(Response::new(proto::ShownChanges {
            review: Some(review(text, listing.set.is_sensitive)),
            set: Some(change_set(listing)),
            fingerprint,
        }))
    }

    async fn patch(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::PatchStream> {
        self.await_new_sets().await;
        let export = self.query(request.into_inner(), None)?.answer(Sets::export).await?;
        let (sender, receiver) = mpsc::channel(4);
        tokio::task::spawn_blocking(move || {
            let send = |part| sender.blocking_send(Ok(part)).is_ok();
            let text = |bytes: &[u8]| proto::PatchPart { text: bytes.into(), ..Default::default() };
            let omitted = export.patch(|patch| patch.chunks(PATCH_PART_BYTES).map(text).all(send));
            send(proto::PatchPart {
                text: Vec::new(),
                notices: export.notices(&omitted),
                incomplete: omitted.is_incomplete(),
            });
        });
        Ok(Response::new(ReceiverStream::new(receiver).boxed()))
    }

    async fn compare(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::CompareStream> {
        self.await_new_sets().await;
        let export = self.query(request.into_inner(), None)?.answer(Sets::export).await?;
        let made = block_in_place(|| export.compare(&self.services.home)).map_err(ChangeError::Storage)?;
        let message = comparison(made.folders.clone(), made.notices.clone());
        let keep_folders = async move {
            let _made = made;
            std::future::pending().await
        };
        Ok(Response::new(stream::iter([Ok(message)]).chain(stream::once(keep_folders)).boxed()))
    }

    async fn apply(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::ApplyStream> {
        self.carry_out(request.into_inner(), Direction::Apply).await
    }

    async fn undo(&self, request: Request<proto::ChangeSetRef>) -> Reply<Self::UndoStream> {
        self.carry_out(request.into_inner(), Direction::Undo).await
    }

    async fn discard(&self, request: Request<proto::ChangeSetRef>) -> Reply<proto::ChangeSet> {
        let request = request.into_inner();
        self.allow_change(request.caller.clone())?;
        if !request.paths.is_empty() || request.skip_conflicts || !request.items.is_empty() {
            return Err(Status::invalid_argument("only a whole set can be discarded"));
        }
        self.await_new_sets().await;
        let discarded = self.query(request, Some(ChangeStatus::Discarded))?.answer(Sets::discard).await?;
        Ok(Response::new(discarded.map_or_else(damaged, change_set)))
    }

    async fn purge(&self, request: Request<proto::Caller>) -> Reply<proto::Notices> {
        self.allow_change(Some(request.into_inner()))?;
        let notice = match block_in_place(|| self.sets().purge())? {
            (0, _) => "nothing is kept for undo".into(),
            (sets, bytes) => {
                format!("freed {}; {} can no longer be undone or applied", size(bytes), counted(sets, "set"))
            }
        };
        let mut notices = vec![notice];
        match block_in_place(|| WarmStore::remove_all(self.services.home.root())).map_err(ChangeError::Storage)? {
            0 => {}
            bytes => notices.push(format!("freed {} of build folders and caches", size(bytes))),
        }
        match block_in_place(|| CopyStore::of(self.services.home.root()).remove_all()).map_err(ChangeError::Storage)? {
            0 => {}
            bytes => notices.push(format!("freed {} of projects' copies", size(bytes))),
        }
        Ok(Response::new(proto::Notices { notices }))
    }
}

/// A set as a call names it.
#[derive(Clone)]
struct Query {
    sets: Sets,
    id: String,
    to_be: Option<ChangeStatus>,
    selection: Selection,
    limits: ChangeLimits,
}

impl Query {
    /// It may have to survey the set first, which ends if the call is dropped.
    async fn answer<T: Send + 'static>(
        self,
        work: fn(&Sets, &Wanted, ChangeLimits, &Progress) -> Result<T, ChangeError>,
    ) -> Result<T, ChangeError> {
        let Self { sets, id, to_be, selection, limits } = self;
        let work = move |progress: &Progress| {
            let project = paths::project_of(&selection.cwd);
            work(&sets, &Wanted { id: &id, project: &project, to_be, selection: &selection }, limits, progress)
        };
        with_progress(work, |_| ready(())).await
    }
}

impl Api {
    /// Those that a crash or an interrupt is about to leave. Without them, an older set would pass for the newest.
    async fn await_new_sets(&self) {
        self.await_recovery().await;
        let _ = tokio::time::timeout(WIND_UP, self.runs.live.await_interrupted()).await;
    }

    fn sets(&self) -> Sets {
        Sets::of(&self.services.home)
    }

    fn query(&self, request: proto::ChangeSetRef, to_be: Option<ChangeStatus>) -> Result<Query, Status> {
        let proto::ChangeSetRef { caller, id, paths, skip_conflicts, fingerprint, items, .. } = request;
        if paths.len() > MAX_PATHS {
            return Err(Status::invalid_argument(format!(
                "name at most {MAX_PATHS} paths. A folder stands for all in it"
            )));
        }
        let selection = Selection {
            paths: paths.into_iter().map(|path| OsString::from_vec(path).into()).collect(),
            cwd: convert::caller(Some(caller.unwrap_or_default()))?.cwd,
            skips_conflicts: skip_conflicts,
            picked: slots(&items),
            fingerprint: convert::given(fingerprint),
        };
        let limits = match block_in_place(|| ChangeLimits::load(&self.services.home)) {
            // Nothing is freed for showing a set.
            Err(_) if to_be.is_none() => ChangeLimits::default(),
            limits => limits?,
        };
        Ok(Query { sets: self.sets(), id, to_be, selection, limits })
    }

    async fn carry_out(
        &self,
        request: proto::ChangeSetRef,
        direction: Direction,
    ) -> Reply<Rows<proto::ChangeProgress>> {
        let admission = self.runs.shutdown.admit().ok_or_else(guard::leaving)?;
        self.allow_change(request.caller.clone())?;
        self.await_new_sets().await;
        let is_reviewed = request.reviewed;
        let query = self.query(request, Some(direction.status()))?;
        let set = query.clone().answer(Sets::find).await?;
        let Query { sets, selection, limits, .. } = query;
        let audit = Audit { entry: audit_entry(&set, direction, &selection), position: 0, tainted: false };
        let order = Order { id: set.id, direction, selection, is_reviewed, limits };
        let (store, (sender, receiver)) = (self.services.store.clone(), mpsc::channel(4));
        tokio::spawn(async move {
            let tell = |waiting| {
                let _ = sender.try_send(Ok(proto::ChangeProgress { waiting, finished: None }));
                ready(())
            };
            let done = order.carry_out(sets, &store, audit, tell).await;
            drop(admission);
            let finished = done.map(|done| proto::ChangeProgress {
                waiting: String::new(),
                finished: Some(proto::Notices { notices: done.notices }),
            });
            let _ = sender.send(finished.map_err(Status::from)).await;
        });
        Ok(Response::new(ReceiverStream::new(receiver).boxed()))
    }
}

fn audit_entry(set: &Set, direction: Direction, selection: &Selection) -> AuditEntry {
    let mut call =
        format!("{} {}: {}", if direction == Direction::Apply { "apply" } else { "undo" }, set.id, set.summary);
    if !selection.paths.is_empty() {
        call += &format!("; only {}", names(&selection.paths));
    }
    if !selection.picked.is_empty() {
        call += "; only what was picked";
    }
    if selection.skips_conflicts {
        call += "; not its conflicts";
    }
    AuditEntry {
        run: run_id(),
        conversation: set.conversation.clone(),
        call_id: None,
        tool: "changes".into(),
        call,
        effects: "write".into(),
        decision: Decision::Approved.to_string(),
        detail: String::new(),
    }
}

fn damaged(Damaged { id, time, cause, .. }: Damaged) -> proto::ChangeSet {
    let summary = format!("it cannot be read: {cause}");
    proto::ChangeSet { id, status: "damaged".into(), time: convert::time(time), summary, ..Default::default() }
}

pub(super) fn change_set(Listing { set, files }: Listing) -> proto::ChangeSet {
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let files = files.into_iter().map(|file| proto::ChangedFile {
        path: text(file.path),
        kind: if file.verb == Verb::Touched { Verb::Changed } else { file.verb }.to_string(),
        from: file.from.map(text),
        sensitive: file.is_sensitive,
    });
    proto::ChangeSet {
        files: files.collect(),
        status: set.status.to_string(),
        time: convert::time(set.updated),
        sensitive: set.is_sensitive,
        kept: set.held_bytes.is_some(),
        reason: set.reason().into(),
        check: set.check.map(check),
        question: set.question,
        id: set.id,
        summary: set.summary,
        project: text(set.project),
        conversation: set.conversation,
    }
}

pub(super) fn review(Review { brief, whole, picks }: Review, sensitive: bool) -> proto::Review {
    let pick = |Pick { slots, title, text, is_sensitive, lines }| proto::Pick {
        items: slots.into_iter().map(|slot| slot as u32).collect(),
        title,
        text,
        sensitive: is_sensitive,
        added_lines: lines.added,
        removed_lines: lines.removed,
    };
    proto::Review { brief, whole, sensitive, picks: picks.into_iter().map(pick).collect() }
}

pub(super) fn slots(items: &[u32]) -> BTreeSet<usize> {
    items.iter().map(|&item| item as usize).collect()
}

pub(super) fn check(verdict: CheckVerdict) -> proto::CheckVerdict {
    proto::CheckVerdict {
        passed: verdict.has_passed(),
        passed_before: verdict.passed_before,
        attempts: verdict.attempts,
        detail: verdict.detail().into(),
        command: verdict.command,
    }
}

pub(super) fn comparison(folders: Option<[PathBuf; 2]>, notices: Vec<String>) -> proto::Comparison {
    let [before, after] = folders.unwrap_or_default().map(|folder| folder.into_os_string().into_vec());
    proto::Comparison { before, after, notices }
}

impl From<ChangeError> for Status {
    fn from(error: ChangeError) -> Self {
        let is_refusal = error.is_refusal();
        let status = Self::from(Failure::Changes(error));
        if is_refusal { Self::new(Code::PermissionDenied, status.message()) } else { status }
    }
}

//! `ash.v1.Inbox`.

use ash_proto::v1::{self as proto, inbox_server::Inbox};
use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, convert};
use crate::store::InboxItem;

#[tonic::async_trait]
impl Inbox for Api {
    type ListStream = Rows<proto::InboxItem>;

    async fn list(&self, request: Request<proto::ListInboxRequest>) -> Reply<Self::ListStream> {
        self.await_recovery().await;
        let all = request.get_ref().all;
        let pages = stream::try_unfold((self.services.store.clone(), 0), move |(store, after)| async move {
            let page = store.inbox_page(after, all).await?;
            let last = page.last().map(|(id, _)| *id);
            Ok::<_, Status>(last.map(|last| (stream::iter(page).map(item).map(Ok), (store, last))))
        });
        Ok(Response::new(pages.try_flatten().boxed()))
    }

    async fn mark_read(&self, request: Request<proto::MarkReadRequest>) -> Reply<proto::MarkReadReply> {
        self.inbox.mark_read(request.into_inner().ids).await?;
        Ok(Response::new(proto::MarkReadReply {}))
    }
}

fn item((id, item): (i64, InboxItem)) -> proto::InboxItem {
    let InboxItem { time, job, run, conversation, prompt, answer, status, notes, error } = item;
    let (time, status) = (convert::time(time), status.to_string());
    proto::InboxItem { id, time, job, run, conversation, prompt, answer, status, notes, error }
}

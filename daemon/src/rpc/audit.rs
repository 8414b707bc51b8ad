//! `ash.v1.Audit`.

use ash_proto::v1::{self as proto, audit_server::Audit};
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, convert, rows};
use crate::store::{AuditRow, Chain};

#[tonic::async_trait]
impl Audit for Api {
    type ListStream = Rows<proto::AuditRow>;

    async fn list(&self, request: Request<proto::ListAuditRequest>) -> Reply<Self::ListStream> {
        rows(self.services.store.audit(request.get_ref().limit).await?.into_iter().map(
            |AuditRow { id, time, stage, entry, hash }| proto::AuditRow {
                id,
                time: convert::time(time),
                run: entry.run,
                conversation: entry.conversation,
                stage,
                call_id: entry.call_id,
                tool: entry.tool,
                call: entry.call,
                effects: entry.effects.split_terminator(',').map(String::from).collect(),
                decision: entry.decision,
                detail: entry.detail,
                hash,
            },
        ))
    }

    async fn verify(&self, _: Request<proto::VerifyAuditRequest>) -> Reply<proto::AuditChain> {
        let fault = match self.services.store.verify_audit().await? {
            Chain::Whole { rows, pruned, head } => return Ok(Response::new(proto::AuditChain { rows, head, pruned })),
            Chain::Edited(id) => format!("row {id} has been edited"),
            Chain::Missing(id) => format!("row {id} has been removed"),
            Chain::EndsEdited => "the record of its last row has been edited".into(),
        };
        Err(Status::data_loss(format!("the audit chain is broken: {fault}. Rows from there on cannot be trusted")))
    }
}

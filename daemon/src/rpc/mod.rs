//! The gRPC services. Protobuf types and `tonic::Status` go no further than this module.

mod ask;
mod audit;
mod changes;
mod convert;
mod daemon;
mod doctor;
mod guard;
mod handover;
mod history;
mod inbox;
mod jobs;
mod mcp;
mod mcp_login;
mod policy;
mod prompts;
mod providers;
mod reflection;
mod runs;
mod setup;

use std::sync::Arc;

use ash_proto::{
    MAX_RUN_MESSAGE_BYTES,
    v1::{
        ask_server::AskServer, audit_server::AuditServer, changes_server::ChangesServer, daemon_server::DaemonServer,
        history_server::HistoryServer, inbox_server::InboxServer, jobs_server::JobsServer, mcp_server::McpServer,
        policy_server::PolicyServer, prompts_server::PromptsServer, providers_server::ProvidersServer,
        runs_server::RunsServer, setup_server::SetupServer,
    },
};
use futures_util::stream::BoxStream;
use guard::Guard;
pub use handover::{Handover, Program};
use reflection::BuiltForEachCall;
use tokio::task::block_in_place;
use tonic::{
    Response, Status,
    service::{Routes, interceptor::InterceptedService},
};

use crate::{
    config::{Access, Settings},
    turn::Services,
};

/// Implements every service.
#[derive(Clone)]
pub struct Api {
    pub services: Arc<Services>,
    pub runs: Arc<crate::runs::Runs>,
    pub inbox: Arc<crate::inbox::Inbox>,
    pub scheduler: Arc<crate::schedule::Scheduler>,
    /// Cancelled once what an earlier daemon left has been put right.
    pub recovered: tokio_util::sync::CancellationToken,
    pub started: jiff::Timestamp,
}

impl Api {
    /// For a call that shows what a recovery changes. A long recovery is not waited for.
    async fn await_recovery(&self) {
        let _ = tokio::time::timeout(std::time::Duration::from_secs(3), self.recovered.cancelled()).await;
    }

    fn settings(&self, caller: Option<ash_proto::v1::Caller>) -> Result<Settings, Status> {
        let caller = convert::caller(caller)?;
        Ok(block_in_place(|| Settings::load(&self.services.home, caller))?)
    }

    /// For a call that changes what later runs do.
    fn settings_to_change(&self, caller: Option<ash_proto::v1::Caller>) -> Result<Settings, Status> {
        let settings = self.settings(caller)?;
        require_full(settings.tools.access).map(|()| settings)
    }

    /// As [`Self::settings_to_change`], for a call that needs no settings and may come without a caller.
    fn allow_change(&self, caller: Option<ash_proto::v1::Caller>) -> Result<(), Status> {
        let caller = convert::caller(Some(caller.unwrap_or_default()))?;
        require_full(block_in_place(|| Access::of(&self.services.home, &caller))?)
    }
}

fn require_full(access: Access) -> Result<(), Status> {
    match access {
        Access::Full => Ok(()),
        Access::ReadOnly => Err(Status::permission_denied(
            "a sub-agent may not change files, jobs, history, policy, trust, MCP servers or the provider (ASH_CHILD_AGENT)",
        )),
    }
}

type Reply<T> = Result<Response<T>, Status>;
type Rows<T> = BoxStream<'static, Result<T, Status>>;

fn rows<T: Send + 'static>(rows: impl Iterator<Item = T> + Send + 'static) -> Reply<Rows<T>> {
    Ok(Response::new(Box::pin(futures_util::stream::iter(rows.map(Ok)))))
}

/// Every service but the health check sits behind the token.
pub fn routes(api: Api, authorization: String, handover: Handover) -> Routes {
    let guard = Guard::new(authorization, api.runs.shutdown.clone(), handover);
    let reflection_v1 = BuiltForEachCall(|| reflection::builder().build_v1());
    let reflection_v1alpha = BuiltForEachCall(|| reflection::builder().build_v1alpha());
    let ask = AskServer::new(api.clone()).max_decoding_message_size(MAX_RUN_MESSAGE_BYTES);
    Routes::new(tonic_health::server::health_reporter().1)
        .add_service(InterceptedService::new(ask, guard.clone()))
        .add_service(ChangesServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(HistoryServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(PolicyServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(ProvidersServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(SetupServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(RunsServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(InboxServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(JobsServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(PromptsServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(McpServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(AuditServer::with_interceptor(api.clone(), guard.clone()))
        .add_service(DaemonServer::with_interceptor(api, guard.clone()))
        .add_service(InterceptedService::new(reflection_v1, guard.clone()))
        .add_service(InterceptedService::new(reflection_v1alpha, guard))
}

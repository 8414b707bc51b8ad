//! `ash.v1.Mcp`.

use std::path::{Path, PathBuf};

use ash_proto::v1::{self as proto, mcp_server::Mcp};
use futures_util::future::join_all;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status, Streaming};

use super::{
    Api, Reply, Rows,
    mcp_login::{self, no_such_server},
};
use crate::{
    config::{
        self, McpServer, Settings,
        mcp_import::{self, Imported},
    },
    domain::{Effect, Effects},
    mcp::{
        Unavailable,
        oauth::{self, LoggedOut},
    },
    paths::{Facts, RealDisk},
    policy::{self, McpRefusal, Scope},
};

#[tonic::async_trait]
impl Mcp for Api {
    async fn list(&self, request: Request<proto::Caller>) -> Reply<proto::McpServerList> {
        let settings = self.settings(Some(request.into_inner()))?;
        self.services.mcp.keep_only(&settings.file.mcp);
        let described: Vec<_> =
            settings.file.mcp.iter().map(|(name, server)| self.describe_mcp(name, server, &settings)).collect();
        Ok(Response::new(proto::McpServerList { servers: join_all(described).await }))
    }

    async fn add(&self, request: Request<proto::AddMcpServerRequest>) -> Reply<proto::Notices> {
        block_in_place(|| {
            let proto::AddMcpServerRequest {
                caller,
                name,
                command,
                url,
                effects,
                env,
                read,
                no_sandbox,
                bearer_env,
                cwd,
            } = request.into_inner();
            let settings = self.settings_to_change(caller)?;
            McpServer::check_name(&name).map_err(Status::invalid_argument)?;
            if settings.file.mcp.contains_key(&name) {
                return Err(Status::invalid_argument(format!(
                    "there is an MCP server named {name} already. First run: ash mcp rm {name}"
                )));
            }
            // The server will not start in this folder, so paths are stored in full.
            let full = |path: &str| {
                settings.caller.cwd.join(settings.caller.expand_home(path)).components().collect::<PathBuf>()
            };
            let anchor = |(index, word): (usize, String)| {
                // With a folder of its own, its paths are relative to that.
                let full =
                    |word: &str| full(cwd.as_deref().unwrap_or(".")).join(word).components().collect::<PathBuf>();
                let is_path =
                    (index > 0 || word.contains('/')) && Path::new(&word).is_relative() && full(&word).is_file();
                if is_path { full(&word).to_string_lossy().into() } else { word }
            };
            if let Some(missing) = read.iter().find(|folder| !full(folder).exists()) {
                return Err(Status::invalid_argument(format!("{missing} does not exist, so it cannot be read")));
            }
            if let Some(missing) = cwd.as_ref().filter(|folder| !full(folder).is_dir()) {
                return Err(Status::invalid_argument(format!("{missing} is not a folder")));
            }
            let url = url.as_deref().map(config::parse_endpoint).transpose();
            let server = McpServer {
                command: command.into_iter().enumerate().map(anchor).collect(),
                url: url.map_err(|_| {
                    Status::invalid_argument("the URL must be http or https, with no user name or password")
                })?,
                bearer_env,
                effects: declared(&effects)?,
                env,
                read: read.iter().map(|folder| full(folder).to_string_lossy().into()).collect(),
                cwd: cwd.as_deref().map(|folder| full(folder).to_string_lossy().into()),
                sandbox: !no_sandbox,
            };
            server.check().map_err(Status::invalid_argument)?;
            config::add_mcp_server(&settings.home, &name, &server)?;
            let notice = format!("{name} is now in {}. To try it: ash mcp list", settings.home.config().display());
            Ok(Response::new(proto::Notices { notices: vec![notice] }))
        })
    }

    async fn import(&self, request: Request<proto::ImportMcpServersRequest>) -> Reply<proto::Notices> {
        block_in_place(|| {
            let proto::ImportMcpServersRequest { caller, content, path } = request.into_inner();
            let settings = self.settings_to_change(caller)?;
            let found = mcp_import::read(&content, Path::new(&path), &settings)
                .map_err(|error| Status::invalid_argument(format!("cannot import that file: {error}")))?;
            let (mut notices, mut added) = (Vec::new(), Vec::new());
            let facts = Facts::gather(&settings, &settings.home.scratch().join("none"), None);
            let scope = Scope::new(&settings, facts, &RealDisk);
            for Imported { name, server, remarks } in found {
                match server {
                    Ok(server) if let Err(why @ McpRefusal::Secret(_)) = policy::mcp_process(&server, &scope) => {
                        notices.push(format!("{name} was not imported: {why}"));
                    }
                    Ok(_) if settings.file.mcp.contains_key(&name) || added.contains(&name) => {
                        notices.push(format!("{name} was not imported: there is a server of that name already"));
                    }
                    Ok(server) => {
                        config::add_mcp_server(&settings.home, &name, &server)?;
                        notices.extend(remarks.iter().map(|remark| format!("{name}: {remark}")));
                        added.push(name);
                    }
                    Err(why) => notices.push(format!("{name} was not imported: {why}")),
                }
            }
            if added.is_empty() {
                return Err(Status::invalid_argument(notices.join("; ")));
            }
            notices.push(format!(
                "added {} to {}. To try them: ash mcp list",
                added.join(", "),
                settings.home.config().display()
            ));
            Ok(Response::new(proto::Notices { notices }))
        })
    }

    async fn remove(&self, request: Request<proto::RemoveMcpServerRequest>) -> Reply<proto::Notices> {
        let proto::RemoveMcpServerRequest { name, caller } = request.into_inner();
        let home = &self.services.home;
        self.allow_change(caller.clone())?;
        if !block_in_place(|| config::remove_mcp_server(home, &name))? {
            return Err(no_such_server(&name));
        }
        let mut notices = vec![format!("{name} is no longer in {}", home.config().display())];
        notices.extend(self.log_out_of(&name, caller).await?);
        Ok(Response::new(proto::Notices { notices }))
    }

    type LoginStream = Rows<proto::McpLoginEvent>;

    async fn login(&self, request: Request<Streaming<proto::McpLoginInput>>) -> Reply<Self::LoginStream> {
        mcp_login::serve(self, request.into_inner()).await.map(Response::new)
    }

    async fn logout(&self, request: Request<proto::RemoveMcpServerRequest>) -> Reply<proto::Notices> {
        let proto::RemoveMcpServerRequest { name, caller } = request.into_inner();
        self.allow_change(caller.clone())?;
        let notice = match self.log_out_of(&name, caller.clone()).await? {
            Some(notice) => notice,
            None if self.settings(caller)?.file.mcp.contains_key(&name) => format!("you are not logged in to {name}"),
            None => return Err(no_such_server(&name)),
        };
        Ok(Response::new(proto::Notices { notices: vec![notice] }))
    }
}

impl Api {
    /// Stops the server first, as ending its session takes the token. `None` if there was no login.
    async fn log_out_of(&self, name: &str, caller: Option<proto::Caller>) -> Result<Option<String>, Status> {
        if McpServer::check_name(name).is_err() {
            return Ok(None);
        }
        self.services.mcp.stop(name).await;
        match oauth::log_out(&self.services.home, name, self.settings(caller).ok()).await {
            Ok(LoggedOut::ThereWasNoLogin) => Ok(None),
            Ok(LoggedOut::Revoked) => Ok(Some(format!("logged out of {name}: its tokens are revoked and removed"))),
            Ok(LoggedOut::OnlyRemoved) => Ok(Some(format!(
                "logged out of {name}: its tokens are removed, but could not be revoked. You can withdraw ash's access in \
                 your account there"
            ))),
            Err(error) => Err(Status::failed_precondition(format!("cannot log out of {name}: {error}"))),
        }
    }

    async fn describe_mcp(&self, name: &str, server: &McpServer, settings: &Settings) -> proto::McpServer {
        let connected = self.services.mcp.connect(name, None, settings, &self.services.http).await;
        let state = match connected {
            Ok(_) => "running",
            Err(Unavailable::Starting) => "starting",
            Err(_) => "failed",
        };
        let catalogue = connected.as_ref().ok().map(|connection| connection.catalogue());
        proto::McpServer {
            name: name.into(),
            command: server.command.clone(),
            url: server.url.as_ref().map(ToString::to_string),
            effects: Effect::names(&policy::mcp_effects(server, settings)),
            state: state.into(),
            tools: catalogue.iter().flat_map(|it| &it.tools).map(|tool| tool.spec.name.clone()).collect(),
            losses: catalogue.iter().flat_map(|it| it.losses()).collect(),
            problem: connected.err().map(|cause| cause.of(name)),
        }
    }
}

fn declared(names: &[String]) -> Result<Option<Effects>, Status> {
    match names {
        [] => Ok(None),
        [only] if only.trim().eq_ignore_ascii_case("none") => Ok(Some(Effects::new())),
        _ => names.iter().map(|name| Effect::grantable(name)).collect::<Option<_>>().map(Some).ok_or_else(|| {
            Status::invalid_argument(format!("each effect must be {}; or give none alone", Effect::GRANTABLE))
        }),
    }
}

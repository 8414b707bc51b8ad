//! Offers the tools of MCP servers to a run. A server that cannot be used costs a notice, not the answer.

use ash_shared::terminal_text::shorten;
use futures_util::future::join_all;
use serde_json::Value;

use super::{Events, Services};
use crate::{
    config::Settings,
    domain::Effect,
    exec::Captured,
    mcp::Answer,
    policy::{self, Intent, McpCall},
    tool::{CallError, Outcome, Parsed, Tool, Toolbox},
};

impl Services {
    pub(super) async fn offer_mcp(&self, tools: &mut Toolbox, settings: &Settings, events: &Events) {
        self.mcp.keep_only(&settings.file.mcp);
        let usable = settings.file.mcp.iter().filter(|(_, server)| {
            !settings.tools.read_only
                || policy::mcp_effects(server, settings).iter().all(|effect| *effect == Effect::ReadOutside)
        });
        let connecting: Vec<_> =
            usable.map(|(name, _)| async move { (name, self.mcp.connect(name, settings, &self.http).await) }).collect();
        let connected = tokio::select! {
            biased;
            connected = join_all(connecting) => connected,
            () = events.abandoned() => return,
        };
        let mut notices = Vec::new();
        for (server, connection) in connected {
            match connection {
                Ok(connection) => {
                    notices.extend(connection.review(&self.home));
                    for listed in &connection.catalogue.tools {
                        let added =
                            Tool::with_schema(listed.spec.clone(), parser(&listed.spec.name, server, &listed.tool))
                                .and_then(|tool| {
                                    tools.add(tool).then_some(()).ok_or("another tool has its name".into())
                                });
                        notices.extend(added.err().map(|cause| {
                            format!(
                                "{} of the MCP server {server} is left out: {}",
                                listed.spec.name,
                                shorten(&cause, 200)
                            )
                        }));
                    }
                }
                Err(cause) => notices.push(format!("{}; answering without its tools", cause.of(server))),
            }
        }
        for notice in notices {
            events.notice(notice).await;
        }
    }

    pub(super) async fn call_mcp(&self, call: McpCall, settings: &Settings) -> Outcome {
        let server = call.server.clone();
        match self.mcp.call(call, settings, &self.http).await {
            Ok(Answer { text, failed }) => {
                Outcome::new(if failed { "the tool reported an error" } else { "ok" }, failed)
                    .with_output(Captured::of(text.as_bytes(), settings.tools.output_max))
            }
            Err(cause) => Outcome::failed(cause.of(&server)),
        }
    }
}

fn parser(name: &str, server: &str, tool: &str) -> impl Fn(Value) -> Result<Parsed, CallError> + use<> {
    let (name, server, tool) = (name.to_owned(), server.to_owned(), tool.to_owned());
    move |arguments| {
        let summary = format!("{name} {arguments}");
        let Value::Object(arguments) = arguments else {
            return Err(CallError::Invalid("the arguments must be an object"));
        };
        let call = McpCall { name: name.clone(), server: server.clone(), tool: tool.clone(), arguments };
        Ok(Parsed { intent: Intent::Mcp(call), summary })
    }
}

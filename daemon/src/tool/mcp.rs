//! Offers the tools of MCP servers to a run. A server that cannot be used costs a notice, not the answer.

use std::sync::{Arc, Weak};

use ash_shared::terminal_text::shorten;
use futures_util::{FutureExt, future::join_all};
use serde_json::Value;
use tokio::task::block_in_place;

use crate::{
    config::{Access, Settings},
    domain::{Attachment, Effect},
    exec::Captured,
    mcp::{Answer, Catalogue, Connection, Image, Servers, Unavailable},
    net::Http,
    policy::{self, Intent, McpCall},
    tool::{CallError, Outcome, Parsed, Tool, Toolbox, page},
};

const MAX_IMAGES: usize = 8;

#[derive(Default)]
pub struct Offered {
    /// What the user should know.
    pub notices: Vec<String>,
    /// One for each server that cannot be used.
    pub unavailable: Vec<String>,
    /// Weak, so that a turn keeps no server's connection alive.
    lists: Vec<(Weak<Connection>, Arc<Catalogue>)>,
}

impl Offered {
    /// Whether a server has changed its tools since.
    pub fn is_stale(&self) -> bool {
        self.lists.iter().any(|(connection, offered)| connection.upgrade().is_some_and(|it| it.has_changed(offered)))
    }
}

#[derive(Clone, Copy)]
pub enum Which<'a> {
    /// However long they take to start. This gets the name of each that is slow.
    All(&'a (dyn Fn(&str) + Sync)),
    /// Those that start within seconds, for a user who sees the warning about the others and can ask again.
    Prompt,
    /// None is started or spoken to.
    Running,
}

/// In place of those that it added before.
pub async fn offer(
    tools: &mut Toolbox,
    which: Which<'_>,
    servers: &Servers,
    settings: &Settings,
    http: &Http,
) -> Offered {
    servers.keep_only(&settings.file.mcp);
    tools.drop_changeable();
    let usable = settings.file.mcp.iter().filter(|(_, server)| {
        settings.tools.access == Access::Full
            || policy::mcp_effects(server, settings).iter().all(|effect| *effect == Effect::ReadOutside)
    });
    let connecting: Vec<_> =
        usable.map(|(name, _)| connect(name, which, servers, settings, http).map(move |it| (name, it))).collect();
    let Offered { mut notices, mut unavailable, mut lists } = Offered::default();
    for (server, connection) in join_all(connecting).await {
        match connection {
            Ok(connection) => block_in_place(|| {
                let catalogue = connection.catalogue();
                notices.extend(catalogue.review(&settings.home));
                lists.push((Arc::downgrade(&connection), catalogue.clone()));
                for listed in &catalogue.tools {
                    let added = Tool::with_schema(listed.spec.clone(), parser(&listed.spec.name, server, &listed.tool))
                        .and_then(|tool| tools.add(tool).then_some(()).ok_or("another tool has its name".into()));
                    notices.extend(added.err().map(|cause| {
                        format!("{} of the MCP server {server} is left out: {}", listed.spec.name, shorten(&cause, 200))
                    }));
                }
            }),
            Err(cause @ Unavailable::NotRunning) => notices.push(cause.of(server)),
            Err(cause) => unavailable.push(format!("{}; answering without its tools", cause.of(server))),
        }
    }
    Offered { notices, unavailable, lists }
}

async fn connect(
    name: &str,
    which: Which<'_>,
    servers: &Servers,
    settings: &Settings,
    http: &Http,
) -> Result<Arc<Connection>, Unavailable> {
    match which {
        Which::All(when_slow) => servers.connect(name, Some(when_slow), settings, http).await,
        Which::Prompt => servers.connect(name, None, settings, http).await,
        Which::Running => servers.running(name, settings, http),
    }
}

pub async fn run(call: McpCall, servers: &Servers, settings: &Settings, http: &Http) -> Outcome {
    let server = call.server.clone();
    let name = call.name.clone();
    match servers.call(call, settings, http).await {
        Ok(answer) => outcome_of(answer, &name, settings),
        Err(cause) => Outcome::failed(cause.of(&server)),
    }
}

fn outcome_of(mut answer: Answer, name: &str, settings: &Settings) -> Outcome {
    // In words, as most wire formats have no flag for it.
    let mut outcome = match answer.failed {
        true => {
            Outcome::new("the tool reported an error", true).with_note("[The call failed: the tool reported an error]")
        }
        false => Outcome::new("ok", false),
    };
    outcome = outcome.with_output(Captured::of(answer.text.as_bytes(), settings.tools.output_max));
    for (Image { media_type, bytes }, number) in std::mem::take(&mut answer.images).into_iter().zip(1..) {
        if number > MAX_IMAGES {
            answer.leave_out("some images");
            outcome = outcome
                .with_note(format!("[Left out: image {number} and later ones, as a result may have {MAX_IMAGES}]"));
            break;
        }
        match page::check_image(&bytes, settings) {
            Ok(()) => outcome.images.push(Attachment::new(&format!("image {number} of {name}"), media_type, &bytes)),
            Err(why) => {
                answer.leave_out("an image");
                outcome = outcome.with_note(format!("[Image {number} is left out: {why}]"));
            }
        }
    }
    if !answer.left_out.is_empty() {
        outcome.detail += &format!(", left out: {}", answer.left_out.join(", "));
    }
    outcome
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

//! The protocol: the handshake, the list of tools, and calls.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use ash_shared::{
    home::Home,
    private,
    terminal_text::{shorten, strip},
};
use rmcp::{
    Peer, RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, ClientConfig},
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value};
use tokio::{sync::watch, task::block_in_place, time::timeout};

use super::{
    catalogue::Catalogue,
    launch::Launch,
    metered::{MAX_BYTES, Meter, Metered},
};
use crate::{exec::Service, mask::Masker, net};

const MAX_PAGES: usize = 16;
const MAX_CAUSE_CHARS: usize = 300;
/// How long a process that has hung up gets to say how it ended.
const LAST_WORDS: Duration = Duration::from_millis(250);

pub struct Answer {
    pub text: String,
    pub failed: bool,
}

pub struct Connection {
    pub catalogue: Catalogue,
    peer: Peer<RoleClient>,
    meter: Meter,
    reviewed: AtomicBool,
    /// Set when a call finds the server unfit to go on.
    fault: watch::Sender<Option<String>>,
}

/// Dropping it ends the session and the process.
pub struct Session {
    client: RunningService<RoleClient, ClientConfig>,
    process: Option<Service>,
}

impl Session {
    /// Waits for the server to fail, and says how it did.
    pub async fn ended(self, connection: &Connection) -> String {
        let mut fault = connection.fault.subscribe();
        let found = async { fault.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone()) };
        tokio::select! {
            Some(cause) = found => cause,
            _ = self.client.waiting() => explain("it hung up".into(), self.process.as_ref(), &connection.meter).await,
        }
    }
}

impl Connection {
    pub(super) async fn open(name: &str, launch: Launch) -> Result<(Self, Session), String> {
        let (mut config, meter) = (ClientConfig::default(), Meter::default());
        (config.client_info.name, config.client_info.version) = ("ash".into(), ash_shared::VERSION.into());
        let (client, process) = match launch {
            Launch::Process(plan) => {
                block_in_place(|| private::create_folder(&plan.cwd))
                    .map_err(|error| format!("cannot make its scratch folder: {error}"))?;
                let (process, socket) = Service::converse(&plan).await.map_err(|error| error.to_string())?;
                let (reader, writer) = socket.into_split();
                (config.serve((Metered(reader, meter.clone()), writer)).await, Some(process))
            }
            Launch::Http(client, url) => {
                let limits = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .max_sse_event_size(MAX_BYTES)
                    .max_json_response_size(MAX_BYTES);
                (config.serve(StreamableHttpClientTransport::with_client(client, limits)).await, None)
            }
        };
        let listed = async {
            let client = client.map_err(|error| net::cause(&error))?;
            let tools = client.list_all_tools_with_max_pages(MAX_PAGES).await.map_err(|error| net::cause(&error))?;
            Ok((client, tools.items))
        };
        let (client, tools) = match listed.await {
            Ok(listed) => listed,
            Err(cause) => return Err(explain(cause, process.as_ref(), &meter).await),
        };
        let (catalogue, peer) = (Catalogue::new(name, tools), client.peer().clone());
        let connection = Self { catalogue, peer, meter, reviewed: false.into(), fault: watch::Sender::new(None) };
        Ok((connection, Session { client, process }))
    }

    /// What the user should know of its tools. Only the first caller is told.
    pub fn review(&self, home: &Home) -> Vec<String> {
        if self.reviewed.swap(true, Ordering::Relaxed) { Vec::new() } else { self.catalogue.review(home) }
    }

    pub(super) async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
        limit: Duration,
    ) -> Result<Answer, String> {
        self.meter.reset();
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let cause = match timeout(limit, self.peer.call_tool(request)).await {
            Ok(Ok(result)) => {
                let text = text_of(&serde_json::to_value(&result).unwrap_or_default());
                return Ok(Answer { text, failed: result.is_error == Some(true) });
            }
            Ok(Err(ServiceError::McpError(error))) => return Ok(Answer { text: error.message.into(), failed: true }),
            Ok(Err(error)) => explain(net::cause(&error), None, &self.meter).await,
            Err(_) => format!("timed out after {}", humantime::format_duration(limit)),
        };
        self.fault.send_replace(Some(cause.clone()));
        Err(cause)
    }
}

/// The process's own account is better than the protocol's, which only sees a closed stream.
async fn explain(mut cause: String, process: Option<&Service>, meter: &Meter) -> String {
    if meter.is_over() {
        return "it flooded its output".into();
    }
    if let Some(process) = process {
        let _ = timeout(LAST_WORDS, process.ended()).await;
        cause = process.ending().unwrap_or(cause);
        cause.extend(process.last_lines(1).iter().map(|line| format!(": {line}")));
    }
    shorten(&Masker::default().all(strip(&cause)).text.replace('\n', " "), MAX_CAUSE_CHARS)
}

fn text_of(result: &Value) -> String {
    let part =
        |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("[{} content left out]", block["type"].as_str().unwrap_or("unknown")),
        };
    let parts: Vec<_> = result["content"].as_array().into_iter().flatten().map(part).collect();
    match result.get("structuredContent") {
        _ if !parts.is_empty() => parts.join("\n"),
        Some(structured) => structured.to_string(),
        None => "[no output]".into(),
    }
}

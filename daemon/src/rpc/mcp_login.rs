//! `ash.v1.Mcp.Login`.

use ash_proto::v1::{McpLoginEvent, McpLoginInput};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};
use url::Url;

use super::{Api, Rows};
use crate::{
    config::Settings,
    domain::Secret,
    mcp::oauth::{Login, LoginError, LoginOptions},
};

type Events = mpsc::Sender<Result<McpLoginEvent, Status>>;

pub async fn serve(api: &Api, mut inputs: Streaming<McpLoginInput>) -> Result<Rows<McpLoginEvent>, Status> {
    let mut first = inputs.message().await?.ok_or_else(|| Status::invalid_argument("no server was named"))?;
    let settings = api.settings_to_change(first.caller.take())?;
    let name = first.name.clone();
    let url = url_of(&name, &settings)?;
    let options = options_of(first, &settings)?;
    let (events, receiver) = mpsc::channel(4);
    let services = api.services.clone();
    tokio::spawn(async move {
        let log_in = async {
            let login = Login::begin(&name, &url, options, settings).await?;
            let _ = events.send(Ok(McpLoginEvent { page: Some(login.page.to_string()), notice: None })).await;
            let visited = tokio::select! {
                visited = login.visit() => visited?,
                pasted = pasted(&login, &mut inputs, &events) => pasted,
            };
            login.finish(&visited).await
        };
        let ended: Result<(), LoginError> = tokio::select! {
            ended = log_in => ended,
            () = events.closed() => return,
        };
        let last = match ended {
            Ok(()) => {
                // Its session belongs to the earlier login, or it is waiting out a failure for want of one.
                services.mcp.stop(&name).await;
                Ok(notice(format!("logged in to {name}. To try it: ash mcp list")))
            }
            Err(error) => Err(Status::failed_precondition(format!("cannot log in to {name}: {error}"))),
        };
        let _ = events.send(last).await;
    });
    Ok(Box::pin(ReceiverStream::new(receiver)))
}

/// Never returns if the user pastes nothing that answers this login.
async fn pasted(login: &Login, inputs: &mut Streaming<McpLoginInput>, events: &Events) -> Url {
    while let Ok(Some(input)) = inputs.message().await {
        if let Some(visited) = login.pasted(&input.pasted) {
            return visited;
        }
        let hint = "that does not answer this login. Paste the whole address, which begins with http://127.0.0.1";
        let _ = events.send(Ok(notice(hint.into()))).await;
    }
    std::future::pending().await
}

fn notice(text: String) -> McpLoginEvent {
    McpLoginEvent { page: None, notice: Some(text) }
}

pub(super) fn no_such_server(name: &str) -> Status {
    Status::not_found(format!("there is no MCP server named {name}. See: ash mcp list"))
}

fn url_of(name: &str, settings: &Settings) -> Result<Url, Status> {
    let server = settings.file.mcp.get(name).ok_or_else(|| no_such_server(name))?;
    let problem = match (&server.url, &server.bearer_env) {
        (Some(url), None) => return Ok(url.clone()),
        (Some(_), Some(variable)) => format!(
            "{name} gets the token in {variable}. To log in instead, remove bearer_env under [mcp.{name}] in {}",
            settings.home.config().display()
        ),
        (None, _) => format!(
            "{name} is a command, and only a server with a url has a login. Pass it a token with env under [mcp.{name}]"
        ),
    };
    Err(Status::invalid_argument(problem))
}

fn options_of(input: McpLoginInput, settings: &Settings) -> Result<LoginOptions, Status> {
    // It does not quote the name, which may be the secret itself.
    let secret = |variable: &str| match settings.variables.get(variable) {
        Some(setting) => Ok(Secret::new(&setting.value)),
        None => Err(Status::invalid_argument("--client-secret-env must be the name of a variable that is set")),
    };
    let port = input.port.map(u16::try_from).transpose();
    Ok(LoginOptions {
        scopes: input.scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(String::from).collect(),
        client_id: input.client_id,
        client_secret: input.client_secret_env.as_deref().map(secret).transpose()?,
        port: port.map_err(|_| Status::invalid_argument("a port is at most 65535"))?,
    })
}

//! `ash mcp`.

use std::path::PathBuf;

use ash_proto::v1::{AddMcpServerRequest, ImportMcpServersRequest, RemoveMcpServerRequest, mcp_client::McpClient};
use clap::Subcommand;

use super::mcp_login::{self, Login};
use crate::{caller, connect, error::Error, flags::Format, input, output, render::listing};

const MAX_IMPORT_BYTES: usize = 3 << 20;

#[derive(Debug, Subcommand)]
pub enum Mcp {
    /// Add a server to config.toml
    Add {
        /// Its tools are offered as mcp_NAME_TOOL
        name: String,
        /// What its tools do: read-outside, network, persist, write, or none [default: network]
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        effects: Vec<String>,
        /// A variable to pass on to it; may be repeated
        #[arg(long, value_name = "NAME", conflicts_with = "url")]
        env: Vec<String>,
        /// A folder that it may read; may be repeated
        #[arg(long, value_name = "DIR", conflicts_with = "url")]
        read: Vec<String>,
        /// The folder in which it starts, and which it may read [default: an empty one]
        #[arg(long, value_name = "DIR", conflicts_with = "url")]
        cwd: Option<String>,
        /// Run it with all your rights
        #[arg(long, conflicts_with = "url")]
        no_sandbox: bool,
        /// The address of a streamable HTTP server
        #[arg(long, conflicts_with = "command", required_unless_present = "command")]
        url: Option<String>,
        /// The variable that holds that server's bearer token
        #[arg(long, value_name = "NAME", conflicts_with = "command")]
        bearer_env: Option<String>,
        /// The program that serves on stdin and stdout, and its arguments
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Add the servers of another assistant's mcpServers JSON file, without their tokens
    Import {
        /// The JSON file
        file: PathBuf,
    },
    /// List the servers and their tools, starting those that are not running
    List(Format),
    /// Log in to a remote server with OAuth
    Login(Login),
    /// Revoke and remove the tokens of a login
    Logout {
        /// The server's name
        name: String,
    },
    /// Stop a server, log out of it, and remove it from config.toml
    Rm {
        /// The server's name
        name: String,
    },
}

pub async fn execute(command: Mcp) -> Result<(), Error> {
    let (caller, mut client) = (caller::describe()?, McpClient::new(connect::daemon().await?));
    let changed = match command {
        Mcp::Add { name, effects, env, read, cwd, no_sandbox, url, bearer_env, command } => {
            let caller = Some(caller);
            client
                .add(AddMcpServerRequest {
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
                })
                .await?
        }
        Mcp::Import { file } => {
            let content = input::read_file(&file, MAX_IMPORT_BYTES)?;
            let path = file.to_string_lossy().into();
            client.import(ImportMcpServersRequest { caller: Some(caller), content, path }).await?
        }
        Mcp::Login(login) => return mcp_login::execute(login, caller, client).await,
        Mcp::Logout { name } => client.logout(RemoveMcpServerRequest { name, caller: Some(caller) }).await?,
        Mcp::Rm { name } => client.remove(RemoveMcpServerRequest { name, caller: Some(caller) }).await?,
        Mcp::List(format) => {
            let servers = client.list(caller).await?.into_inner().servers;
            servers
                .iter()
                .flat_map(|server| server.problem.iter().chain(&server.losses))
                .for_each(|it| output::notice(it));
            let headings = ["NAME", "STATE", "EFFECTS", "SERVER", "TOOLS"];
            return listing::print(&servers, format, "there are no MCP servers", headings, |server| {
                [
                    server.name.clone(),
                    server.state.clone(),
                    if server.effects.is_empty() { "none".into() } else { server.effects.join(",") },
                    server.url.clone().unwrap_or_else(|| server.command.join(" ")),
                    server.tools.join(" "),
                ]
            });
        }
    };
    changed.into_inner().notices.iter().for_each(|notice| output::notice(notice));
    Ok(())
}

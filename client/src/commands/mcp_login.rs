//! `ash mcp login`. The daemon does the login; this shows its page, and passes on what the user pastes.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    thread,
};

use ash_proto::v1::{Caller, McpLoginInput, mcp_client::McpClient};
use ash_shared::terminal_text::strip;
use clap::Args;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::{connect::Link, error::Error, hook::variable, output};

#[derive(Debug, Args)]
pub struct Login {
    /// The server's name
    name: String,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
    /// A scope to ask for, beyond those that the server names; may be repeated
    #[arg(long, value_name = "SCOPE")]
    scope: Vec<String>,
    /// The id of a client that you have registered, if ash cannot register itself
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The variable that holds that client's secret
    #[arg(long, value_name = "NAME", requires = "client_id")]
    client_secret_env: Option<String>,
    /// The port on 127.0.0.1 that the browser comes back to [default: any]
    #[arg(long, value_name = "N")]
    port: Option<u32>,
}

pub async fn execute(login: Login, caller: Caller, mut client: McpClient<Link>) -> Result<(), Error> {
    let Login { name, no_browser, scope: scopes, client_id, client_secret_env, port } = login;
    let (inputs, receiver) = mpsc::channel(1);
    let caller = Some(caller);
    let _ = inputs.try_send(McpLoginInput {
        caller,
        name,
        scopes,
        client_id,
        client_secret_env,
        port,
        pasted: String::new(),
    });
    let mut events = client.login(ReceiverStream::new(receiver)).await?.into_inner();
    while let Some(event) = events.message().await? {
        if let Some(page) = event.page {
            output::notice("to log in, open this address:");
            output::write_stderr(&format!("\n{}\n\n", strip(&page)));
            output::notice(
                "a browser on another machine ends at a page that does not load. Paste that page's address here",
            );
            if !no_browser {
                open(&page);
            }
            let inputs = inputs.clone();
            thread::spawn(move || pass_on_lines(&inputs));
        }
        if let Some(notice) = event.notice {
            output::notice(&notice);
        }
    }
    Ok(())
}

fn pass_on_lines(inputs: &mpsc::Sender<McpLoginInput>) {
    for pasted in io::stdin().lines().map_while(Result::ok).filter(|line| !line.trim().is_empty()) {
        if inputs.blocking_send(McpLoginInput { pasted, ..McpLoginInput::default() }).is_err() {
            return;
        }
    }
}

/// If no browser opens, the user still has the address.
fn open(page: &str) {
    let is_set = |name| variable(name).is_some();
    let browser = match variable("BROWSER") {
        Some(browser) => browser,
        None if cfg!(target_os = "macos") && !is_set("SSH_CONNECTION") => "open".into(),
        None if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => "xdg-open".into(),
        None => return,
    };
    // The variable may list several, and mark the place of the address with %s.
    for line in browser.split(':') {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words.map(|word| word.replace("%s", page)));
        if !line.contains("%s") {
            command.arg(page);
        }
        // In a group of its own, so that Ctrl-C here does not close the user's browser.
        if command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().is_ok() {
            return;
        }
    }
}

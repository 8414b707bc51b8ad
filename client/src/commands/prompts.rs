//! `ash prompts`.

use ash_proto::v1::{PromptCall, PromptRequest, PromptText, prompts_client::PromptsClient};
use ash_shared::terminal_text::{reveal, reveal_line, shorten};
use clap::Subcommand;

use crate::{
    caller, connect,
    error::Error,
    flags::{Format, assignment},
    output,
    render::listing,
};

#[derive(Debug, Subcommand)]
pub enum Prompts {
    /// List your prompts and the built-in ones
    List(Format),
    /// Print a prompt's source
    Show {
        /// A name, or a path that ends in .md
        #[arg(value_name = "NAME")]
        prompt: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print a prompt's expanded text, and call no model
    Render {
        /// A name, or a path that ends in .md
        #[arg(value_name = "NAME")]
        prompt: String,
        /// A parameter; may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
        set: Vec<(String, String)>,
        #[command(flatten)]
        format: Format,
    },
    /// Let a file that is not yours run commands and read variables and files, until it changes
    Trust {
        /// Its path
        file: String,
    },
}

pub async fn execute(command: Prompts) -> Result<(), Error> {
    let (caller, mut client) =
        (caller::describe()?, PromptsClient::new(connect::daemon().await?).max_decoding_message_size(usize::MAX));
    let request = |name, set: Vec<_>| PromptRequest {
        caller: Some(caller.clone()),
        prompt: Some(PromptCall { name, set: set.into_iter().collect() }),
    };
    match command {
        Prompts::List(format) => {
            let prompts = client.list(caller.clone()).await?.into_inner().prompts;
            listing::print(&prompts, format, "there are no prompts", ["NAME", "FROM", "DESCRIPTION"], |prompt| {
                [
                    prompt.name.clone(),
                    if prompt.path.is_some() { "yours" } else { "built in" }.into(),
                    shorten(&prompt.description, 100),
                ]
            })
        }
        Prompts::Show { prompt, format } => {
            let shown = client.show(request(prompt, Vec::new())).await?.into_inner();
            // It is being read to judge it, so nothing in it may hide.
            if format.json { output::json(&shown) } else { print(&PromptText { text: reveal(&shown.text), ..shown }) }
        }
        Prompts::Render { prompt, set, format } => {
            let rendered = client.render(request(prompt, set)).await?.into_inner();
            if format.json { output::json(&rendered) } else { print(&rendered) }
        }
        Prompts::Trust { file } => {
            let trusted = client.trust(request(file.clone(), Vec::new())).await?.into_inner();
            trusted.actions.iter().try_for_each(|action| output::line(&reveal_line(action)))?;
            output::line(&format!("{file} is trusted until it or an include changes (SHA-256 {})", trusted.digest))
        }
    }
}

fn print(PromptText { text, notices }: &PromptText) -> Result<(), Error> {
    notices.iter().for_each(|notice| output::notice(notice));
    output::line(text.strip_suffix('\n').unwrap_or(text))
}

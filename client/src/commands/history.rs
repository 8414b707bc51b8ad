//! `ash history`.

use ash_proto::v1::{
    Conversation, ConversationRef, ListHistoryRequest, SearchHistoryRequest, Transcript, Turn,
    history_client::HistoryClient,
};
use clap::Subcommand;
use serde::Serialize;

use crate::{
    caller,
    connect::{self, Link},
    error::Error,
    flags::Format,
    output,
    render::listing::{self, Order, local_time},
};

#[derive(Debug, Subcommand)]
pub enum History {
    /// List conversations, most recently used first
    List {
        /// List at most this many [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Show a conversation
    Show {
        /// Its id or name [default: the latest]
        conversation: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Find the turns that hold all of these words
    Search {
        /// Plain words; there is no query syntax
        #[arg(required = true)]
        words: Vec<String>,
        /// List at most this many [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Delete conversations
    Rm {
        /// Their ids or names
        #[arg(required = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        conversations: Vec<String>,
    },
    /// Print conversations whole, as a JSON array
    Export {
        /// Their ids or names [default: all]
        conversations: Vec<String>,
        /// The output is always JSON; accepted so that every listing takes the flag
        #[arg(long, hide = true)]
        json: bool,
    },
}

pub async fn execute(command: History) -> Result<(), Error> {
    let mut client = HistoryClient::new(connect::daemon().await?).max_decoding_message_size(usize::MAX);
    match command {
        History::List { limit, format } => {
            let rows = listing::limited(limit, format, Order::NewestFirst, async |limit| {
                client.list(ListHistoryRequest { limit }).await
            });
            let header = ["ID", "LAST USED", "TURNS", "NAME", "FIRST QUESTION"];
            listing::print(&rows.await?, format, "there are no conversations yet", header, |row| {
                [
                    row.id.clone(),
                    local_time(&row.updated),
                    row.turn_count.to_string(),
                    row.name().into(),
                    row.title.clone(),
                ]
            })
        }
        History::Show { conversation, format } => {
            let transcript = fetch(&mut client, conversation.unwrap_or_default()).await?;
            if format.json { output::json(&Flat::from(&transcript)) } else { print(&transcript) }
        }
        History::Search { words, limit, format } => {
            let query = words.join(" ");
            let search = async |limit| client.search(SearchHistoryRequest { query, limit }).await;
            let rows = listing::limited(limit, format, Order::NewestFirst, search).await?;
            listing::print(&rows, format, "nothing matches", ["ID", "WHEN", "NAME", "EXCERPT"], |hit| {
                [hit.id.clone(), local_time(&hit.time), hit.name().into(), hit.excerpt.clone()]
            })
        }
        History::Rm { conversations } => {
            for conversation in conversations {
                let removed = client
                    .remove(ConversationRef { conversation, caller: Some(caller::variables()) })
                    .await?
                    .into_inner();
                output::notice(&format!("removed {} ({})", removed.id, removed.title));
            }
            Ok(())
        }
        History::Export { conversations, .. } => export(&mut client, conversations).await,
    }
}

async fn fetch(client: &mut HistoryClient<Link>, conversation: String) -> Result<Transcript, Error> {
    let transcript = client.show(ConversationRef { conversation, caller: None }).await?.into_inner();
    if let Some(Conversation { id, .. }) = &transcript.conversation
        && transcript.turns.iter().any(|turn| turn.finish == "damaged")
    {
        output::notice(&format!(
            "conversation {id} has a damaged turn; what cannot be read is printed as it is stored"
        ));
    }
    Ok(transcript)
}

/// One conversation at a time, so that a large history need not fit in memory.
async fn export(client: &mut HistoryClient<Link>, mut wanted: Vec<String>) -> Result<(), Error> {
    let wants_all = wanted.is_empty();
    if wants_all {
        let all = listing::collect(client.list(ListHistoryRequest { limit: 0 }).await?).await?;
        wanted = all.into_iter().map(|conversation| conversation.id).collect();
    }
    let mut separator = "[\n";
    for conversation in wanted {
        let transcript = match fetch(client, conversation).await {
            // It has been removed since it was listed.
            Err(Error::Daemon(status)) if wants_all && status.code() == tonic::Code::NotFound => continue,
            fetched => fetched?,
        };
        output::write(&format!("{separator}{}", output::to_json(&Flat::from(&transcript))?))?;
        separator = ",\n";
    }
    output::write(if separator == "[\n" { "[]\n" } else { "\n]\n" })
}

/// In JSON, a transcript is a row of `history list` with its turns added.
#[derive(Serialize)]
struct Flat<'a> {
    #[serde(flatten)]
    conversation: &'a Option<Conversation>,
    turns: &'a [Turn],
}

impl<'a> From<&'a Transcript> for Flat<'a> {
    fn from(transcript: &'a Transcript) -> Self {
        Self { conversation: &transcript.conversation, turns: &transcript.turns }
    }
}

fn print(transcript: &Transcript) -> Result<(), Error> {
    let mut blocks = Vec::new();
    for turn in &transcript.turns {
        blocks.push(format!("── {} · {}", local_time(&turn.started), turn.model));
        for message in &turn.messages {
            let margin = match message.role.as_str() {
                "user" => "> ",
                "tool" => "  │ ",
                _ => "",
            };
            let text = message.text.lines().map(|line| format!("{margin}{line}"));
            let calls = message.tool_calls.iter().map(|call| format!("· {} {}", call.name, call.arguments));
            blocks.push(text.chain(calls).collect::<Vec<_>>().join("\n"));
        }
        if turn.finish != "stop" {
            blocks.push(format!("[not a whole answer: {}]", turn.finish));
        }
    }
    blocks.retain(|block| !block.is_empty());
    output::line(&blocks.join("\n\n"))
}

//! `ash inbox`.

use ash_proto::v1::{InboxItem, ListInboxRequest, MarkReadRequest, inbox_client::InboxClient, run_event::Event};
use ash_shared::terminal_text::{reveal_line, shorten};
use clap::Args;

use crate::{
    connect,
    error::Error,
    flags::Format,
    output,
    render::{
        Display,
        listing::{self, local_time},
        stream::Stream,
    },
};

const PROMPT_CHARS: usize = 70;

#[derive(Debug, Args)]
pub struct Inbox {
    /// Show those that were read too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn execute(Inbox { all, format }: Inbox) -> Result<(), Error> {
    let mut client = InboxClient::new(connect::daemon().await?).max_decoding_message_size(usize::MAX);
    let listed = client.list(ListInboxRequest { all }).await?;
    let mut ids = Vec::new();
    if format.json {
        let items = listing::collect(listed).await?;
        output::json(&items)?;
        ids.extend(items.iter().map(|item| item.id));
    } else {
        let mut items = listed.into_inner();
        while let Some(item) = items.message().await? {
            if !ids.is_empty() {
                output::line("")?;
            }
            ids.push(item.id);
            print(item)?;
        }
        if ids.is_empty() {
            output::notice(if all { "the inbox is empty" } else { "nothing is unread; --all shows what was read" });
        }
    }
    // Only now, so that a failed write leaves them unread.
    if !ids.is_empty() {
        client.mark_read(MarkReadRequest { ids }).await?;
    }
    Ok(())
}

fn print(item: InboxItem) -> Result<(), Error> {
    let source = item.job.map_or_else(|| format!("run {}", item.run), |job| format!("job {job}"));
    let prompt = reveal_line(&shorten(&item.prompt, PROMPT_CHARS));
    output::line(&format!("── {}  {source}  {}  {prompt}", local_time(&item.time), item.status))?;
    let mut answer = Stream::default();
    answer.show(Event::Text(item.answer))?;
    answer.close(Ok(&Default::default()))?;
    let mut notes = item.notes.iter().map(|note| ("note", note)).chain(item.error.iter().map(|error| ("error", error)));
    notes.try_for_each(|(label, text)| output::line(&format!("{label}: {}", reveal_line(text))))
}

//! `ash changes` and `ash undo`.

use std::{os::unix::ffi::OsStringExt, path::PathBuf};

use ash_proto::v1::{
    ChangeProgress, ChangeSet, ChangeSetRef, ListChangesRequest, PatchPart, Review, ShowChangesRequest, ShownChanges,
    changes_client::ChangesClient, run_event::Event,
};
use ash_shared::terminal_text::{reveal, reveal_line};
use clap::{Args, Subcommand};
use serde::Serialize;
use tonic::Streaming;

use crate::{
    caller,
    connect::{self, Link},
    error::Error,
    flags::Format,
    interrupt::Interrupt,
    output,
    render::{
        listing::{self, Order, local_time},
        spinner::Spinner,
        wants_style,
    },
    review::{self, Verdict},
    terminal::Terminal,
};

#[derive(Debug, Subcommand)]
pub enum Changes {
    /// List change sets, newest first
    List {
        /// List at most this many [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Show a change set with its diffs
    Show {
        #[command(flatten)]
        set: Which,
        /// Print it as a patch that git apply takes
        #[arg(long, conflicts_with = "json")]
        patch: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Review and apply a change set, or some of its files
    Apply(Confirmed),
    /// Turn down a pending change set, or remove a damaged one
    Discard(Which),
    /// Free what is kept for undo
    Purge,
}

#[derive(Debug, Args)]
pub struct Which {
    /// The change set's id [default: the newest one in this project that the command can act on]
    #[arg(value_parser = id)]
    id: Option<String>,
}

#[derive(Debug, Args)]
pub struct Confirmed {
    #[command(flatten)]
    set: Which,
    /// Do not ask first. Applying sensitive changes still needs a terminal
    #[arg(short, long)]
    yes: bool,
    /// Leave out the files that are in use or cannot be merged, and go on with the others
    #[arg(long)]
    skip_conflicts: bool,
    /// Only these files and folders, and what must go with them. The rest stays as it is
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    set: ChangeSet,
    review: String,
}

pub async fn execute(command: Changes) -> Result<(), Error> {
    let mut client = client().await?;
    match command {
        Changes::List { limit, format } => {
            let fetch = async |limit| client.list(ListChangesRequest { limit }).await;
            let sets = listing::limited(limit, format, Order::NewestFirst, fetch).await?;
            let header = ["ID", "WHEN", "STATUS", "WHAT"];
            let cells = |set: &ChangeSet| [set.id.clone(), local_time(&set.time), set.status.clone(), what(set)];
            let question = |set: &ChangeSet| set.question.clone();
            listing::print_with_notes(&sets, format, "no turn has changed anything yet", header, cells, question)
        }
        Changes::Show { set, patch: true, .. } => print_patch(client.patch(set.reference()?).await?.into_inner()).await,
        Changes::Show { set, format, .. } => {
            let (set, review, _) = show(&mut client, set.reference()?, "").await?;
            if format.json {
                return output::json(&Shown { set, review: review.whole });
            }
            output::line(&format!("set {}, {}, {}", set.id, set.status, local_time(&set.time)))?;
            if !set.question.is_empty() {
                output::line(&format!("Asked: {}", reveal_line(&set.question)))?;
            }
            if !set.reason.is_empty() {
                output::line(&format!("Pending, as {}.", set.reason))?;
            }
            output::write(&review::paint(&review.whole, output::is_terminal() && wants_style()))
        }
        Changes::Apply(confirmed) => {
            let set = confirm(&mut client, confirmed, false).await?;
            follow(client.apply(set).await?.into_inner()).await
        }
        Changes::Discard(set) => {
            let set = client.discard(set.reference()?).await?.into_inner();
            let ChangeSet { id, summary, .. } = &set;
            output::notice(&match set.kept {
                true => format!("discarded set {id}: {summary}. To apply it after all: ash changes apply {id}"),
                false if set.status == "damaged" => format!("removed set {id}, as {summary}"),
                false => format!("discarded set {id}: {summary}"),
            });
            Ok(())
        }
        Changes::Purge => {
            client
                .purge(caller::variables())
                .await?
                .into_inner()
                .notices
                .iter()
                .for_each(|notice| output::notice(notice));
            Ok(())
        }
    }
}

fn what(set: &ChangeSet) -> String {
    let mut remarks = Vec::new();
    if !set.kept && set.status != "damaged" {
        remarks.push("no longer kept");
    } else if set.sensitive {
        remarks.push("sensitive");
    }
    if set.check.as_ref().is_some_and(|check| !check.passed) {
        remarks.push("check not passed");
    }
    if remarks.is_empty() { set.summary.clone() } else { format!("{} ({})", set.summary, remarks.join(", ")) }
}

/// A terminal gets it with control characters spelt out.
async fn print_patch(mut parts: Streaming<PatchPart>) -> Result<(), Error> {
    let mut is_incomplete = false;
    while let Some(part) = parts.message().await? {
        if output::is_terminal() {
            output::write(&reveal(&String::from_utf8_lossy(&part.text)))?;
        } else {
            output::write_bytes(&part.text)?;
        }
        part.notices.iter().for_each(|notice| output::notice(notice));
        is_incomplete |= part.incomplete;
    }
    if is_incomplete { Err(Error::IncompletePatch) } else { Ok(()) }
}

pub async fn undo(confirmed: Confirmed) -> Result<(), Error> {
    let mut client = client().await?;
    let set = confirm(&mut client, confirmed, true).await?;
    follow(client.undo(set).await?.into_inner()).await
}

/// Whether a word has the form of a set's id, which tells `ash undo ID` from `ash undo that`.
pub fn is_id(word: &str) -> bool {
    word.len() == 8 && word.chars().all(|c| c.is_ascii_alphanumeric()) && word.contains(|c: char| c.is_ascii_digit())
}

fn id(word: &str) -> Result<String, &'static str> {
    is_id(word.trim()).then(|| word.trim().into()).ok_or("that is not a set's id. See: ash changes list")
}

impl Confirmed {
    /// The set with this id, or with none the newest.
    pub fn asking(word: &str) -> Result<Self, &'static str> {
        let id = if word.is_empty() { None } else { Some(id(word)?) };
        Ok(Self { set: Which { id }, yes: false, skip_conflicts: false, paths: Vec::new() })
    }
}

impl Which {
    fn reference(self) -> Result<ChangeSetRef, Error> {
        // With an id it needs no folder, and the set may be what removed this one.
        let caller = match caller::describe() {
            Err(_) if self.id.is_some() => caller::variables(),
            described => described?,
        };
        Ok(ChangeSetRef { caller: Some(caller), id: self.id.unwrap_or_default(), ..ChangeSetRef::default() })
    }
}

async fn client() -> Result<ChangesClient<Link>, Error> {
    Ok(ChangesClient::new(connect::daemon().await?).max_decoding_message_size(usize::MAX))
}

/// With the set and its review comes the fingerprint of what is shown.
async fn show(
    client: &mut ChangesClient<Link>,
    set: ChangeSetRef,
    to_be: &str,
) -> Result<(ChangeSet, Review, String), Error> {
    let ShownChanges { set, review, fingerprint } =
        client.show(ShowChangesRequest { set: Some(set), to_be: to_be.into() }).await?.into_inner();
    Ok((set.unwrap_or_default(), review.unwrap_or_default(), fingerprint))
}

/// Returns the set that the user has agreed to.
async fn confirm(
    client: &mut ChangesClient<Link>,
    Confirmed { set, yes, skip_conflicts, paths }: Confirmed,
    is_undo: bool,
) -> Result<ChangeSetRef, Error> {
    let is_part = skip_conflicts || !paths.is_empty();
    let paths = paths.into_iter().map(|path| path.into_os_string().into_vec()).collect();
    let reference = ChangeSetRef { paths, skip_conflicts, ..set.reference()? };
    if yes {
        return Ok(reference);
    }
    let (set, mut review, fingerprint) =
        show(client, reference.clone(), if is_undo { "undone" } else { "applied" }).await?;
    if is_undo {
        review.sensitive = false;
        review.picks.iter_mut().for_each(|pick| pick.sensitive = false);
        review.brief.insert_str(0, &format!("Set {} was applied at {}:\n", set.id, local_time(&set.time)));
    }
    let verb = if is_undo { "Take back" } else { "Apply" };
    let question = format!("{verb} {}set {}?", if is_part { "this much of " } else { "" }, set.id);
    let no_terminal = Error::NoTerminalForReview { sensitive: review.sensitive };
    let Some(mut terminal) = Terminal::open() else { return Err(no_terminal) };
    let shown = ChangeSetRef { id: set.id, reviewed: true, fingerprint, ..reference };
    let mut is_new = true;
    loop {
        match review::ask(&mut terminal, &review, &question, std::mem::take(&mut is_new))? {
            Some(Verdict::Yes) => return Ok(shown),
            Some(Verdict::Picked(items)) if !items.is_empty() => return Ok(ChangeSetRef { items, ..shown }),
            Some(Verdict::Picked(_) | Verdict::No | Verdict::Words(_)) => return Err(Error::Declined),
            Some(Verdict::Compare) => compare(client, shown.clone()).await?,
            None => return Err(no_terminal),
        }
    }
}

async fn compare(client: &mut ChangesClient<Link>, set: ChangeSetRef) -> Result<(), Error> {
    // The copies last as long as this call.
    let mut call = client.compare(set).await?.into_inner();
    let comparison = call.message().await?;
    // A Ctrl-C is the diff tool's.
    let _interrupt = Interrupt::catch()?;
    comparison.iter().for_each(review::difftool::open);
    Ok(())
}

async fn follow(mut progress: Streaming<ChangeProgress>) -> Result<(), Error> {
    let (mut spinner, interrupt) = (Spinner::new(), Interrupt::catch()?);
    loop {
        let next = async {
            tokio::select! {
                message = progress.message() => Some(message),
                () = interrupt.pressed() => None,
            }
        };
        let Some(message) = spinner.during(next).await else {
            output::notice("it has begun, so it goes on until it is whole. See: ash changes list");
            return Err(Error::Interrupted);
        };
        match message {
            Ok(Some(ChangeProgress { finished: Some(finished), .. })) => {
                finished.notices.iter().for_each(|notice| output::notice(notice));
                return Ok(());
            }
            Ok(Some(ChangeProgress { waiting, .. })) => spinner.observe(&Event::Waiting(waiting)),
            Err(status) if !crate::error::is_transport_failure(&status) => return Err(status.into()),
            Ok(None) | Err(_) => return Err(Error::ChangesCutShort),
        }
    }
}

//! `ash runs`, and the client's side of `--detach`.

use ash_proto::v1::{ListRunsRequest, RunId, Start, run_event::Event, runs_client::RunsClient};
use clap::Subcommand;

use crate::{
    connect,
    error::Error,
    flags::Format,
    interrupt::Interrupt,
    live::Live,
    output,
    render::{
        listing::{self, local_time},
        progress,
        stream::Stream,
    },
    run,
};

#[derive(Debug, Subcommand)]
pub enum Runs {
    /// List the runs that are going now
    List(Format),
    /// Show a detached run or a job's run so far, and follow it; Ctrl-C leaves it going
    Attach {
        /// The run's id
        id: String,
    },
    /// End a run, keeping what it has said
    Cancel {
        /// The run's id
        id: String,
    },
}

pub async fn execute(command: Runs) -> Result<(), Error> {
    let mut client = RunsClient::new(connect::daemon().await?).max_decoding_message_size(usize::MAX);
    match command {
        Runs::List(format) => {
            let runs = listing::collect(client.list(ListRunsRequest {}).await?).await?;
            listing::print(&runs, format, "no run is going", ["ID", "KIND", "STARTED", "PROMPT"], |run| {
                let kind = run.job.as_ref().map_or_else(|| run.kind.clone(), |job| format!("job {job}"));
                [run.id.clone(), kind, local_time(&run.started), run.prompt.clone()]
            })
        }
        Runs::Attach { id } => {
            let mut events = client.attach(RunId { id }).await?.into_inner();
            let (interrupt, mut display) = (Interrupt::catch()?, Stream::default());
            let mut live = Live::default();
            let result = tokio::select! {
                biased;
                () = interrupt.pressed() => Err(Error::Interrupted),
                result = run::follow(&mut events, &mut display, &mut live, async |_| {}) => result,
            };
            drop(interrupt);
            run::conclude(result, &mut display).inspect_err(|error| {
                if matches!(error, Error::Interrupted) {
                    output::notice("detached; the run goes on");
                }
            })
        }
        Runs::Cancel { id } => {
            let run = client.cancel(RunId { id }).await?.into_inner();
            output::notice(&format!("run {} has ended", run.id));
            Ok(())
        }
    }
}

/// Starts a run that goes on without this process, and prints its id.
pub async fn detach(start: Start, json: bool) -> Result<(), Error> {
    let (inputs, mut events) = run::open().await?;
    run::send_start(&inputs, Start { detach: true, ..start }).await;
    while let Some(message) = events.message().await? {
        match message.event {
            Some(Event::Accepted(accepted)) if json => return output::json(&accepted),
            Some(Event::Accepted(accepted)) => return output::line(&accepted.run),
            Some(event) => progress::show(&event),
            None => {}
        }
    }
    Err(Error::Abandoned { partial: false })
}

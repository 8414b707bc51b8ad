//! The client's side of one run: send the question, pass events to a display, turn Ctrl-C into a cancel.

use std::time::Duration;

use ash_proto::v1::{
    Cancel, Finished, Outcome, RunEvent, RunInput, Start, ask_client::AskClient, run_event::Event, run_input::Input,
};
use ash_shared::drain::{BLOCK_BYTES, Drain};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use crate::{
    approve, connect,
    error::{Error, is_transport_failure},
    interrupt::Interrupt,
    live::{self, Live},
    offer,
    render::{Display, progress, spinner::Spinner},
};

/// How long the daemon gets to store an interrupted turn, so that the next command sees it.
const CANCEL_GRACE: Duration = Duration::from_secs(2);
/// For when that was not enough, and the daemon has not said what the turn leaves pending.
const STILL_ENDING: &str =
    "The daemon is still ending this turn. To see any file changes that it leaves: ash changes list";

pub async fn open() -> Result<(mpsc::Sender<RunInput>, Streaming<RunEvent>), Error> {
    // The question is held back until a daemon has taken the call, so reconnecting can never send it twice.
    connect::establish(async |link| {
        let (inputs, outgoing) = mpsc::channel(4);
        let mut client = AskClient::new(link).max_decoding_message_size(usize::MAX);
        Ok((inputs, client.run(ReceiverStream::new(outgoing)).await?.into_inner()))
    })
    .await
}

/// Large input goes ahead in parts. If the daemon has hung up, its events say why.
pub async fn send_start(inputs: &mpsc::Sender<RunInput>, mut start: Start) {
    let mut stdin = Drain::new(start.stdin);
    while stdin.left() > BLOCK_BYTES {
        let _ = inputs.send(RunInput { input: Some(Input::StdinPart(stdin.take(BLOCK_BYTES))) }).await;
    }
    start.stdin = stdin.take(BLOCK_BYTES);
    let _ = inputs.send(RunInput { input: Some(Input::Start(start)) }).await;
}

/// `Ok` only for a whole answer.
pub async fn run(start: Start, display: &mut impl Display) -> Result<(), Error> {
    let (inputs, mut events) = open().await?;
    let interrupt = Interrupt::catch()?;
    let send = async |input| drop(inputs.send(RunInput { input: Some(input) }).await);
    let mut live = Live::default();
    let ask = async {
        send_start(&inputs, Start { can_watch: live::is_possible(), ..start }).await;
        follow(&mut events, display, &mut live, &send).await
    };
    let result = tokio::select! {
        biased;
        () = interrupt.pressed() => Err(Error::Interrupted),
        result = ask => result,
    };
    for words in live.finish() {
        let _ = show(display, &Event::Notice(format!("not sent, as the turn has ended: {words}")));
    }
    drop(interrupt);
    if matches!(result, Err(Error::Interrupted | Error::Stdout(_))) {
        let wind_up = async {
            send(Input::Cancel(Cancel {})).await;
            while let Ok(Some(RunEvent { event })) = events.message().await {
                if let Some(report @ (Event::Tool(_) | Event::Notice(_) | Event::Changes(_) | Event::Check(_))) = event
                {
                    let _ = show(display, &report);
                }
            }
        };
        if tokio::time::timeout(CANCEL_GRACE, wind_up).await.is_err() {
            let _ = show(display, &Event::Notice(STILL_ENDING.into()));
        }
    }
    conclude(result, display)
}

pub fn conclude(result: Result<Finished, Error>, display: &mut impl Display) -> Result<(), Error> {
    let closed = display.close(result.as_ref());
    let finished = result?;
    closed?;
    match finished.outcome() {
        Outcome::Complete if finished.yes == Some(false) => Err(Error::No),
        Outcome::Complete => Ok(()),
        outcome => Err(Error::Run { outcome, message: finished.message }),
    }
}

/// The display goes first, so that it can end its line before one is written to stderr.
fn show(display: &mut impl Display, event: &Event) -> Result<(), Error> {
    let shown = display.show(event.clone());
    progress::show(event);
    shown
}

pub async fn follow(
    events: &mut Streaming<RunEvent>,
    display: &mut impl Display,
    live: &mut Live,
    send: impl AsyncFn(Input),
) -> Result<Finished, Error> {
    // The daemon says when to run it, and never what.
    let (mut partial, mut approved) = (false, None);
    let mut spinner = Spinner::new();
    loop {
        let next = match live.is_open() {
            true => live.until_next(events, &spinner, display.open_line(), &send).await,
            false => spinner.until_next(events).await,
        };
        match next {
            Ok(Some(RunEvent { event: Some(Event::Finished(finished)) })) => return Ok(finished),
            Ok(Some(RunEvent { event: Some(Event::Approval(approval)) })) => {
                // After a review, what the user types next is most likely for their shell.
                let reopens = live.is_open() && approval.review.is_none() && approval.offer.is_none();
                live.close();
                display.show(Event::Approval(approval.clone()))?;
                let reply = approve::ask(&approval, live.take_draft())?;
                approved = Some(reply.command.clone()).filter(|command| !command.is_empty());
                if reopens {
                    live.open();
                } else {
                    spinner = Spinner::new();
                }
                send(Input::Approval(reply)).await;
            }
            Ok(Some(RunEvent { event: Some(Event::Execute(_)) })) => {
                live.close();
                send(Input::Executed(approved.take().map(|command| offer::execute(&command)).unwrap_or_default()))
                    .await;
                spinner = Spinner::new();
            }
            Ok(Some(RunEvent { event: Some(event @ Event::Activity(_)) })) => {
                display.show(event)?;
                // A command that the user is about to run needs the terminal.
                if approved.is_none() {
                    live.open();
                }
            }
            Ok(Some(RunEvent { event: Some(Event::Heard(id)) })) => live.heard(id),
            Ok(Some(RunEvent { event: Some(event) })) => {
                partial |= matches!(event, Event::Text(_));
                spinner.observe(&event);
                show(display, &event)?;
            }
            // An event that a newer daemon has and this client does not know.
            Ok(Some(RunEvent { event: None })) => {}
            Err(status) if !is_transport_failure(&status) && !partial => return Err(status.into()),
            Ok(None) | Err(_) => return Err(Error::Abandoned { partial }),
        }
    }
}

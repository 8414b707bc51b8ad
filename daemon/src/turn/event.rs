//! What a run tells whoever started it.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Steering;
use crate::{
    changes::{Listing, review::Review},
    domain::{CallStatus, CheckVerdict, Usage},
    failure::Failure,
    log::RequestLog,
    tool::Executed,
};

const CAPACITY: usize = 4;
/// How long a cancelled run still waits for its listener.
const LAST_WORD: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub enum Event {
    Accepted {
        run: String,
        conversation: String,
        model: String,
        /// The request's words as they may be kept, if a secret in them was masked.
        masked_words: Option<String>,
    },
    /// The model that answers in place of the accepted one.
    Substitute(String),
    Text(String),
    /// So many bytes at the end of the text were reasoning.
    Retracted(usize),
    /// The end of what the model has reasoned so far.
    Reasoning(String),
    Notice(String),
    /// A notice that the model must answer without some of its tools.
    Shortfall(String),
    Waiting(String),
    /// Calls are running, and these are the last lines of their output.
    Activity(Vec<String>),
    /// The model is being sent the words that have this id.
    Heard(u32),
    Tool(ToolReport),
    Check(Box<CheckVerdict>),
    Approval(u32, Box<Approval>),
    /// The offered command that was approved last is on record, and may now be run.
    Execute,
    Changes(Box<Listing>),
    Log(String),
    Preview(String),
    Finished(Finished),
    /// In place of `Accepted`: the run did not begin.
    Rejected(Failure),
}

#[derive(Clone, Debug)]
pub struct ToolReport {
    pub tool: String,
    pub call: String,
    pub status: CallStatus,
    pub detail: String,
    /// Whether it ran, but was refused a connection.
    pub is_hindered: bool,
}

#[derive(Debug, Default)]
pub struct Approval {
    pub call: String,
    pub effects: Vec<String>,
    pub meaning: String,
    pub detail: String,
    pub about: About,
    /// Whether the user's check asks, and not the model.
    pub is_for_check: bool,
}

/// What the user is asked about.
#[derive(Debug, Default)]
pub enum About {
    /// A tool call, or a connection that one makes.
    #[default]
    Call,
    Changes {
        review: Review,
        is_sensitive: bool,
        /// If the user has asked for one.
        comparison: Option<Compared>,
    },
    /// An offered command, with the model's reason.
    Offer { why: String },
    /// Going on past the cap on rounds, with what they have cost.
    Rounds { count: usize, usage: Usage },
}

/// A change set's files for a diff tool.
#[derive(Debug)]
pub struct Compared {
    /// Before and after. `None` if there is nothing to compare.
    pub folders: Option<[PathBuf; 2]>,
    pub notices: Vec<String>,
}

pub struct Answer {
    pub permission: Permission,
    /// What the user said in place of a plain no.
    pub words: Option<String>,
    /// An offered command, as the user will run it.
    pub command: Option<String>,
    /// The slots of a change set that a yes is for. Empty means all.
    pub picked: BTreeSet<usize>,
    /// Whether the user first wants the change set in a diff tool.
    pub wants_comparison: bool,
}

impl From<Permission> for Answer {
    fn from(permission: Permission) -> Self {
        Self { permission, words: None, command: None, picked: BTreeSet::new(), wants_comparison: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Permission {
    Unattended,
    No,
    Once,
    Always,
}

#[derive(Debug)]
pub struct Finished {
    /// `None` for a whole answer.
    pub failure: Option<Failure>,
    pub usage: Usage,
    /// For a question that was to be answered with yes or no, and was.
    pub is_yes: Option<bool>,
}

/// A run's link to its listener.
pub struct Events {
    /// Messages are boxed here and below, as a channel sets room aside for 32 of them whatever its capacity.
    sender: mpsc::Sender<Box<Event>>,
    cancel: CancellationToken,
    pub log: Arc<RequestLog>,
    pub steering: Arc<Steering>,
    is_watched: bool,
    /// The last approval's number, and where replies come from.
    approver: Option<tokio::sync::Mutex<(u32, Replies)>>,
    executions: Option<tokio::sync::Mutex<Executions>>,
}

type Replies = mpsc::Receiver<(u32, Box<Answer>)>;
type Executions = mpsc::Receiver<Box<Executed>>;

impl Events {
    pub fn channel(log: Arc<RequestLog>, cancel: CancellationToken) -> (Self, mpsc::Receiver<Box<Event>>) {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        (
            Self { sender, cancel, log, steering: Arc::default(), is_watched: false, approver: None, executions: None },
            receiver,
        )
    }

    /// Without this, nobody is there to approve anything.
    pub fn take_approvals_from(&mut self, replies: Replies) {
        self.approver = Some((0, replies).into());
    }

    pub fn can_answer(&self) -> bool {
        self.approver.is_some()
    }

    /// Without this, the listener is sent no [`Event::Activity`].
    pub fn show_activity(&mut self) {
        self.is_watched = true;
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub async fn begin_activity(&self) {
        if self.is_watched {
            self.send(Event::Activity(Vec::new())).await;
        }
    }

    /// Returns once the user is not in the middle of a sentence.
    pub async fn let_user_finish(&self) {
        tokio::select! {
            biased;
            () = self.steering.sentence_finished() => {}
            () = self.abandoned() => {}
        }
    }

    /// Without this, no command is offered.
    pub fn take_executions_from(&mut self, executions: Executions) {
        self.executions = Some(executions.into());
    }

    pub fn can_execute(&self) -> bool {
        self.can_answer() && self.executions.is_some()
    }

    /// `None` if the run or its listener has gone first.
    pub async fn execute(&self) -> Option<Executed> {
        let mut executions = self.executions.as_ref()?.lock().await;
        while executions.try_recv().is_ok() {}
        self.send(Event::Execute).await;
        tokio::select! {
            biased;
            executed = executions.recv() => executed.map(|executed| *executed),
            () = self.abandoned() => None,
        }
    }

    pub async fn ask(&self, approval: Approval) -> Answer {
        let Some(approver) = &self.approver else { return Permission::Unattended.into() };
        let (id, replies) = &mut *approver.lock().await;
        self.let_user_finish().await;
        *id += 1;
        self.send(Event::Approval(*id, approval.into())).await;
        loop {
            match replies.recv().await {
                Some((answered, answer)) if answered == *id => return *answer,
                Some(_) => {}
                None => return Permission::Unattended.into(),
            }
        }
    }

    pub async fn ask_unless_abandoned(&self, approval: Approval) -> Answer {
        tokio::select! {
            biased;
            () = self.abandoned() => Permission::Unattended.into(),
            answer = self.ask(approval) => answer,
        }
    }

    /// Waits for a slow listener, but not once the run is cancelled.
    pub async fn send(&self, event: Event) {
        let deliver = async {
            for event in self.log.take_lines().into_iter().map(Event::Log).chain([event]) {
                let _ = self.sender.send(Box::new(event)).await;
            }
        };
        let give_up = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(LAST_WORD).await;
        };
        tokio::select! {
            biased;
            () = deliver => {}
            () = give_up => {}
        }
    }

    pub async fn notice(&self, text: impl Into<String>) {
        self.send(Event::Notice(text.into())).await;
    }

    pub fn is_abandoned(&self) -> bool {
        self.cancel.is_cancelled() || self.sender.is_closed()
    }

    /// For progress, which a listener that is behind does better without.
    pub fn offer(&self, event: Event) {
        let _ = self.sender.try_send(Box::new(event));
    }

    /// Room for one event; `None` if nobody is listening.
    pub async fn reserve(&self) -> Option<mpsc::Permit<'_, Box<Event>>> {
        self.sender.reserve().await.ok()
    }

    /// Resolves when the run is cancelled or its listener has gone.
    pub async fn abandoned(&self) {
        tokio::select! {
            () = self.cancel.cancelled() => {}
            () = self.sender.closed() => {}
        }
    }
}

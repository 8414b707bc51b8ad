//! Answers a shell call's proxy: judges each host, asks the user once, and audits each connection.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    net::IpAddr,
    path::PathBuf,
};

use ash_shared::terminal_text::shorten;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};

use super::{Answer, Approval, Permission, run::Run};
use crate::{
    domain::{Consent, Decision, Effect, Lifetime},
    mask::Masker,
    net::proxy::{Link, Query, Topic},
    policy::{
        self, Rights,
        hosts::{Destination, Reach},
    },
    store::{AuditEntry, Commit, Record},
    tool::Outcome,
};

/// For one call.
const MAX_CONNECTIONS: usize = 5000;
const MAX_QUESTIONS: usize = 20;
const MAX_REFUSALS: usize = 100;
const MAX_NAMED: usize = 8;

/// The hosts that the user has said no to in this turn, each with what the model is told.
pub type Declined = HashMap<String, String>;

/// What the call starts from.
pub struct Call {
    pub call_id: String,
    pub command: String,
    pub project: PathBuf,
    pub rights: Rights,
    pub declined: Declined,
}

/// What its proxy did.
#[derive(Default)]
pub struct Traffic {
    pub consents: Vec<Consent>,
    pub declined: Declined,
    pub reached: BTreeSet<String>,
    /// Each with what the model is told, and what the user is.
    unreached: BTreeMap<String, (String, String)>,
    /// Those that were allowed after the program had stopped waiting.
    late: BTreeSet<String>,
}

struct Warden<'a> {
    run: &'a Run,
    call: Call,
    waiting: watch::Sender<bool>,
    traffic: Traffic,
    /// The user's yes to each host, until a connection's row has shown it.
    approved: HashMap<String, Decision>,
    connections: usize,
    questions: usize,
}

/// The future ends once the link is dropped, and an open question has its answer.
pub fn watch_over(run: &Run, call: Call) -> (Link, impl Future<Output = Traffic>) {
    let ((queries, mut asked), (waiting, is_waiting)) = (mpsc::channel::<Query>(16), watch::channel(false));
    let (traffic, approved) = Default::default();
    let mut warden = Warden { run, call, waiting, traffic, approved, connections: 0, questions: 0 };
    let answering = async move {
        while let Some(Query { destination, topic, reply }) = asked.recv().await {
            if !reply.is_closed() && reply.send(warden.answer(&destination, topic).await) == Err(Ok(())) {
                let is_news = warden.approved.contains_key(&destination.to_string());
                warden.traffic.late.extend(is_news.then(|| destination.host.to_string()));
            }
        }
        warden.traffic
    };
    (Link { queries, waiting: is_waiting }, answering)
}

impl Warden<'_> {
    async fn answer(&mut self, destination: &Destination, topic: Topic) -> Result<(), String> {
        match topic {
            Topic::Request(address) => self.judge(destination, address).await,
            Topic::Connection(_) if self.connections >= MAX_CONNECTIONS => {
                let why = format!("a call may make {MAX_CONNECTIONS} connections");
                self.refuse(destination, Decision::Refused, why.clone(), why).await
            }
            Topic::Connection(route) => {
                let decision = self.approved.remove(&destination.to_string()).unwrap_or(Decision::Granted);
                self.connections += 1;
                self.audit(destination, decision, &route).await?;
                self.traffic.reached.insert(shown(destination));
                Ok(())
            }
            Topic::Failure(why) => {
                self.note(destination, why.clone(), why);
                Ok(())
            }
        }
    }

    async fn judge(&mut self, destination: &Destination, address: Option<IpAddr>) -> Result<(), String> {
        let (reach, Call { rights, project, declined, .. }) = (address.map_or(Reach::Public, Reach::of), &self.call);
        let subject = destination.subject(reach);
        let (decision, for_model, for_user) =
            match policy::hosts::is_allowed(destination, reach, &self.run.settings, rights, project) {
                Ok(true) => return Ok(()),
                Err(refusal) => (Decision::Refused, refusal.to_string(), refusal.to_string()),
                Ok(false) if let Some(said) = declined.get(&subject) => {
                    (Decision::Declined, said.clone(), "you said no".into())
                }
                Ok(false) if self.questions >= MAX_QUESTIONS => {
                    let why = format!("a call may ask about {MAX_QUESTIONS} hosts");
                    (Decision::Refused, why.clone(), why)
                }
                Ok(false) => match self.ask(destination, address.filter(|_| reach == Reach::Private)).await {
                    Answer { permission: Permission::Once, .. } => {
                        return self.allow(destination, subject, Lifetime::Turn);
                    }
                    Answer { permission: Permission::Always, .. } => {
                        return self.allow(destination, subject, Lifetime::Conversation);
                    }
                    Answer { permission: Permission::No, words, .. } => {
                        let said = words.map_or("the user said no".into(), |words| format!("the user said: {words}"));
                        self.call.declined.insert(subject.clone(), said.clone());
                        self.traffic.declined.insert(subject, said.clone());
                        (Decision::Declined, said, "you said no".into())
                    }
                    Answer { permission: Permission::Unattended, .. } => {
                        let grant = if reach == Reach::Public { "--grant network, or " } else { "" };
                        let advice = format!(
                            "there is no terminal to ask on; to allow it: {grant}list it in network.allow_hosts"
                        );
                        (Decision::Unattended, "the user is not there to approve it".into(), advice)
                    }
                },
            };
        self.refuse(destination, decision, for_model, for_user).await
    }

    async fn ask(&mut self, destination: &Destination, private: Option<IpAddr>) -> Answer {
        let (events, place) = (
            &self.run.events,
            private.map(|address| match destination.address() {
                Some(_) => ", which is on this machine or a private network".to_owned(),
                None => format!(", which is at {address}, on this machine or a private network"),
            }),
        );
        let approval = Approval {
            call: format!("a connection to {}{}", shown(destination), place.unwrap_or_default()),
            effects: Effect::names(&[Effect::Network]),
            meaning: "let the shell send it anything that it can read; what is sent cannot be undone".into(),
            detail: format!("while running: {}", shorten(&self.call.command.replace('\n', "; "), 200)),
            ..Approval::default()
        };
        self.waiting.send_replace(true);
        let answer = tokio::select! {
            biased;
            () = events.abandoned() => Permission::Unattended.into(),
            answer = events.ask(approval) => answer,
        };
        self.waiting.send_replace(false);
        self.questions += usize::from(!matches!(answer.permission, Permission::Unattended));
        answer
    }

    fn allow(&mut self, destination: &Destination, subject: String, lasts: Lifetime) -> Result<(), String> {
        let consent = Consent::host(subject, self.call.project.clone(), lasts);
        self.call.rights.consents.insert(consent.clone());
        self.traffic.consents.push(consent);
        let decision = if lasts == Lifetime::Turn { Decision::Approved } else { Decision::ApprovedAlways };
        self.approved.insert(destination.to_string(), decision);
        Ok(())
    }

    async fn refuse(
        &mut self,
        destination: &Destination,
        decision: Decision,
        for_model: String,
        for_user: String,
    ) -> Result<(), String> {
        if self.note(destination, for_model.clone(), for_user.clone()) {
            self.audit(destination, decision, &for_user).await?;
        }
        Err(for_model)
    }

    /// `false` if it is no news, or there has been too much.
    fn note(&mut self, destination: &Destination, for_model: String, for_user: String) -> bool {
        let unreached = &mut self.traffic.unreached;
        unreached.len() < MAX_REFUSALS && unreached.insert(shown(destination), (for_model, for_user)).is_none()
    }

    /// What cannot be recorded does not connect.
    async fn audit(&self, destination: &Destination, decision: Decision, detail: &str) -> Result<(), String> {
        let entry = AuditEntry {
            run: self.run.id().into(),
            conversation: self.run.conversation.id.clone(),
            call_id: Some(self.call.call_id.clone()),
            tool: "proxy".into(),
            call: Masker::default().stored(&format!("connect {destination}")).text,
            effects: Effect::Network.to_string(),
            decision: decision.to_string(),
            detail: detail.into(),
        };
        let records = vec![Record::Decision { position: 0, entry, runs: false }];
        let commit = Commit { run: self.run.id().into(), time: Timestamp::now(), tainted: false, records };
        let written = self.run.services.store.append_first(commit).await;
        written.map(drop).map_err(|error| format!("it cannot be audited: {error}"))
    }
}

impl Traffic {
    /// Tells both the model and the user, since a quiet `curl` tells neither.
    pub fn annotate(&self, mut outcome: Outcome) -> Outcome {
        let reached: Vec<_> = self.reached.iter().filter(|host| !self.unreached.contains_key(*host)).cloned().collect();
        if !reached.is_empty() {
            let more = reached.len().checked_sub(MAX_NAMED + 1).map(|more| format!(" and {} more", more + 1));
            let named = reached[..reached.len().min(MAX_NAMED)].join(", ");
            outcome.detail += &format!("; reached {named}{}", more.unwrap_or_default());
        }
        for (host, (for_model, for_user)) in self.unreached.iter().take(MAX_NAMED) {
            outcome.detail += &format!("; did not reach {host}: {for_user}");
            outcome = outcome.with_note(format!("[{host} was not reached: {for_model}]"));
        }
        if self.unreached.len() > MAX_NAMED {
            outcome.detail += "; for the rest, see: ash audit";
            outcome = outcome.with_note("[Nor were some more hosts.]");
        }
        let late = self
            .late
            .iter()
            .map(|host| format!("[The program gave up while the user was asked about {host}. It is allowed now.]"));
        late.fold(outcome, Outcome::with_note)
    }
}

fn shown(destination: &Destination) -> String {
    if [80, 443].contains(&destination.port) { destination.host.to_string() } else { destination.to_string() }
}

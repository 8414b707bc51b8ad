//! Answers a shell call's proxy: judges each host, asks the user once, and audits each connection.

use std::{
    collections::{BTreeMap, VecDeque},
    net::{IpAddr, Ipv6Addr},
    path::PathBuf,
};

use ash_shared::terminal_text::shorten;
use futures_util::future::{BoxFuture, OptionFuture};
use jiff::Timestamp;
use tokio::{
    sync::{mpsc, watch},
    task::block_in_place,
};

use super::{
    Answer, Approval, Permission,
    run::Run,
    traffic::{Declined, Traffic},
};
use crate::{
    domain::{Consent, Decision, Effect, Lifetime},
    mask::Masker,
    net::{
        listeners,
        proxy::{Link, Query, Topic},
    },
    paths::RealDisk,
    policy::{
        self, Rights,
        hosts::{Destination, Reach, Target},
    },
    store::{AuditEntry, Commit, Record},
};

/// For one call.
const MAX_CONNECTIONS: usize = 5000;
const MAX_QUESTIONS: usize = 20;

/// What the call starts from.
pub struct Call {
    pub call_id: String,
    pub command: String,
    pub project: PathBuf,
    pub rights: Rights,
    pub declined: Declined,
    /// Whether a path is open for this call alone.
    pub opens_once: bool,
    pub is_check: bool,
}

struct Warden<'a> {
    run: &'a Run,
    call: Call,
    traffic: Traffic,
    /// Those that wait for the user's word. The first is being asked about.
    open: VecDeque<Query>,
    /// The user's yes to each destination, until a connection's row has shown it.
    approved: BTreeMap<String, Decision>,
    connections: usize,
    questions: usize,
}

struct Denial {
    decision: Decision,
    for_model: String,
    for_user: String,
}

impl Denial {
    fn refused(why: impl ToString) -> Self {
        Self { decision: Decision::Refused, for_model: why.to_string(), for_user: why.to_string() }
    }
}

/// The future ends once the link is dropped, and an open question has its answer.
pub fn watch_over(run: &Run, call: Call) -> (Link, impl Future<Output = Traffic>) {
    let ((queries, mut asked), (waiting, is_waiting)) = (mpsc::channel::<Query>(16), watch::channel(false));
    let (traffic, open, approved) = Default::default();
    let mut warden = Warden { run, call, traffic, open, approved, connections: 0, questions: 0 };
    let answering = async move {
        let mut question = None;
        loop {
            question = question.or_else(|| warden.open.front().map(|query| warden.ask(query)));
            waiting.send_replace(question.is_some());
            // A host that is allowed does not wait for the answer about another.
            tokio::select! {
                Some(query) = asked.recv() => warden.take(query).await,
                Some(answer) = OptionFuture::from(question.as_mut()) => {
                    question = None;
                    warden.answered(answer).await;
                }
                else => return warden.finish().await,
            }
        }
    };
    (Link { queries, waiting: is_waiting }, answering)
}

impl<'a> Warden<'a> {
    async fn take(&mut self, query: Query) {
        let destination = &query.target;
        let host = shown(destination);
        let verdict = match &query.topic {
            Topic::Request(_) => match self.judge(&query) {
                Some(verdict) => verdict,
                None => return self.open.push_back(query),
            },
            Topic::Connection(_) if self.connections >= MAX_CONNECTIONS => {
                Err(Denial::refused(format!("a call may make {MAX_CONNECTIONS} connections")))
            }
            Topic::Connection(route) => {
                let decision = self.approved.remove(&destination.to_string()).unwrap_or(Decision::Granted);
                let audited = self.audit(&destination.to_string(), decision, route).await;
                self.connections += 1;
                *self.traffic.connections.entry(host).or_default() += usize::from(audited.is_ok());
                audited.map_err(Denial::refused)
            }
            Topic::Failure { why, while_connecting } => {
                let made = self.traffic.connections.entry(host.clone()).or_default();
                *made = made.saturating_sub(usize::from(*while_connecting));
                self.traffic.remark(host, why.clone(), why.clone());
                Ok(())
            }
        };
        self.reply(query, verdict).await;
    }

    /// `None` if the user must be asked.
    fn judge(&self, query: &Query) -> Option<Result<(), Denial>> {
        let (Call { rights, project, declined, .. }, reach) = (&self.call, reach(query));
        let is_allowed =
            || policy::hosts::is_allowed(&query.target, reach, &self.run.settings, rights, project, &RealDisk);
        let denial = match block_in_place(is_allowed) {
            Ok(true) => return Some(Ok(())),
            Err(refusal) => Denial::refused(refusal),
            Ok(false) if let Some(said) = query.target.subjects(reach).iter().find_map(|it| declined.get(it)) => {
                Denial { decision: Decision::Declined, for_model: said.clone(), for_user: "you said no".into() }
            }
            Ok(false) if self.questions >= MAX_QUESTIONS => {
                Denial::refused(format!("a call may ask about {MAX_QUESTIONS} hosts"))
            }
            Ok(false) if query.reply.is_closed() => {
                Denial::refused("the program gave up before it could be asked about")
            }
            Ok(false) => return None,
        };
        Some(Err(denial))
    }

    fn ask(&self, query: &Query) -> BoxFuture<'a, Answer> {
        let program = block_in_place(|| program_at(&query.target));
        let place = match (&query.topic, query.target.address()) {
            _ if let Some(program) = &program => format!(", which is {program} on this machine"),
            _ if reach(query) == Reach::Public => String::new(),
            (Topic::Request(Some(address)), None) => {
                format!(", which is at {address}, on this machine or a private network")
            }
            _ => ", which is on this machine or a private network".into(),
        };
        let approval = Approval {
            call: format!("a connection to {}{place}", shown(&query.target)),
            effects: Effect::names(&[Effect::Network]),
            meaning: match program {
                Some(_) => "let the shell use that service for real; what it does there cannot be undone".into(),
                None => "let the shell send it anything that it can read; what is sent cannot be undone".into(),
            },
            detail: format!("while running: {}", shorten(&self.call.command.replace('\n', "; "), 200)),
            is_for_check: self.call.is_check,
            ..Approval::default()
        };
        Box::pin(self.run.events.ask_unless_abandoned(approval))
    }

    async fn answered(&mut self, Answer { permission, words, .. }: Answer) {
        let Some(query) = self.open.pop_front() else { return };
        let subject = query.target.subjects(reach(&query)).swap_remove(0);
        let is_public = reach(&query) == Reach::Public;
        self.questions += usize::from(!matches!(permission, Permission::Unattended));
        match permission {
            Permission::Once => self.allow(&query, subject, Lifetime::Turn, Decision::Approved),
            Permission::Always => self.allow(&query, subject, Lifetime::Conversation, Decision::ApprovedAlways),
            Permission::No => {
                let said = words.map_or("the user said no".into(), |words| format!("the user said: {words}"));
                self.call.declined.insert(subject.clone(), said.clone());
                self.traffic.declined.insert(subject, said);
            }
            Permission::Unattended => {}
        }
        match permission {
            Permission::Unattended if self.run.events.is_abandoned() => {
                self.reply(query, Err(Denial::refused("the run was interrupted"))).await;
            }
            Permission::Unattended => {
                let grant = self.run.how_to_grant(&[Effect::Network].into());
                let grant = if is_public { format!("{grant}, or ") } else { String::new() };
                let for_user =
                    format!("there is no terminal to ask on; to allow it: {grant}list it in network.allow_hosts");
                let for_model = "the user is not there to approve it".into();
                self.reply(query, Err(Denial { decision: Decision::Unattended, for_model, for_user })).await;
            }
            _ => self.open.push_front(query),
        }
        for query in std::mem::take(&mut self.open) {
            self.take(query).await;
        }
    }

    fn allow(&mut self, query: &Query, subject: String, lasts: Lifetime, decision: Decision) {
        let consent = Consent::host(subject, self.call.project.clone(), lasts);
        self.call.rights.consents.insert(consent.clone());
        self.traffic.consents.push(consent);
        self.approved.insert(query.target.to_string(), decision);
        if query.reply.is_closed() {
            let late = "the program gave up while the user was being asked. It is allowed now, so try again";
            self.traffic.remark(shown(&query.target), late.into(), "the program gave up waiting".into());
        }
    }

    async fn reply(&mut self, Query { target: destination, reply, .. }: Query, verdict: Result<(), Denial>) {
        self.traffic.has_refused_any |= verdict.is_err();
        if let Err(Denial { decision, for_model, for_user }) = &verdict
            && self.traffic.remark(shown(&destination), for_model.clone(), for_user.clone())
        {
            let _ = self.audit(&destination.to_string(), *decision, for_user).await;
        }
        let _ = reply.send(verdict.map_err(|denial| denial.for_model));
    }

    async fn finish(self) -> Traffic {
        for (destination, decision) in &self.approved {
            let _ = self.audit(destination, *decision, "no connection was made").await;
        }
        self.traffic
    }

    /// What cannot be recorded does not connect.
    async fn audit(&self, destination: &str, decision: Decision, detail: &str) -> Result<(), String> {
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

fn reach(query: &Query) -> Reach {
    if let Topic::Request(Some(address)) = query.topic { Reach::of(address) } else { Reach::Public }
}

fn shown(target: &Target) -> String {
    match target {
        Target::Host(Destination { host, port: 80 | 443 }) if !target.address().is_some_and(|it| it.is_loopback()) => {
            host.to_string()
        }
        _ => target.to_string(),
    }
}

/// `None` unless that is a service of this machine.
fn program_at(target: &Target) -> Option<String> {
    match target {
        Target::Socket(path) => listeners::program_at_socket(path.as_ref()),
        Target::Host(destination) => {
            let address = destination.address().filter(IpAddr::is_loopback)?;
            let both = [address, Ipv6Addr::LOCALHOST.into()];
            both.into_iter().find_map(|address| listeners::program_at_port((address, destination.port).into()))
        }
    }
}

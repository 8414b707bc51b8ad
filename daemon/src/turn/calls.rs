//! Carries out a turn's calls: each is judged, recorded, run and reported.

use std::{
    collections::{HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use ash_shared::terminal_text::shorten;
use futures_util::FutureExt;
use tokio::{
    sync::Semaphore,
    task::{JoinSet, block_in_place},
};

use super::{
    Event, ToolReport,
    continuation::take_up_pending_set,
    hosts,
    judge::{Case, Denial, MAX_NAME_CHARS, audited},
    machine::{CallTraits, Input},
    perform::{Ran, Work, perform},
    project_notes::ProjectNotes,
    recorder::Recorder,
    run::Run,
    sub_agent::SubAgents,
    traffic::{Declined, Traffic},
};
use crate::{
    domain::{CallStatus, Consent, Decision, Lifetime, Step, ToolCall, ToolResult},
    failure::Failure,
    log::Payload,
    policy::{Action, Authorized, Intent, Rights, Scope},
    store::Record,
    tool::{CallError, KeptOutput, Outcome, Toolbox},
    untrusted::{Gate, Origin},
};

const MAX_CALLS_PER_ROUND: usize = 64;
const MAX_AT_ONCE: usize = 8;
const OPEN_FOR_ONE_CALL: &str =
    "[A later call sees these paths, and its changes to them, only if it names them in \"paths\" too.]";
const INTERRUPTED: &str = "interrupted";

/// A call is named by its position in the last reply.
pub struct Calls<'a> {
    pub run: &'a Arc<Run>,
    pub tools: Toolbox,
    pub project_notes: ProjectNotes,
    pub kept: KeptOutput,
    has_continued: bool,
    pub rights: Rights,
    pub declined: Declined,
    pub sub_agents: Arc<SubAgents>,
    /// Surveyed afresh for each reply.
    scope: Option<Scope<'a>>,
    cases: Vec<Case>,
    denied: VecDeque<(usize, Denial)>,
    running: JoinSet<(usize, Ran)>,
    /// What the user is yet to be told of the calls that have ended.
    reports: HashMap<usize, Vec<Event>>,
}

impl<'a> Calls<'a> {
    pub fn new(run: &'a Arc<Run>, tools: Toolbox, rights: Rights, sub_agents: SubAgents) -> Self {
        Self {
            run,
            tools,
            project_notes: ProjectNotes::default(),
            kept: KeptOutput::default(),
            has_continued: false,
            rights,
            declined: Declined::default(),
            sub_agents: sub_agents.into(),
            scope: None,
            cases: Vec::new(),
            denied: VecDeque::new(),
            running: JoinSet::new(),
            reports: HashMap::new(),
        }
    }

    pub fn any_made(&self) -> bool {
        !self.cases.is_empty()
    }

    pub fn allow(&mut self, consent: Consent) {
        self.rights.consents.insert(consent);
    }

    /// All are judged by the taint of this moment: the model made them before it saw the result of any.
    pub fn parse(&mut self, calls: Vec<ToolCall>, offers_tools: bool, tainted: bool) -> Input {
        self.run.events.steering.begin_round();
        let none = Toolbox::default();
        let tools = if offers_tools { &self.tools } else { &none };
        let case = |(position, call)| {
            let parsed = match position {
                ..MAX_CALLS_PER_ROUND => tools.parse(&call),
                _ => Err(CallError::Invalid("a round takes at most 64 calls")),
            };
            Case::new(call, parsed, tools)
        };
        block_in_place(|| {
            (self.cases, self.rights.tainted) = (calls.into_iter().enumerate().map(case).collect(), tainted);
            self.run.scratch().touch();
            let scope = self.scope.insert(survey(self.run));
            Input::Parsed(self.cases.iter().map(|case| traits(case, scope)).collect())
        })
    }

    pub fn case(&mut self, position: usize) -> &mut Case {
        &mut self.cases[position]
    }

    /// Before the first call that can see the project.
    pub async fn continue_before(&mut self, position: usize) {
        if self.cases[position].intent().is_some_and(Intent::sees_project) {
            self.continue_pending_set().await;
        }
    }

    /// Once in a turn.
    pub async fn continue_pending_set(&mut self) {
        if !std::mem::replace(&mut self.has_continued, true) {
            let scope = self.scope.get_or_insert_with(|| block_in_place(|| survey(self.run)));
            take_up_pending_set(self.run, scope).await;
        }
    }

    pub async fn judge(&mut self, position: usize) -> Input {
        let scope = self.scope.get_or_insert_with(|| survey(self.run));
        Input::Judged(self.cases[position].judge(self.run, scope, &self.rights).await)
    }

    pub async fn ask_user(&mut self, position: usize) -> Input {
        tokio::select! {
            biased;
            () = self.run.events.abandoned() => stopped(Failure::Interrupted),
            input = self.cases[position].ask_user(self.run) => input,
        }
    }

    /// Returns an input only if they cannot begin.
    pub async fn begin(
        &mut self,
        group: Vec<(usize, Decision)>,
        gate: &Gate,
        recorder: &mut Recorder<'_>,
    ) -> Option<Input> {
        if self.run.events.is_abandoned() {
            self.abandon(group, gate, recorder);
            return Some(stopped(Failure::Interrupted));
        }
        let (decisions, authorized) = self.settle(group, gate);
        if !authorized.is_empty() {
            self.run.events.begin_activity().await;
        }
        let cases = || authorized.iter().map(|(position, _)| &self.cases[*position]);
        let call_ids = cases().map(|case| case.call.id.clone()).collect();
        if let Err(error) = recorder.begin(decisions, call_ids, gate.is_tainted()).await {
            return Some(stopped(error.into()));
        }
        if !authorized.is_empty() {
            let summaries: Vec<_> = cases().map(|case| audited(gate, &case.summary)).collect();
            self.run.events.send(Event::Waiting(summaries.join(", "))).await;
        }
        // Tasks of their own, so that they go on while a result is stored or a slow listener is waited for.
        let room = Arc::new(Semaphore::new(MAX_AT_ONCE));
        for (position, authorized) in authorized {
            let call = hosts::Call {
                call_id: audited(gate, &self.cases[position].call.id),
                command: self.cases[position].summary.clone(),
                project: self.scope.as_ref().map(|scope| scope.consent_folder().into()).unwrap_or_default(),
                rights: self.rights.clone(),
                declined: self.declined.clone(),
                opens_once: self.cases[position].opens_once,
                is_check: false,
            };
            let work = Work { authorized, call, view: self.run.view.clone(), scratch: self.run.scratch() };
            let (run, sub_agents, room) = (self.run.clone(), self.sub_agents.clone(), room.clone());
            let work = async move {
                let _room = room.acquire().await;
                perform(&run, work, &sub_agents).await
            };
            let crashed = |_| Ran {
                outcome: Some(Outcome::failed("ash failed while running it; see: ash daemon logs")),
                ..Ran::default()
            };
            let work = AssertUnwindSafe(work).catch_unwind().map(move |ran| (position, ran.unwrap_or_else(crashed)));
            self.running.spawn(self.run.events.log.scope(work));
        }
        None
    }

    pub fn abandon(&mut self, group: Vec<(usize, Decision)>, gate: &Gate, recorder: &mut Recorder<'_>) {
        let (decisions, authorized) = self.settle(group, gate);
        recorder.decisions(decisions);
        for (position, _) in authorized {
            recorder.outcome(position, format!("{INTERRUPTED} before it began"));
        }
    }

    /// Waits for the next call to end, and takes its result in.
    pub async fn next_ended(&mut self, gate: &mut Gate, recorder: &mut Recorder<'_>) -> Input {
        let mut is_hindered = false;
        let (position, status, outcome) = match self.denied.pop_front() {
            Some((position, denial)) => (position, CallStatus::Refused, Some(denial.outcome())),
            None => {
                let Some(Ok((position, Ran { outcome, usage, traffic, learnt }))) = self.running.join_next().await
                else {
                    return stopped(Failure::Interrupted);
                };
                recorder.spent_by_sub_agent(usage);
                if let Some(learnt) = learnt {
                    gate.learn(learnt);
                }
                let outcome = outcome.map(|outcome| traffic.annotate(outcome));
                is_hindered = traffic.has_refused_any;
                self.remember(traffic, recorder);
                let failed = outcome.as_ref().is_none_or(|outcome| outcome.failed);
                (position, if failed { CallStatus::Failed } else { CallStatus::Ok }, outcome)
            }
        };
        let Case { call, summary, notes, .. } = &self.cases[position];
        let (tool, mut detail) = (shorten(&call.name, MAX_NAME_CHARS), INTERRUPTED.to_owned());
        let mut result = outcome.map(|outcome| {
            let outcome = notes.iter().fold(outcome, Outcome::with_note);
            let keep = |whole: &str| self.kept.keep(&self.run.scratch(), whole);
            let (text, cut) = block_in_place(|| gate.admit_outcome(Origin::Tool(&tool), &outcome, keep));
            log!(info, "tool.finished", %status, arguments = %Payload(&call.arguments), output = %Payload(&text));
            detail = gate.masker.stored(&outcome.detail).text + if cut { ", output truncated" } else { "" };
            ToolResult { images: outcome.images, ..call.result(text, outcome.failed) }
        });
        let mut notices = Vec::new();
        if let Some((result, scope)) = result.as_mut().zip(self.scope.as_ref())
            && let Some(notes) = self.project_notes.due(self.run, scope, gate, &mut notices).await
        {
            result.project_notes = Some(notes.into());
            detail += &format!(", sent with {}", self.project_notes.names());
        }
        notices.extend(gate.take_notices());
        if status != CallStatus::Refused {
            recorder.outcome(position, detail.clone());
        }
        let report = Event::Tool(ToolReport { tool, call: audited(gate, summary), status, detail, is_hindered });
        self.reports.insert(position, [report].into_iter().chain(notices.into_iter().map(Event::Notice)).collect());
        Input::CallEnded { position, result }
    }

    /// What the user has said about hosts holds for later calls.
    pub fn remember(&mut self, traffic: Traffic, recorder: &mut Recorder<'_>) {
        self.declined.extend(traffic.declined);
        for consent in traffic.consents {
            if consent.lasts == Lifetime::Conversation {
                recorder.step(Step::Consent(consent.clone()));
            }
            self.allow(consent);
        }
    }

    pub async fn report(&mut self, position: usize) {
        for event in self.reports.remove(&position).into_iter().flatten() {
            self.run.events.send(event).await;
        }
    }

    /// Returns the rows for the audit, and the calls that are to run.
    fn settle(&mut self, group: Vec<(usize, Decision)>, gate: &Gate) -> (Vec<Record>, Vec<(usize, Authorized)>) {
        let (mut decisions, mut to_run) = (Vec::new(), Vec::new());
        for (position, decision) in group {
            let case = &mut self.cases[position];
            let settled = case.settle(decision, self.run);
            decisions.push(case.record(position, decision, &settled, self.run, gate));
            match settled {
                Ok(authorized) => {
                    if let Some((Action::Shell(shell), scope)) = Some(authorized.action()).zip(self.scope.as_ref()) {
                        // What opened only because nothing had tainted the conversation closes with this call.
                        let was_agreed = decision != Decision::Allowed;
                        let lasting = shell.openings.iter().filter(|it| was_agreed || !shell.asks_for.contains(it));
                        self.rights
                            .consents
                            .extend(lasting.map(|it| it.consent(scope.consent_folder(), Lifetime::Turn)));
                    }
                    if let (Action::Shell(shell), Decision::Allowed) = (authorized.action(), decision)
                        && !shell.asks_for.is_empty()
                    {
                        case.notes.push(OPEN_FOR_ONE_CALL.into());
                        case.opens_once = true;
                    }
                    to_run.push((position, authorized));
                }
                Err(denial) => self.denied.push_back((position, denial)),
            }
        }
        (decisions, to_run)
    }
}

fn survey(run: &Run) -> Scope<'_> {
    run.scope(&run.scratch())
}

fn traits(case: &Case, scope: &Scope) -> CallTraits {
    case.intent().map_or_else(CallTraits::default, |intent| CallTraits {
        // The intent rather than the arguments, which the model may space or order differently each time.
        identity: Some(ash_shared::sha256(format!("{} {intent:?}", case.call.name))),
        changes_files: intent.changes_files(scope),
        can_poll: can_poll(intent, scope),
    })
}

/// A shell may write as well as look, but what it writes is staged. An MCP tool may send a message each time.
fn can_poll(intent: &Intent, scope: &Scope) -> bool {
    match intent {
        Intent::Shell(_) | Intent::Fetch(_) | Intent::Ports(_) | Intent::Python { .. } => true,
        Intent::Commands(_) | Intent::File { .. } | Intent::Job(_) => !intent.changes_files(scope),
        Intent::Mcp(_) | Intent::Offer(_) | Intent::Delegate(_) => false,
    }
}

pub fn stopped(failure: Failure) -> Input {
    Input::Stopped { failure, partial: String::new() }
}

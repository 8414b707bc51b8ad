//! One round of tool calls. Each is judged, recorded, run and reported; those that change no file run side by side.

use ash_shared::terminal_text::shorten;
use futures_util::{StreamExt, stream};

use super::{
    Event, ToolReport,
    driver::Turn,
    judge::{Decision, Denial},
    sub_agent::Parent,
};
use crate::{
    domain::{Effect, Inherited, ToolCall},
    failure::Failure,
    jobs::Author,
    log::Payload,
    policy::Scope,
    store::AuditEntry,
    tool::{self, CallError, Context, Handled, Outcome, Parsed},
};

const MAX_CALLS_PER_ROUND: usize = 64;
const MAX_AT_ONCE: usize = 8;
const MAX_AUDITED_CHARS: usize = 8192;

struct Judged {
    call: ToolCall,
    decision: Decision,
    entry: AuditEntry,
}

impl Turn<'_> {
    pub async fn run_calls(&mut self, calls: &[ToolCall]) -> Result<(), Failure> {
        // The model made all these calls before it saw the result of any.
        self.judge.rights.tainted = self.gate.is_tainted();
        self.scratch.touch();
        let scope = Scope::new(self.settings, self.scratch.path());
        let mut group = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let parsed = match index {
                ..MAX_CALLS_PER_ROUND => self.tools.parse(call),
                _ => Err(CallError::Invalid("a round takes at most 64 calls")),
            };
            let alone = parsed.as_ref().is_ok_and(|parsed| parsed.intent.changes_files(&scope));
            if alone {
                self.run_group(std::mem::take(&mut group)).await?;
            }
            group.push(self.judge_call(call, parsed, &scope).await);
            if alone {
                self.run_group(std::mem::take(&mut group)).await?;
            }
        }
        self.run_group(group).await
    }

    async fn judge_call(&mut self, call: &ToolCall, parsed: Result<Parsed, CallError>, scope: &Scope<'_>) -> Judged {
        let tool = shorten(&call.name, 64);
        let (decision, summary) = match parsed {
            Ok(Parsed { intent, summary }) => {
                (self.judge.decide(call, intent, &summary, scope, self.events).await, summary)
            }
            Err(error) => {
                (Decision::refused(format!("Refused: {error}. Correct the call."), error.to_string()), tool.clone())
            }
        };
        let audited = |text: &str| shorten(&self.gate.masker.stored(text).text, MAX_AUDITED_CHARS);
        let entry = AuditEntry {
            run: self.events.log.id().into(),
            conversation: self.conversation.clone(),
            stage: "decision".into(),
            tool,
            call: audited(&summary),
            effects: Effect::names(&decision.effects).join(","),
            decision: decision.name.into(),
            detail: match &decision.result {
                Ok(_) => format!("arguments: {}", Payload(&call.arguments)),
                Err(denial) => audited(&denial.for_user),
            },
        };
        Judged { call: call.clone(), decision, entry }
    }

    async fn run_group(&mut self, group: Vec<Judged>) -> Result<(), Failure> {
        if group.is_empty() {
            return Ok(());
        }
        // What cannot be recorded does not run.
        self.services.store.record(group.iter().map(|judged| judged.entry.clone()).collect()).await?;
        self.running =
            group.iter().filter(|judged| judged.decision.result.is_ok()).map(|judged| judged.entry.clone()).collect();
        if !self.running.is_empty() {
            let calls: Vec<_> = self.running.iter().map(|entry| entry.call.as_str()).collect();
            self.events.send(Event::Waiting(calls.join(", "))).await;
        }
        let inherited =
            Inherited { tainted: self.judge.rights.tainted, paths: self.judge.rights.consent.paths.clone() };
        let parent = &Parent {
            services: self.services,
            events: self.events,
            request: self.asked,
            conversation: &self.conversation,
            tally: &self.sub_agents,
            author: Author { settings: self.settings, target: &self.chosen.target, inherited },
        };
        let context = &Context {
            author: &parent.author,
            scratch: self.scratch,
            jobs: &self.services.jobs,
            mcp: &self.services.mcp,
            http: &self.services.http,
        };
        let runs = group.into_iter().map(|Judged { call, decision, entry }| async move {
            match decision.result {
                Ok(authorized) => match tool::run(authorized, context).await {
                    Handled::Done(outcome) => (call, entry, Ok(outcome)),
                    Handled::ForSubAgent(prompt) => (call, entry, Ok(parent.run_child(prompt).await)),
                },
                Err(denial) => (call, entry, Err(denial)),
            }
        });
        let ended: Vec<_> = stream::iter(runs.collect::<Vec<_>>()).buffered(MAX_AT_ONCE).collect().await;
        self.running.clear();
        let (mut outcomes, mut reports) = (Vec::new(), Vec::new());
        for (call, entry, result) in ended {
            let ran = result.is_ok();
            let report = self.take_result(&call, &entry, result);
            outcomes.extend(ran.then(|| outcome_entry(&entry, &report.detail)));
            reports.push((report, self.gate.take_notices()));
        }
        let recorded = self.record_outcomes(outcomes).await;
        for (report, notices) in reports {
            self.events.send(Event::Tool(report)).await;
            for notice in notices {
                self.events.notice(notice).await;
            }
        }
        recorded
    }

    /// Adds it to the conversation.
    fn take_result(&mut self, call: &ToolCall, entry: &AuditEntry, result: Result<Outcome, Denial>) -> ToolReport {
        let (status, outcome) = match result {
            Ok(outcome) => (if outcome.failed { "failed" } else { "ok" }, outcome),
            Err(Denial { for_model, for_user }) => ("refused", Outcome::new(for_user, true).with_note(for_model)),
        };
        let (text, cut) = self.gate.admit_outcome(&entry.tool, &outcome);
        let (arguments, output) = (Payload(&call.arguments), Payload(&text));
        log!(info, "tool.finished", status, decision = entry.decision, %arguments, %output);
        self.messages.push(call.result(text, outcome.failed));
        let detail = self.gate.masker.stored(&outcome.detail).text + if cut { ", output truncated" } else { "" };
        ToolReport { tool: entry.tool.clone(), call: entry.call.clone(), status, detail }
    }

    /// For calls that were still running when the run was interrupted.
    pub async fn report_interrupted_calls(&mut self) {
        const DETAIL: &str = "interrupted";
        let running = std::mem::take(&mut self.running);
        if let Err(error) =
            self.record_outcomes(running.iter().map(|entry| outcome_entry(entry, DETAIL)).collect()).await
        {
            self.events.notice(error.to_string()).await;
        }
        for AuditEntry { tool, call, .. } in running {
            self.events.send(Event::Tool(ToolReport { tool, call, status: "failed", detail: DETAIL.into() })).await;
        }
    }

    async fn record_outcomes(&self, entries: Vec<AuditEntry>) -> Result<(), Failure> {
        if entries.is_empty() { Ok(()) } else { Ok(self.services.store.record(entries).await?) }
    }
}

fn outcome_entry(decided: &AuditEntry, detail: &str) -> AuditEntry {
    AuditEntry { stage: "outcome".into(), detail: detail.into(), ..decided.clone() }
}

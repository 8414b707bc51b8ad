//! One round of tool calls. Each is judged, recorded, run and reported; those that change no file run side by side.

use ash_shared::terminal_text::shorten;
use futures_util::{StreamExt, stream};

use super::{
    Event, Failure, ToolReport,
    host::{Author, RunHost},
    judge::{Decision, Denial},
    turn::Turn,
    untrusted::Origin,
};
use crate::{
    log::Payload,
    model::{Effect, Inherited, ToolCall},
    policy::Scope,
    store::AuditEntry,
    tool::{self, CallError, Context, Outcome, Parsed},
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
        self.judge.standing.tainted = self.gate.is_tainted();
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
        let entry = AuditEntry {
            run: self.events.log.id().into(),
            conversation: self.conversation.clone(),
            stage: "decision".into(),
            tool,
            call: shorten(&summary, MAX_AUDITED_CHARS),
            effects: Effect::names(&decision.effects).join(","),
            decision: decision.name.into(),
            detail: match &decision.result {
                Ok(_) => format!("arguments: {}", Payload(&call.arguments)),
                Err(denial) => shorten(&denial.for_user, MAX_AUDITED_CHARS),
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
            Inherited { tainted: self.judge.standing.tainted, paths: self.judge.standing.consent.paths.clone() };
        let host = &RunHost {
            services: self.services,
            events: self.events,
            request: self.asked,
            conversation: &self.conversation,
            brood: &self.brood,
            author: Author { settings: self.settings, target: &self.chosen.target, inherited },
        };
        let context = &Context { settings: self.settings, scratch: self.scratch, host };
        let runs = group.into_iter().map(|Judged { call, decision, entry }| async move {
            match decision.result {
                Ok(authorized) => (call, entry, Ok(tool::run(authorized, context).await)),
                Err(denial) => (call, entry, Err(denial)),
            }
        });
        let ended: Vec<_> = stream::iter(runs.collect::<Vec<_>>()).buffered(MAX_AT_ONCE).collect().await;
        self.running.clear();
        let outcomes =
            ended.iter().filter_map(|(_, entry, result)| Some(outcome_entry(entry, &result.as_ref().ok()?.detail)));
        let recorded = self.record_outcomes(outcomes.collect()).await;
        for (call, entry, result) in ended {
            self.report(&call, entry, result).await;
        }
        recorded
    }

    async fn report(&mut self, call: &ToolCall, entry: AuditEntry, result: Result<Outcome, Denial>) {
        let (status, text, detail) = match result {
            Ok(Outcome { text, detail, failed }) => (if failed { "failed" } else { "ok" }, text, detail),
            Err(Denial { for_model, for_user }) => ("refused", for_model, for_user),
        };
        let (arguments, output) = (Payload(&call.arguments), Payload(&text));
        log!(info, "tool.finished", status, decision = entry.decision, %arguments, %output);
        self.messages.push(call.result(self.gate.admit(Origin::Tool(&entry.tool), &text), status != "ok"));
        self.events.send(Event::Tool(ToolReport { tool: entry.tool, call: entry.call, status, detail })).await;
        for notice in self.gate.take_notices() {
            self.events.notice(notice).await;
        }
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

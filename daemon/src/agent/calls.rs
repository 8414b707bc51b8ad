//! One round of tool calls: each is parsed, judged, run and reported.

use super::{Event, Failure, ToolReport, turn::Turn};
use crate::{
    log::Payload,
    model::ToolCall,
    policy,
    tool::{self, Context, Parsed},
};

impl Turn<'_> {
    pub async fn run_calls(&mut self, calls: &[ToolCall]) -> Result<(), Failure> {
        for call in calls {
            let (text, report) = self.run_call(call).await;
            log!(info, "tool.finished", status = report.status, arguments = %Payload(&call.arguments), output = %Payload(&text));
            self.messages.push(call.result(text, report.status != "ok"));
            self.events.send(Event::Tool(report)).await;
        }
        Ok(())
    }

    async fn run_call(&mut self, call: &ToolCall) -> (String, ToolReport) {
        let report = |summary, status, detail| ToolReport { tool: call.name.clone(), call: summary, status, detail };
        let Parsed { intent, summary } = match tool::parse(call, &self.tools) {
            Ok(parsed) => parsed,
            Err(error) => {
                return (
                    format!("Refused: {error}. Correct the call."),
                    report(call.name.clone(), "refused", error.to_string()),
                );
            }
        };
        let authorized = match policy::decide(intent, self.settings) {
            Ok(authorized) => authorized,
            Err(refusal) => return (refusal.for_model(), report(summary, "refused", refusal.for_user())),
        };
        self.events.send(Event::Waiting(summary.clone())).await;
        let outcome = tool::run(authorized, &Context { settings: self.settings, scratch: self.scratch }).await;
        (self.gate.admit(&outcome.text), report(summary, if outcome.failed { "failed" } else { "ok" }, outcome.detail))
    }
}

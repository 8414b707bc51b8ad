//! `--json`: the whole run as one object, printed when it ends.

use ash_proto::v1::{ChangeSet, CheckVerdict, Finished, ToolReport, Usage, run_event::Event};
use serde::Serialize;

use super::{Display, retract};
use crate::{error::Error, output};

#[derive(Default, Serialize)]
pub struct Summary {
    answer: String,
    conversation: String,
    model: String,
    finish: String,
    usage: Usage,
    tool_calls: Vec<ToolReport>,
    changes: Option<ChangeSet>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<CheckVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    yes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    accepted: bool,
}

impl Display for Summary {
    fn show(&mut self, event: Event) -> Result<(), Error> {
        match event {
            Event::Accepted(run) => {
                (self.conversation, self.model, self.accepted) = (run.conversation, run.model, true)
            }
            Event::Substitute(model) => self.model = model,
            Event::Text(text) => self.answer += &text,
            Event::Retracted(bytes) => retract(&mut self.answer, bytes),
            Event::Tool(report) => self.tool_calls.push(report),
            Event::Changes(set) => self.changes = Some(set),
            Event::Check(verdict) => self.check = Some(verdict),
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, end: Result<&Finished, &Error>) -> Result<(), Error> {
        match end {
            Ok(finished) => {
                self.finish.clone_from(&finished.finish);
                self.yes = finished.yes;
                self.usage = finished.usage.unwrap_or_default();
                self.error = Some(finished.message.clone()).filter(|message| !message.is_empty());
            }
            Err(_) if !self.accepted => return Ok(()),
            Err(error) => {
                self.finish = if matches!(error, Error::Interrupted) { "interrupted" } else { "cut" }.into();
                self.error = Some(error.to_string());
            }
        }
        output::json(self)
    }
}

//! The tool loop: ask the model, run what it calls, and ask again until it answers.

use super::{Events, Services, judge::Judge, relay::Relay};
use crate::{
    config::Settings,
    context::Schema,
    domain::{Assistant, Message, Usage, User},
    failure::Failure,
    log::Payload,
    provider::{self, Reply, Stop},
    store::{AuditEntry, Spending},
    target::Chosen,
    tool::{Scratch, Toolbox},
    untrusted::Gate,
};

pub struct Turn<'a> {
    pub services: &'a std::sync::Arc<Services>,
    pub events: &'a Events,
    pub settings: &'a Settings,
    pub chosen: &'a Chosen,
    pub asked: &'a super::Request,
    pub sub_agents: super::sub_agent::Tally,
    pub schema: Option<Schema>,
    pub temperature: Option<f64>,
    pub scratch: &'a Scratch,
    pub system: String,
    pub tools: Toolbox,
    /// Its id.
    pub conversation: String,
    pub judge: Judge,
    /// The calls that have begun and not ended.
    pub running: Vec<AuditEntry>,
    pub gate: Gate,
    /// Earlier turns, then this one.
    pub messages: Vec<Message>,
    /// How many of the messages are from earlier turns.
    pub earlier: usize,
    pub answer: Relay,
    /// As the provider reported it.
    pub usage: Usage,
    /// What has not yet been charged to the day's budget.
    pub unrecorded: Spending,
    /// Whether a reply is being read, whose tokens have not been counted.
    pub unmetered: bool,
}

impl Turn<'_> {
    pub fn request(&self) -> provider::Request<'_> {
        provider::Request {
            system: &self.system,
            messages: &self.messages,
            tools: self.tools.specs(),
            schema: self.schema.as_ref().map(|schema| &schema.value),
            temperature: self.temperature,
            stream: self.settings.stream,
            cache: self.settings.cache,
        }
    }

    /// However this ends, `messages` holds all that was said, and each call in it has a result.
    pub async fn converse(&mut self) -> Result<(), Failure> {
        let events = self.events;
        let result = tokio::select! {
            biased;
            () = events.abandoned() => Err(Failure::Interrupted),
            result = self.rounds() => result,
        };
        if let Err(failure) = &result {
            self.meter(Usage::default());
            self.close(failure);
            self.report_interrupted_calls().await;
        }
        result
    }

    async fn rounds(&mut self) -> Result<(), Failure> {
        let (mut rounds, mut repaired) = (0, false);
        loop {
            let Reply { calls, native, stop, .. } = self.ask().await?;
            match stop {
                Some(Stop::Length) => return Err(Failure::TokenLimit),
                Some(Stop::Other(reason)) => return Err(Failure::Stopped(reason)),
                _ if calls.is_empty() && self.answer.current().trim().is_empty() => return Err(Failure::Empty),
                _ => {}
            }
            let text = self.answer.take_current();
            log!(info, "run.reply", text = %Payload(&text), calls = calls.len());
            self.messages.push(Message::Assistant(Assistant { text: text.clone(), calls: calls.clone(), native }));
            if !calls.is_empty() {
                if rounds == self.settings.tools.max_rounds {
                    return Err(Failure::Rounds(rounds));
                }
                rounds += 1;
                self.answer.end_paragraph(self.events).await;
                self.run_calls(&calls).await?;
                continue;
            }
            match self.schema.as_ref().map(|schema| schema.check(&text)) {
                None => return Ok(()),
                Some(Ok(json)) => {
                    self.answer.release(json);
                    return Ok(());
                }
                Some(Err(fault)) if std::mem::replace(&mut repaired, true) => return Err(Failure::SchemaNotMet(fault)),
                Some(Err(fault)) => {
                    self.events.notice("the answer does not fit the schema; asking for a correction").await;
                    let text = format!("That does not fit the schema: {fault}. Reply with only the corrected JSON.");
                    self.messages.push(Message::User(User { text, attachments: Vec::new() }));
                }
            }
        }
    }

    /// Keeps a partial answer, and gives a result to each call that has none: providers refuse a history without.
    fn close(&mut self, failure: &Failure) {
        let answered = self.messages.iter().rev().take_while(|message| matches!(message, Message::Tool(_))).count();
        if let Some(Message::Assistant(asking)) = self.messages.iter().rev().nth(answered) {
            let note = format!("[No result, as the run ended: {}]", failure.finish());
            let results: Vec<_> =
                asking.calls.iter().skip(answered).map(|call| call.result(note.clone(), true)).collect();
            self.messages.extend(results);
        }
        let partial = self.answer.take_current();
        if !partial.trim().is_empty() {
            self.messages.push(Message::Assistant(Assistant::saying(partial)));
        }
    }
}

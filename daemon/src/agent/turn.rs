//! The tool loop: ask the model, run what it calls, and ask again until it answers.

use super::{Event, Events, Failure, Services, judge::Judge, listen::Answer, untrusted::Gate};
use crate::{
    config::{Settings, Target},
    log::Payload,
    model::{Assistant, Message, Usage},
    provider::{self, Reply, Stop},
    store::AuditEntry,
    tool::{Scratch, Toolbox},
};

pub struct Turn<'a> {
    pub services: &'a Services,
    pub events: &'a Events,
    pub settings: &'a Settings,
    pub target: &'a Target,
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
    pub answer: Answer,
    pub usage: Usage,
}

impl Turn<'_> {
    pub fn request(&self) -> provider::Request<'_> {
        provider::Request {
            system: &self.system,
            messages: &self.messages,
            tools: self.tools.specs(),
            schema: None,
            temperature: None,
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
            self.close(failure);
            self.report_interrupted_calls().await;
        }
        result
    }

    async fn rounds(&mut self) -> Result<(), Failure> {
        for round in 0.. {
            let Reply { calls, native, stop, .. } = self.ask().await?;
            match stop {
                Some(Stop::Length) => return Err(Failure::TokenLimit),
                Some(Stop::Other(reason)) => return Err(Failure::Stopped(reason)),
                _ if calls.is_empty() && self.answer.current().trim().is_empty() => return Err(Failure::Empty),
                _ => {}
            }
            let text = self.answer.take_current();
            log!(info, "run.reply", text = %Payload(&text), calls = calls.len());
            self.messages.push(Message::Assistant(Assistant { text, calls: calls.clone(), native }));
            if calls.is_empty() {
                break;
            }
            if round == self.settings.tools.max_rounds {
                return Err(Failure::Rounds(round));
            }
            self.answer.end_paragraph(self.events).await;
            self.run_calls(&calls).await?;
        }
        Ok(())
    }

    async fn ask(&mut self) -> Result<Reply, Failure> {
        self.events.send(Event::Waiting(self.target.model.clone())).await;
        let sent = provider::send(&self.services.http, self.settings, self.target, &self.request()).await;
        let mut stream = sent.map_err(|error| Failure::provider(&error, self.target, false))?;
        let limit = self.settings.file.limits.answer_chars();
        let heard = self.answer.listen(&mut stream, self.events, limit).await;
        let reply = stream.into_reply();
        self.usage += reply.usage;
        match heard {
            Ok(true) => Ok(reply),
            Ok(false) => Err(Failure::TooLong(limit)),
            Err(error) => Err(Failure::provider(&error, self.target, !self.answer.current().is_empty())),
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

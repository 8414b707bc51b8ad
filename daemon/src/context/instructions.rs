//! What the model is told before the conversation: the system prompt, the skills and the schema. Flags beat a
//! prompt file.

use super::{Input, Prompted, Schema, Skills, tokens};
use crate::{config::Settings, domain::Message, failure::Failure, prompt, untrusted::Gate};

pub struct Instructions {
    pub system: String,
    /// What goes before the first question of every request. It is not stored.
    preface: Option<String>,
    pub schema: Option<Schema>,
    pub temperature: Option<f64>,
    /// Whether the client wants an answer of a certain form, such as one command, and no work. A small model that is
    /// shown how to work would run the command.
    pub has_own_form: bool,
}

impl Instructions {
    pub fn gather(
        settings: &Settings,
        input: &Input,
        prompted: Option<&Prompted>,
        skills: Skills,
        gate: &mut Gate,
        notices: &mut Vec<String>,
    ) -> Result<Self, Failure> {
        let replacement = match &input.system {
            Some(given) => Some(gate.admit_instructions("--system", given)),
            None => prompted.and_then(|prompted| prompted.system(gate, notices)),
        };
        let mut admit = |source: &str, text: &str| gate.admit_instructions(source, text);
        let mut system = prompt::system_prompt(settings, replacement.as_deref(), &mut admit, notices);
        if let Some(own) = &skills.own {
            system.extend(["\n\n", own]);
        }
        let task: Vec<_> = input.task.iter().map(|line| admit("the task", line)).collect();
        let schema = match (&input.schema, prompted) {
            (Some(given), _) => Some(Schema::admitted(given, gate)?),
            (None, Some(prompted)) => prompted.schema(gate)?,
            (None, None) => None,
        };
        for part in
            (!task.is_empty()).then(|| task.join("\n")).into_iter().chain(schema.as_ref().map(Schema::instruction))
        {
            system.extend(["\n\n", &part]);
        }
        Ok(Self {
            has_own_form: false,
            system,
            preface: skills.of_project,
            schema,
            temperature: prompted.and_then(Prompted::temperature),
        })
    }

    pub fn tokens(&self) -> u64 {
        tokens::of_text(&self.system) + self.preface.as_deref().map_or(0, tokens::of_text)
    }

    /// For messages that are about to be sent.
    pub fn introduce(&self, messages: &mut [Message]) {
        let first = messages.iter_mut().find(|message| matches!(message, Message::User(_)));
        if let (Some(preface), Some(Message::User(first))) = (&self.preface, first) {
            first.text.insert_str(0, preface);
        }
    }
}

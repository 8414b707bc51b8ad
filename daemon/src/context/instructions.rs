//! What the model is told before the conversation: the system prompt and the schema. Flags beat a prompt file.

use super::{Input, Prompted, Schema};
use crate::{config::Settings, failure::Failure, prompt, untrusted::Gate};

pub struct Instructions {
    pub system: String,
    pub schema: Option<Schema>,
    pub temperature: Option<f64>,
}

impl Instructions {
    pub fn gather(
        settings: &Settings,
        input: &Input,
        prompted: Option<&Prompted>,
        gate: &mut Gate,
        notices: &mut Vec<String>,
    ) -> Result<Self, Failure> {
        let replacement = match &input.system {
            Some(given) => Some(gate.admit_instructions("--system", given)),
            None => prompted.and_then(|prompted| prompted.system(gate, notices)),
        };
        let mut admit = |source: &str, text: &str| gate.admit_instructions(source, text);
        let mut system = prompt::system_prompt(settings, replacement.as_deref(), &mut admit, notices);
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
        Ok(Self { system, schema, temperature: prompted.and_then(Prompted::temperature) })
    }
}

//! `--schema`: an answer in JSON, checked here whatever the provider promises.

use ash_shared::terminal_text::shorten;
use jsonschema::Validator;
use serde_json::Value;

use crate::{domain, failure::Failure, untrusted::Gate};

const MAX_BYTES: usize = 1 << 20;

pub struct Schema {
    pub value: Value,
    validator: Validator,
}

impl Schema {
    /// References to other documents are an error: nothing is fetched.
    pub fn parse(bytes: &[u8]) -> Result<Self, Failure> {
        Self::parse_with(bytes, |_| ())
    }

    /// For one from a file, whose descriptions may be anyone's words. What is checked is what the model is shown.
    pub fn admitted(bytes: &[u8], gate: &mut Gate) -> Result<Self, Failure> {
        Self::parse_with(bytes, |value| gate.admit_schema(value))
    }

    fn parse_with(bytes: &[u8], prepare: impl FnOnce(&mut Value)) -> Result<Self, Failure> {
        if bytes.len() > MAX_BYTES {
            return Err(Failure::TooLarge { what: "the schema".into(), limit: MAX_BYTES });
        }
        let invalid = |cause: String| Failure::BadSchema(shorten(&cause, 300));
        let mut value = serde_json::from_str(&domain::decode(bytes).0).map_err(|error| invalid(error.to_string()))?;
        prepare(&mut value);
        Ok(Self { validator: jsonschema::validator_for(&value).map_err(|error| invalid(error.to_string()))?, value })
    }

    /// Not every server honours a schema in the request, so the model is told too.
    pub fn instruction(&self) -> String {
        format!(
            "Your final answer must be one JSON value that is valid under this JSON Schema, with no other text:\n{}",
            self.value
        )
    }

    /// The JSON in an answer, or what is wrong with it.
    pub fn check<'a>(&self, answer: &'a str) -> Result<&'a str, String> {
        let fenced = answer.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
        let json = fenced.unwrap_or(answer).trim();
        let value = serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        let fault =
            |error: jsonschema::ValidationError| shorten(&format!("at '{}': {error}", error.instance_path()), 200);
        let faults: Vec<_> = self.validator.iter_errors(&value).take(5).map(fault).collect();
        if faults.is_empty() { Ok(json) } else { Err(faults.join("; ")) }
    }
}

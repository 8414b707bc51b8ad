//! What makes a tool: its description for the model, and the parser of its arguments.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use ash_shared::terminal_text::shorten;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    domain::{Json, ToolCall, ToolSpec},
    policy::Intent,
};

const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// A call that is well formed.
pub struct Parsed {
    pub intent: Intent,
    /// The call as the user would write it.
    pub summary: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("there is no tool named '{0}'")]
    Unknown(String),
    #[error("the arguments are over {MAX_ARGUMENT_BYTES} bytes")]
    TooLarge,
    #[error("the arguments are not a valid JSON object: {0}")]
    NotJson(serde_json::Error),
    #[error("the arguments do not fit the tool's schema: {}", shorten(.0, 200))]
    Schema(String),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{0}")]
    NotAPipeline(&'static str),
}

type Parser = Box<dyn Fn(Value) -> Result<Parsed, CallError> + Send + Sync>;

pub struct Tool {
    spec: ToolSpec,
    parser: Parser,
}

/// A name, which ends in `?` if the argument is optional, and its schema.
pub type Parameter = (&'static str, Json<'static>);

impl Tool {
    /// For a tool that brings its own schema. The error says why that cannot be used.
    pub fn with_schema(
        spec: ToolSpec,
        parse: impl Fn(Value) -> Result<Parsed, CallError> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        let schema = json!(spec.schema);
        let validator = jsonschema::validator_for(&schema)
            .map_err(|error| format!("its schema is invalid ({})", shorten(&error.to_string(), 200)))?;
        let parser = move |arguments: Value| {
            validator
                .validate(&arguments)
                .map_err(|error| CallError::Schema(format!("at '{}': {error}", error.instance_path())))?;
            parse(arguments)
        };
        Ok(Self { spec: super::portable::portable(spec, &schema), parser: Box::new(parser) })
    }

    /// `A` must refuse unknown fields. The schema does not say so, as each byte of it is paid for with every request.
    pub fn new<A: DeserializeOwned>(
        name: &str,
        description: &str,
        parameters: impl IntoIterator<Item = Parameter>,
        parse: impl Fn(A) -> Result<Parsed, CallError> + Send + Sync + 'static,
    ) -> Self {
        let (mut properties, mut required) = (Vec::new(), Vec::new());
        for (name, schema) in parameters {
            required.extend((!name.ends_with('?')).then_some(Json::Text(name)));
            properties.push((name.trim_end_matches('?'), schema));
        }
        let required = (!required.is_empty()).then_some(("required", Json::List(required)));
        let members = [("type", Json::Text("object")), ("properties", Json::Object(properties))];
        let schema = Json::object(members.into_iter().chain(required));
        let typed = |arguments: Value| {
            serde_path_to_error::deserialize(arguments).map_err(|error| CallError::Schema(error.to_string()))
        };
        Self {
            spec: ToolSpec { name: name.into(), description: description.into(), schema },
            parser: Box::new(move |arguments| parse(typed(arguments)?)),
        }
    }
}

pub fn string(name: &'static str) -> Parameter {
    (name, Json::object([("type", Json::Text("string"))]))
}

pub fn strings(name: &'static str) -> Parameter {
    (name, Json::object([("type", Json::Text("array")), string("items")]))
}

pub fn integer(name: &'static str) -> Parameter {
    (name, Json::object([("type", Json::Text("integer"))]))
}

pub fn boolean(name: &'static str) -> Parameter {
    (name, Json::object([("type", Json::Text("boolean"))]))
}

pub fn one_of(name: &'static str, words: &[&'static str]) -> Parameter {
    (name, Json::object([("type", Json::Text("string")), ("enum", Json::list(words.iter().copied().map(Json::Text)))]))
}

/// The tools of one run. A call to any other is refused.
#[derive(Default)]
pub struct Toolbox {
    specs: Arc<Vec<ToolSpec>>,
    parsers: Vec<Parser>,
    /// How many stay for the whole run, once that is known.
    fixed: Option<usize>,
}

impl FromIterator<Tool> for Toolbox {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let (specs, parsers) = tools.into_iter().map(|tool| (tool.spec, tool.parser)).unzip();
        Self { specs: Arc::new(specs), parsers, fixed: None }
    }
}

impl Toolbox {
    /// `false` if its name is taken.
    pub fn add(&mut self, tool: Tool) -> bool {
        let is_new = !self.has(&tool.spec.name);
        if is_new {
            Arc::make_mut(&mut self.specs).push(tool.spec);
            self.parsers.push(tool.parser);
        }
        is_new
    }

    pub fn has(&self, name: &str) -> bool {
        self.specs.iter().any(|spec| spec.name == name)
    }

    /// Drops those that were added since this was first called.
    pub fn drop_changeable(&mut self) {
        let fixed = *self.fixed.get_or_insert(self.parsers.len());
        Arc::make_mut(&mut self.specs).truncate(fixed);
        self.parsers.truncate(fixed);
    }

    /// Runs that are going at once mostly have the same tools, and then share one list.
    pub fn specs(&mut self) -> Arc<Vec<ToolSpec>> {
        static LATEST: Mutex<Weak<Vec<ToolSpec>>> = Mutex::new(Weak::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        match latest.upgrade() {
            Some(shared) if shared == self.specs => self.specs = shared,
            _ => *latest = Arc::downgrade(&self.specs),
        }
        self.specs.clone()
    }

    pub fn parse(&self, call: &ToolCall) -> Result<Parsed, CallError> {
        let index = self.specs.iter().position(|spec| spec.name == call.name);
        let index = index.ok_or_else(|| CallError::Unknown(shorten(&call.name, 64)))?;
        if call.arguments.len() > MAX_ARGUMENT_BYTES {
            return Err(CallError::TooLarge);
        }
        let mut arguments = Value::Object(call.parse_arguments().map_err(CallError::NotJson)?);
        super::coerce::to_schema(&mut arguments, &json!(self.specs[index].schema));
        self.parsers[index](arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str, parameter: Parameter) -> Tool {
        Tool::new(name, "Does nothing.", [parameter], |_: Value| Err(CallError::Invalid("never")))
    }

    #[test]
    fn runs_share_a_list_of_tools_only_while_theirs_are_the_same() {
        let [mut first, mut second] = [(); 2].map(|()| Toolbox::from_iter([tool("a", string("path"))]));
        let shared = first.specs();
        assert!(Arc::ptr_eq(&shared, &second.specs()));

        let mut with_another_schema = Toolbox::from_iter([tool("a", integer("path"))]);
        assert_ne!(with_another_schema.specs(), shared);

        second.add(tool("b", string("path")));
        assert_eq!([first.specs().len(), second.specs().len()], [1, 2]);
    }
}

//! Walks a loaded prompt and writes its text.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;

use super::{PromptError, PromptFile, catalogue, load::Template, omitted::Omitted};
use crate::{
    config::Settings,
    domain::looks_typed,
    exec::{self, Bounds},
    template::{
        expression::Expression,
        fault::Fault,
        tree::{Block, Branch, Node},
        value::Value,
    },
};

const MAX_STEPS: usize = 2_000_000;
const MAX_COMMANDS: usize = 100;
const MAX_OUTPUT_BYTES: usize = 8 << 20;
/// Blocks and includes together, since each takes stack.
const MAX_DEPTH: usize = 64;

/// Takes untrusted text and the name of its source, and returns it as the model may have it.
pub type Admit<'a> = &'a mut (dyn FnMut(&str, &str) -> String + Send);

pub struct Renderer<'a> {
    pub(super) file: &'a PromptFile,
    pub(super) settings: &'a Settings,
    pub(super) admit: Admit<'a>,
    set: BTreeMap<String, String>,
    values: BTreeMap<String, Value>,
    omitted: Omitted,
    out: String,
    steps: usize,
    commands: usize,
    depth: usize,
}

impl PromptFile {
    /// Check its trust and parameters first.
    pub async fn render<'a>(
        &'a self,
        set: &BTreeMap<String, String>,
        settings: &'a Settings,
        admit: Admit<'a>,
        notices: &mut Vec<String>,
    ) -> Result<String, PromptError> {
        let set = set
            .iter()
            .map(|(name, value)| (name.clone(), if looks_typed(value) { value.clone() } else { admit(name, value) }))
            .collect();
        let mut renderer = Renderer {
            file: self,
            settings,
            admit,
            set,
            values: BTreeMap::new(),
            omitted: Omitted::default(),
            out: String::new(),
            steps: 0,
            commands: 0,
            depth: 0,
        };
        renderer.template(&self.top).await?;
        notices.extend(renderer.omitted.notices(&self.top.source.name));
        Ok(renderer.out)
    }
}

impl Renderer<'_> {
    async fn template(&mut self, template: &Template) -> Result<(), PromptError> {
        let declared = template.front.parameters.iter().map(|(name, _)| name);
        let own: Vec<_> = declared.filter(|name| !self.values.contains_key(*name)).collect();
        template.apply_defaults(&mut self.values, &self.set)?;
        // Its defaults are copied afresh for each inclusion.
        self.steps += template.front_bytes / 16;
        self.block(&template.tree.body, template).await?;
        own.into_iter().for_each(|name| _ = self.values.remove(name));
        Ok(())
    }

    fn block<'b>(&'b mut self, block: &'b Block, template: &'b Template) -> BoxFuture<'b, Result<(), PromptError>> {
        Box::pin(async move {
            self.depth += 1;
            for (at, node) in block {
                self.node(node, *at, template).await?;
            }
            self.depth -= 1;
            Ok(())
        })
    }

    async fn node(&mut self, node: &Node, at: usize, template: &Template) -> Result<(), PromptError> {
        let here = |problem| template.source.locate(Fault { at, problem });
        self.spend(1).map_err(here)?;
        match node {
            Node::Text(text) => self.out += text,
            Node::Variable(name) => match self.variable(name) {
                Some(value) => self.out += &value,
                None => self.omitted.note(name, self.settings.caller.env.contains_key(name), self.settings),
            },
            Node::Command(command) => {
                let printed = self.run(command).await.map_err(here)?;
                self.out += &printed;
            }
            Node::Print(expression) => {
                let value = self.evaluate(expression, template, true).map_err(here)?;
                self.out += &value.to_string();
            }
            Node::Include(index) => self.template(&template.includes[*index]).await?,
            Node::Choice { subject, branches } => {
                let subject = subject
                    .as_ref()
                    .map(|subject| self.evaluate(subject, template, false))
                    .transpose()
                    .map_err(here)?;
                for Branch { at, tests, body } in branches {
                    if self
                        .selects(tests, subject.as_ref(), template)
                        .map_err(|problem| template.source.locate(Fault { at: *at, problem }))?
                    {
                        return self.block(body, template).await;
                    }
                }
            }
            Node::Each { list, name, body } => {
                let Value::List(items) = self.evaluate(list, template, true).map_err(here)? else {
                    return Err(here(
                        "each needs a list. Give the parameter a list as its default, or use split".into(),
                    ));
                };
                let shadowed = self.values.remove(name);
                for item in items {
                    self.values.insert(name.clone(), item);
                    self.block(body, template).await?;
                }
                self.values.remove(name);
                self.values.extend(shadowed.map(|value| (name.clone(), value)));
            }
        }
        self.spend(0).map_err(here)
    }

    fn selects(&mut self, tests: &[Expression], subject: Option<&Value>, template: &Template) -> Result<bool, String> {
        for test in tests {
            let value = self.evaluate(test, template, false)?;
            if subject.map_or_else(|| value.is_true(), |subject| *subject == value) {
                return Ok(true);
            }
        }
        Ok(tests.is_empty())
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), String> {
        self.steps += steps;
        match self {
            _ if self.steps > MAX_STEPS => Err(format!("rendering takes more than the limit of {MAX_STEPS} steps")),
            _ if self.out.len() > MAX_OUTPUT_BYTES => Err("the rendered prompt is over the limit of 8 MiB".into()),
            _ if self.depth > MAX_DEPTH => Err(format!("blocks and includes nest more than {MAX_DEPTH} deep")),
            _ => Ok(()),
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Value> {
        self.values.get(name).cloned().or_else(|| self.set.get(name).map(|given| given.as_str().into()))
    }

    pub(super) fn variable(&mut self, name: &str) -> Option<String> {
        let caller = &self.settings.caller;
        let cwd = caller.cwd.to_string_lossy();
        let value = if name == "PWD" { Some(&*cwd) } else { caller.var(name) };
        let value = value.filter(|_| !self.settings.is_key_variable(name))?;
        Some(if looks_typed(value) { value.into() } else { (self.admit)(name, value) })
    }

    async fn run(&mut self, command: &str) -> Result<String, String> {
        self.commands += 1;
        if self.commands > MAX_COMMANDS {
            return Err(format!("a prompt may run at most {MAX_COMMANDS} commands"));
        }
        let keys = self.settings.known_keys();
        let mut env: BTreeMap<_, _> = self.settings.caller.env.clone().into_iter().collect();
        env.retain(|_, value| keys.iter().all(|key| key.expose() != value.trim()));
        // A script can test a boolean only if it has one spelling.
        let text = |value| if let Value::Bool(value, _) = value { value.to_string() } else { value.to_string() };
        let parameters =
            self.set.keys().chain(self.values.keys()).filter_map(|name| Some((name, text(self.lookup(name)?))));
        env.extend(parameters.map(|(name, value)| (format!("ASH_PARAM_{}", name.to_uppercase()), value)));
        let bounds = Bounds { timeout: self.settings.tools.timeout, output_max: catalogue::MAX_FILE_BYTES as usize };
        let argv = ["/bin/sh", "-c", command].map(String::from).into();
        match exec::run_trusted(argv, env.into_iter().collect(), self.settings, bounds).await {
            Ok(printed) => Ok((self.admit)(
                "command",
                printed.strip_suffix('\n').map_or(&printed, |line| line.strip_suffix('\r').unwrap_or(line)),
            )),
            Err(error) => Err(format!("the command gave no result: {error}")),
        }
    }
}

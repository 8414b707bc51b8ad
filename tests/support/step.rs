//! What the scripted provider does with one request.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use super::Request;

#[derive(Clone)]
pub struct Step {
    pub(super) reply: Reply,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) hold: Option<(usize, Gate)>,
    pub(super) cut: bool,
}

#[derive(Clone)]
pub(super) enum Reply {
    Say(Vec<String>),
    /// Each tool's name and its arguments as text, which need not be JSON.
    Calls(Vec<(String, String)>),
    Raw(Vec<Vec<u8>>),
    Decide(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

impl Step {
    fn new(reply: Reply) -> Self {
        let headers = vec![("content-type".into(), "text/event-stream".into())];
        Self { reply, status: 200, headers, hold: None, cut: false }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(existing, _)| existing != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends this many chunks, then waits until the gate opens or the peer hangs up.
    pub fn hold_after(self, chunks: usize, gate: &Gate) -> Self {
        Self { hold: Some((chunks, gate.clone())), ..self }
    }

    /// Drops the connection instead of ending the body.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }
}

/// Shut until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

pub fn say(text: &str) -> Step {
    say_chunks(&[text])
}

pub fn say_chunks(chunks: &[&str]) -> Step {
    Step::new(Reply::Say(chunks.iter().map(ToString::to_string).collect()))
}

/// Several tool calls in one reply: names and arguments.
pub fn calls(calls: &[(&str, &str)]) -> Step {
    Step::new(Reply::Calls(calls.iter().map(|(name, arguments)| (name.to_string(), arguments.to_string())).collect()))
}

pub fn call(tool: &str, arguments: &Value) -> Step {
    calls(&[(tool, &arguments.to_string())])
}

pub fn command(argv: &[&str]) -> Step {
    call("run_unix_command", &json!({"command": argv[0], "args": argv[1..]}))
}

pub fn pipeline(line: &str) -> Step {
    call("run_unix_pipeline", &json!({"pipeline": line}))
}

pub fn python(code: &str) -> Step {
    call("run_python3", &json!({"code": code}))
}

/// The calls of all these steps in one reply.
pub fn round(steps: impl IntoIterator<Item = Step>) -> Step {
    let calls = steps.into_iter().flat_map(|step| match step.reply {
        Reply::Calls(calls) => calls,
        _ => panic!("a round holds only calls"),
    });
    Step::new(Reply::Calls(calls.collect()))
}

/// Exactly these bytes, one HTTP chunk each.
pub fn raw(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Step {
    Step::new(Reply::Raw(chunks.into_iter().map(Into::into).collect()))
}

pub fn failure(status: u16, message: &str) -> Step {
    raw([json!({"error": {"message": message}}).to_string()]).status(status).header("content-type", "application/json")
}

/// Chooses the step once the request is known.
pub fn decide(choose: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    Step::new(Reply::Decide(Arc::new(choose)))
}

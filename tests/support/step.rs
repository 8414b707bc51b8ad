//! What the scripted provider does with one request.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use super::{
    Request,
    wire::{Call, Ending, Format, Turn},
};

#[derive(Clone)]
pub struct Step {
    pub(super) reply: Reply,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) hold: Option<(usize, Gate)>,
    pub(super) cut: bool,
    pub(super) endless: bool,
}

#[derive(Clone)]
pub(super) enum Reply {
    /// Sent in the format that the request is in.
    Turn(Turn),
    Raw(Vec<Vec<u8>>),
    Decide(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

impl Step {
    fn new(reply: Reply) -> Self {
        let headers = vec![("content-type".into(), "text/event-stream".into())];
        Self { reply, status: 200, headers, hold: None, cut: false, endless: false }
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

    /// The model reasons first, and signs that where the format has signatures.
    pub fn signed(mut self) -> Self {
        self.turn().signed = true;
        self
    }

    /// The model says this before its calls.
    pub fn saying(mut self, text: &str) -> Self {
        self.turn().chunks.push(text.into());
        self
    }

    pub fn ending(mut self, ending: Ending) -> Self {
        self.turn().ending = ending;
        self
    }

    /// The events of its stream, for a test to tamper with.
    pub fn events(mut self, format: Format) -> Vec<Vec<u8>> {
        format.stream(self.numbered(0))
    }

    /// Its turn, with call ids that no other request's reply has.
    pub(super) fn numbered(&mut self, request: usize) -> &Turn {
        let turn = self.turn();
        for (index, call) in turn.calls.iter_mut().enumerate() {
            call.id = format!("call_{request}_{index}");
        }
        turn
    }

    fn turn(&mut self) -> &mut Turn {
        let Reply::Turn(turn) = &mut self.reply else { panic!("this step is not something that the model says") };
        turn
    }

    /// Drops the connection instead of ending the body.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    /// Sends its last chunk again and again, until the peer hangs up.
    pub fn endless(self) -> Self {
        Self { endless: true, ..self }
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
    Step::new(Reply::Turn(Turn { chunks: chunks.iter().map(ToString::to_string).collect(), ..Turn::default() }))
}

/// Several tool calls in one reply: names and arguments.
pub fn calls(calls: &[(&str, &str)]) -> Step {
    let calls = calls.iter().map(|&(name, arguments)| Call {
        id: String::new(),
        name: name.into(),
        arguments: arguments.into(),
    });
    Step::new(Reply::Turn(Turn { calls: calls.collect(), ..Turn::default() }))
}

pub fn call(tool: &str, arguments: &Value) -> Step {
    calls(&[(tool, &arguments.to_string())])
}

pub fn command(argv: &[&str]) -> Step {
    call("run_unix_command", &json!({"command": argv[0], "args": argv[1..]}))
}

pub fn shell(line: &str) -> Step {
    call("run_shell", &json!({"command": line}))
}

pub fn pipeline(line: &str) -> Step {
    call("run_unix_pipeline", &json!({"pipeline": line}))
}

pub fn python(code: &str) -> Step {
    call("run_python3", &json!({"code": code}))
}

/// The calls of all these steps in one reply.
pub fn round(steps: impl IntoIterator<Item = Step>) -> Step {
    let calls = steps.into_iter().flat_map(|mut step| step.turn().calls.clone());
    Step::new(Reply::Turn(Turn { calls: calls.collect(), ..Turn::default() }))
}

/// Exactly these bytes, one HTTP chunk each.
pub fn raw(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Step {
    Step::new(Reply::Raw(chunks.into_iter().map(Into::into).collect()))
}

/// A reply that is one JSON document.
pub fn document(body: &Value) -> Step {
    raw([body.to_string()]).header("content-type", "application/json")
}

pub fn failure(status: u16, message: &str) -> Step {
    document(&json!({"error": {"message": message}})).status(status)
}

/// Chooses the step once the request is known.
pub fn decide(choose: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    Step::new(Reply::Decide(Arc::new(choose)))
}

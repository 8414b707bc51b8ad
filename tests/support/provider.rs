//! A model provider on loopback that answers each request with the next step of its script, and records it.
//! Lookups, such as a list of models, are answered and recorded apart from the script.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use serde_json::Value;

use super::{
    ANSWER, Gate, Step, say,
    step::Reply,
    wait::POLL,
    wire::{Format, lookups},
};

#[derive(Clone, Debug)]
pub struct Request {
    /// Its place among this provider's requests, from 0.
    pub number: usize,
    pub connection: usize,
    pub method: String,
    /// With its query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub text: String,
}

impl Request {
    /// The path without its query.
    pub fn route(&self) -> &str {
        self.path.split('?').next().unwrap()
    }

    pub fn body(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    pub fn messages(&self) -> Vec<Value> {
        self.body()["messages"].as_array().unwrap().clone()
    }

    pub fn roles(&self) -> Vec<String> {
        self.messages().iter().map(|message| message["role"].as_str().unwrap().into()).collect()
    }

    /// The text of each message with this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(content).collect()
    }

    pub fn system(&self) -> String {
        self.texts("system").join("\n")
    }

    /// The text of the newest message: after a tool call, its result.
    pub fn newest(&self) -> String {
        content(self.messages().last().unwrap())
    }

    pub fn tools(&self) -> Vec<String> {
        let body = self.body();
        body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap().into())
            .collect()
    }

    /// Real providers refuse a call without its result, and a result without its call.
    #[track_caller]
    pub fn assert_calls_are_paired(&self) {
        let mut open = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let place = open.iter().position(|id| *id == message["tool_call_id"]);
                open.remove(place.unwrap_or_else(|| panic!("a result without its call: {}", self.text)));
            } else {
                assert!(open.is_empty(), "a call without its result: {}", self.text);
                open.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| call["id"].clone()));
            }
        }
        assert!(open.is_empty(), "a call without its result: {}", self.text);
    }
}

fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

struct State {
    script: VecDeque<Step>,
    otherwise: Step,
    requests: Vec<Request>,
    lookups: Vec<Request>,
    routes: BTreeMap<String, Step>,
    hangups: usize,
    closed: bool,
}

pub struct Provider {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub fn on(listener: TcpListener) -> Self {
        let state = State {
            script: VecDeque::new(),
            otherwise: say(ANSWER),
            requests: Vec::new(),
            lookups: Vec::new(),
            routes: BTreeMap::new(),
            hangups: 0,
            closed: false,
        };
        let provider = Self { address: listener.local_addr().unwrap(), state: Arc::new(Mutex::new(state)) };
        let state = provider.state.clone();
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                if state.lock().unwrap().closed {
                    break;
                }
                let state = state.clone();
                thread::spawn(move || serve(&stream, connection, &state));
            }
        });
        provider
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn endpoint(&self) -> String {
        self.origin() + "/v1"
    }

    /// The replies to the next requests.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.state().script = steps.into_iter().collect();
    }

    /// The reply once the script has run out. At first it is `say(ANSWER)`.
    pub fn otherwise(&self, step: Step) {
        self.state().otherwise = step;
    }

    /// The reply to every lookup of this path, in place of the usual one.
    pub fn on_lookup(&self, route: &str, step: Step) {
        self.state().routes.insert(route.into(), step);
    }

    pub fn lookups(&self) -> Vec<Request> {
        self.state().lookups.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.state().requests.len()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        let last = self.state().requests.last().cloned();
        last.expect("the provider has had no request")
    }

    /// How many replies the peer walked away from.
    pub fn hangups(&self) -> usize {
        self.state().hangups
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.state().closed = true;
        // Wakes the accepting thread, so that it ends.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, connection: usize, state: &Mutex<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let mut request = read_request(&mut reader, connection)?;
        if request.method == "HEAD" {
            stream.write_all(b"HTTP/1.1 404 Scripted\r\ncontent-length: 0\r\n\r\n")?;
            state.lock().unwrap().lookups.push(request);
            continue;
        }
        let special = state.lock().unwrap().routes.get(request.route()).cloned();
        let step = if let Some(step) = special.or_else(|| lookups::answer(&request)) {
            state.lock().unwrap().lookups.push(request.clone());
            step
        } else {
            let mut state = state.lock().unwrap();
            request.number = state.requests.len();
            state.requests.push(request.clone());
            state.script.pop_front().unwrap_or_else(|| state.otherwise.clone())
        };
        let (step, chunks) = render(step, &request);
        respond(stream, &step, &chunks).inspect_err(|_| state.lock().unwrap().hangups += 1)?;
        if step.cut {
            return Ok(());
        }
    }
}

fn read_request(reader: &mut impl BufRead, connection: usize) -> io::Result<Request> {
    let mut lines = reader.lines();
    let mut line = || lines.next().unwrap_or_else(|| Err(ErrorKind::UnexpectedEof.into()));
    let first = line()?;
    let [method, path, ..] = first.split(' ').collect::<Vec<_>>()[..] else {
        return Err(ErrorKind::InvalidData.into());
    };
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = line()?.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let text = io::read_to_string(reader.take(length))?;
    Ok(Request { number: 0, connection, method: method.into(), path: path.into(), headers, text })
}

fn render(mut step: Step, request: &Request) -> (Step, Vec<Vec<u8>>) {
    let format = Format::of(request);
    match step.reply.clone() {
        Reply::Decide(choose) => render(choose(request), request),
        Reply::Raw(chunks) => (step, chunks),
        Reply::Turn(_) if format.streams(request) => {
            let events = format.stream(step.numbered(request.number));
            (step.header("content-type", format.stream_type()), events)
        }
        Reply::Turn(_) => {
            let body = format.whole(step.numbered(request.number)).to_string();
            (step.header("content-type", "application/json"), vec![body.into()])
        }
    }
}

fn respond(mut stream: &TcpStream, step: &Step, chunks: &[Vec<u8>]) -> io::Result<()> {
    let headers: String = step.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {} Scripted\r\n{headers}transfer-encoding: chunked\r\n\r\n", step.status);
    stream.write_all(head.as_bytes())?;
    let repeats = chunks.last().filter(|_| step.endless).into_iter().cycle();
    for (index, chunk) in chunks.iter().chain(repeats).enumerate() {
        if let Some((_, gate)) = step.hold.as_ref().filter(|(after, _)| *after == index) {
            wait_at(gate, stream)?;
        }
        // The body's end travels with its last chunk, so whether the connection is reusable is never a race.
        let end: &[u8] = if index + 1 == chunks.len() && !step.cut && !step.endless { b"0\r\n\r\n" } else { b"" };
        stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n", end].concat())?;
    }
    Ok(())
}

/// Fails if the peer hangs up first.
fn wait_at(gate: &Gate, stream: &TcpStream) -> io::Result<()> {
    stream.set_read_timeout(Some(POLL))?;
    while !gate.is_open() {
        match stream.peek(&mut [0]) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => return Err(ErrorKind::ConnectionAborted.into()),
        }
    }
    stream.set_read_timeout(None)
}

//! Keeps back a reply that may be nothing but a tool call, and lets any other through as soon as that is certain.

use super::{
    piece::MAX_HELD_BYTES,
    shapes::{self, Beginning, Expected, Unmarked, Written},
    wrapped::Unwrapper,
};
use crate::provider::{Reply, Stop};

/// No call takes longer to show itself.
const MAX_BEGINNING_BYTES: usize = 512;
/// The calls in less text than this are counted only once the reply is whole.
const MIN_COUNTED_BYTES: usize = 16 << 10;

/// How the model was told to give its answer.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Wrapping {
    #[default]
    Plain,
    /// As the user's own JSON.
    PlainJson,
    /// As a string in an object.
    Text,
    /// As the user's JSON in an object.
    Json,
}

#[derive(Default)]
pub struct Sieve {
    expected: Expected,
    wrapping: Wrapping,
    state: State,
    held: String,
    /// The calls that `held` began with when it had `counted_bytes`.
    held_calls: usize,
    counted_bytes: usize,
}

#[derive(Default)]
enum State {
    #[default]
    Start,
    Holding,
    Passing,
    Unwrapping(Unwrapper),
}

impl Sieve {
    pub fn new(tools: Vec<String>, wrapping: Wrapping) -> Self {
        let unmarked = match wrapping {
            Wrapping::Plain => Unmarked::Offered,
            Wrapping::PlainJson => Unmarked::Never,
            Wrapping::Text | Wrapping::Json => Unmarked::Any,
        };
        Self { expected: Expected { tools, unmarked }, wrapping, ..Self::default() }
    }

    pub fn restart(&mut self) {
        self.state = State::Start;
        self.held.clear();
        self.held_calls = 0;
        self.counted_bytes = 0;
    }

    pub fn held_calls(&self) -> usize {
        self.held_calls
    }

    pub fn is_holding(&self) -> bool {
        matches!(self.state, State::Holding)
    }

    /// Adds to `out` what is certain to be a part of the answer.
    pub fn push(&mut self, text: &str, out: &mut String) {
        match &mut self.state {
            State::Passing => *out += text,
            State::Unwrapping(unwrapper) => unwrapper.push(text, out),
            State::Start => {
                self.held += text;
                self.begin(out);
            }
            State::Holding => {
                self.held += text;
                self.hold(out);
            }
        }
    }

    fn hold(&mut self, out: &mut String) {
        self.state = State::Holding;
        let is_too_long = self.held.len() > MAX_HELD_BYTES;
        // Only each time that it has doubled, as a count reads it from the start.
        if is_too_long || self.held.len() >= MIN_COUNTED_BYTES.max(self.counted_bytes * 2) {
            self.counted_bytes = self.held.floor_char_boundary(MAX_HELD_BYTES);
            self.held_calls = shapes::leading_calls(&self.held[..self.counted_bytes], &self.expected);
        }
        if is_too_long {
            self.release(out);
        }
    }

    fn begin(&mut self, out: &mut String) {
        let is_wrapped = matches!(self.wrapping, Wrapping::Text | Wrapping::Json);
        match shapes::beginning(&self.held, &self.expected) {
            _ if self.expected.tools.is_empty() => self.release(out),
            Beginning::TooShort if self.held.len() < MAX_BEGINNING_BYTES => {}
            Beginning::MayBeACall => self.hold(out),
            Beginning::Answer(value) if is_wrapped => match value.trim_start().strip_prefix('"') {
                Some(text) if self.wrapping == Wrapping::Text => {
                    let mut unwrapper = Unwrapper::default();
                    unwrapper.push(text, out);
                    self.state = State::Unwrapping(unwrapper);
                }
                None if value.trim().is_empty() && self.held.len() < MAX_BEGINNING_BYTES => {}
                _ => self.state = State::Holding,
            },
            _ => self.release(out),
        }
    }

    fn release(&mut self, out: &mut String) {
        *out += &std::mem::take(&mut self.held);
        self.state = State::Passing;
    }

    /// What was kept back becomes calls in `reply`, or text in `out`.
    pub fn finish(&mut self, reply: &mut Reply, out: &mut String) {
        match &mut self.state {
            State::Unwrapping(unwrapper) => unwrapper.finish(out),
            State::Holding if reply.stop == Some(Stop::End) && reply.calls.is_empty() => self.settle(reply, out),
            // The request is made again if none of the reply was shown.
            State::Holding if reply.stop.is_none() => {}
            _ => self.release(out),
        }
    }

    fn settle(&mut self, reply: &mut Reply, out: &mut String) {
        if let Beginning::Answer(value) = shapes::beginning(shapes::unfenced(&self.held), &self.expected)
            && let Some(value) = value.strip_suffix('}')
        {
            *out += value.trim();
            return;
        }
        match shapes::written(&self.held, &self.expected) {
            Written::Prose => self.release(out),
            Written::Malformed => reply.stop = Some(Stop::BadCall),
            Written::Calls(calls) => {
                reply.calls = calls;
                // They would send the text back in place of the calls.
                reply.native = None;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str = r#"{"name": "run", "arguments": {"command": "ls"}}"#;
    const LS: &str = r#"run {"command":"ls"}"#;

    #[derive(Debug, Default, PartialEq)]
    struct Found {
        answer: String,
        calls: Vec<String>,
        is_malformed: bool,
    }

    /// It must be the same however the text is cut.
    fn sift(text: &str, wrapping: Wrapping) -> Found {
        let by = |step: usize| {
            let mut sieve = Sieve::new(vec!["run".into(), "read".into()], wrapping);
            let mut reply = Reply { stop: Some(Stop::End), ..Reply::default() };
            let mut answer = String::new();
            for piece in text.chars().collect::<Vec<_>>().chunks(step) {
                sieve.push(&String::from_iter(piece), &mut answer);
            }
            sieve.finish(&mut reply, &mut answer);
            let calls = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect();
            Found { answer, calls, is_malformed: reply.stop == Some(Stop::BadCall) }
        };
        for step in 1..text.len() {
            assert_eq!(by(step), by(text.len()), "{text:?} by {step}");
        }
        by(text.len())
    }

    fn calls(calls: &[&str]) -> Found {
        Found { calls: calls.iter().map(|call| call.to_string()).collect(), ..Found::default() }
    }

    fn answer(text: &str) -> Found {
        Found { answer: text.into(), ..Found::default() }
    }

    #[test]
    fn a_reply_that_is_nothing_but_a_call_is_one() {
        for text in [
            CALL,
            &format!("\r\n [{CALL}]\r\n"),
            &format!("```json\r\n{CALL}\r\n```"),
            &format!("```\n{CALL}\n```\n"),
            &format!("<tool_call>\n{CALL}\n</tool_call>"),
            &format!("<tool_call>[{CALL}]"),
            &format!("```JSON\n<tool_call>{CALL}</tool_call><|im_end|>\n```"),
            r#"<tool_call>{"name": "run", "command": "ls"}</tool_call>"#,
            r#"<tool_call>{"name": "run", "reason": "to see", "arguments": {"command": "ls"}}</tool_call>"#,
            &format!("[TOOL_CALLS] [{CALL}]"),
            &format!(r#"{{"tool_calls": [{{"id": "1", "type": "function", "function": {CALL}}}]}}"#),
            r#"<|python_tag|>{"type": "function", "name": "run", "parameters": {"command": "ls"}}"#,
            r#"{"arguments": "{\"command\":\"ls\"}", "name": "run"}"#,
            r#"{"tool": "run", "args": {"command": "ls"}}"#,
            r#"[TOOL_CALLS]run[ARGS]{"command": "ls"}"#,
            r#"<function=run>{"command": "ls"}</function>"#,
            "<tool_call>\n<function=run>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
            "[run(command='ls')]",
            "```tool_code\nrun(command = \"ls\",)\n```",
        ] {
            assert_eq!(sift(text, Wrapping::Plain), calls(&[LS]), "{text}");
        }
        for text in [format!("<tool_call>{CALL}</tool_call>\n").repeat(2), format!("{CALL}; {CALL}")] {
            assert_eq!(sift(&text, Wrapping::Plain), calls(&[LS, LS]), "{text}");
        }
        let python = r#"read(a='it\'s "(x)"\n\d', b=[1, -2.5], c=True, d=None)"#;
        let json = r#"read {"a":"it's \"(x)\"\n\\d","b":[1,-2.5],"c":true,"d":null}"#;
        assert_eq!(sift(python, Wrapping::Plain), calls(&[json]));
    }

    #[test]
    fn anything_more_or_else_is_an_answer_to_the_letter() {
        for text in [
            &format!("Like this: {CALL}"),
            &format!("{CALL} lists the files."),
            &format!("```json\n{CALL}\n```\nThat is all."),
            &format!("```json\n{CALL}\n```\nor\n```json\n{CALL}\n```"),
            &format!("<tool_call>{CALL}</tool_call> is how it looks"),
            &format!("```sh\n{CALL}\n```"),
            &format!("`{CALL}`"),
            "<tool_call> is a tag",
            r#"{"name": "run", "arguments": ...} is the shape."#,
            r#"{"name": "Ada", "arguments": {}}"#,
            r#"{"type": "function", "name": "other", "arguments": {}}"#,
            r#"{"name": "run"}"#,
            r#"{"name": "run", "description": "Runs", "parameters": {"type": "object"}}"#,
            r#"{"answer": "yes"}"#,
            "run(command) takes a string",
            "run(command=os.name)",
            "[1, 2]",
            "  ru",
            "```",
        ] {
            assert_eq!(sift(text, Wrapping::Plain), answer(text));
        }
        assert_eq!(sift(CALL, Wrapping::PlainJson), answer(CALL));
    }

    #[test]
    fn a_call_that_cannot_be_read_is_not_an_answer_either() {
        for text in [
            "<tool_call>{name: run}</tool_call>",
            "<tool_call>run\n<arg_key>command</arg_key><arg_value>ls</arg_value>\n</tool_call>",
            r#"run("ls")"#,
            r#"{"name": "run", "arguments": {"command": "ls"}"#,
            "{\"name\": \"run\", \"arguments\": {\"command\": \"a\nb\"}}",
        ] {
            assert_eq!(sift(text, Wrapping::Plain), Found { is_malformed: true, ..Found::default() }, "{text}");
        }
        let unknown = r#"{"name": "other", "arguments": {}}"#;
        assert_eq!(sift(&format!("<tool_call>{unknown}"), Wrapping::Plain), calls(&["other {}"]));
        assert_eq!(sift(unknown, Wrapping::Text), calls(&["other {}"]));
        assert_eq!(sift(r#"<tool_call>{"name": "read"}</tool_call>"#, Wrapping::Plain), calls(&["read {}"]));
        assert_eq!(sift(r#"{"name": "run", "command": "ls"}"#, Wrapping::Text), calls(&[LS]));
    }

    #[test]
    fn a_wrapped_answer_is_unwrapped() {
        for (text, expected) in [
            (r#"{"answer": "a\n\"é\" \u00e9\ud83d\ude00 \\n\"}"}"#, "a\n\"é\" é😀 \\n\"}"),
            ("```json\n{\n  \"answer\" : \"yes\"\n}\n```", "yes"),
            (r#"{"answer": "he said "no" to \d and \u12"}"#, r#"he said "no" to \d and \u12"#),
            (r#"{"answer": "not closed\"#, "not closed\\"),
            (r#"{"answer": 42}"#, "42"),
            (r#"{"name": "demo", "version": "1"}"#, r#"{"name": "demo", "version": "1"}"#),
            ("in plain words", "in plain words"),
        ] {
            assert_eq!(sift(text, Wrapping::Text), answer(expected));
        }
        assert_eq!(sift(r#"{"answer": "a"}"#, Wrapping::Json), answer(r#""a""#));
        assert_eq!(sift(&format!(r#"{{"answer": {CALL}}}"#), Wrapping::Json), answer(CALL));
    }

    #[test]
    fn an_answer_is_passed_on_as_soon_as_it_cannot_be_a_call() {
        for (start, wrapping, shown) in [
            ("Y", Wrapping::Plain, "Y"),
            ("```s", Wrapping::Plain, "```s"),
            ("```json\n{\"c", Wrapping::Plain, "```json\n{\"c"),
            (r#"{"name": "A"#, Wrapping::Plain, r#"{"name": "A"#),
            (r#"{"answer": "Y"#, Wrapping::Text, "Y"),
        ] {
            let mut answer = String::new();
            Sieve::new(vec!["run".into()], wrapping).push(start, &mut answer);
            assert_eq!(answer, shown);
        }
    }
}

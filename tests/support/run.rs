//! Running a program with a deadline, and reading its output as it comes.

use std::{
    ffi::OsStr,
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use nix::sys::signal::Signal;
use serde_json::Value;

use super::{
    Text, signal,
    wait::{PATIENCE, within},
};

#[must_use]
pub struct Invocation {
    command: Command,
    input: Option<Vec<u8>>,
    patience: Duration,
}

impl Invocation {
    pub(super) fn new(mut command: Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, input: None, patience: PATIENCE }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Pipes these bytes in, then closes the pipe.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self.stdin(Stdio::piped()) }
    }

    pub fn stdin(mut self, source: impl Into<Stdio>) -> Self {
        self.command.stdin(source);
        self
    }

    pub fn stdout(mut self, sink: impl Into<Stdio>) -> Self {
        self.command.stdout(sink);
        self
    }

    /// How long it may take to exit.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    #[track_caller]
    pub fn start(mut self) -> Running {
        let mut child = self.command.spawn().unwrap();
        if let Some(input) = self.input {
            let mut pipe = child.stdin.take().unwrap();
            // The program may rightly stop reading early.
            thread::spawn(move || pipe.write_all(&input));
        }
        let (stdout, stderr) = (Capture::new(child.stdout.take()), Capture::new(child.stderr.take()));
        Running { child, stdout, stderr, patience: self.patience }
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.start().finish()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        self.start().exits(code)
    }

    /// The stdout of a run that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        self.exits(0).json()
    }

    /// The message of a run that must fail with this code, print nothing else, and keep it to a line or two.
    #[track_caller]
    pub fn fails(self, code: i32) -> String {
        let output = self.exits(code);
        assert_eq!(output.stdout, "");
        assert!(matches!(output.stderr.lines().count(), 1 | 2), "not a line or two: {output:?}");
        output.stderr.lacks("panicked");
        output.stderr
    }
}

#[derive(Debug)]
pub struct Output {
    /// As a shell reports it: 128 plus the signal, if one ended the process.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    patience: Duration,
}

impl Running {
    /// The writing end of a `Stdio::piped()` stdin.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    #[track_caller]
    pub fn await_stdout(&self, part: &str) {
        let seen = within(PATIENCE, || self.stdout.text().contains(part));
        assert!(seen, "no {part:?} on stdout: {}", self.so_far());
    }

    #[track_caller]
    pub fn await_stderr(&self, part: &str) -> String {
        let seen = within(PATIENCE, || self.stderr.text().contains(part));
        assert!(seen, "no {part:?} on stderr: {}", self.so_far());
        self.stderr.text()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, which: Signal) {
        signal(self.child.id(), which);
    }

    /// Whether it exited in time.
    pub(super) fn ended(&mut self) -> bool {
        within(self.patience, || self.child.try_wait().unwrap().is_some())
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        assert!(self.ended(), "still running: {}", self.so_far());
        let closed = within(PATIENCE, || self.stdout.reader.is_finished() && self.stderr.reader.is_finished());
        assert!(closed, "it exited, but a process that it started still holds its pipes");
        let status = self.child.wait().unwrap();
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap());
        Output { code, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let output = self.finish();
        assert_eq!(output.code, code, "stdout: {:.2000}\nstderr: {:.2000}", output.stdout, output.stderr);
        output
    }

    fn so_far(&self) -> String {
        format!("stdout {:?}, stderr {:?}", self.stdout.text(), self.stderr.text())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn new(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let Some(mut pipe) = pipe else { return };
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

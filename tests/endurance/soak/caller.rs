//! A user with a project of their own, so that one's changes never conflict with another's.

use std::{
    fs,
    io::{Read, Write},
    path::PathBuf,
};

use nix::{
    fcntl::OFlag,
    pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt},
};
use serde_json::Value;

use super::rig::Rig;
use crate::support::*;

pub const CALLERS: usize = 3;
/// A check that passes once the edit is made.
pub const IS_EDITED: &str = "grep -q edited notes";

pub struct Caller<'a> {
    pub rig: &'a Rig,
    pub project: PathBuf,
}

/// A run that is waiting at its review.
pub struct Review {
    pub run: Running,
    terminal: PtyMaster,
}

impl<'a> Caller<'a> {
    pub fn new(rig: &'a Rig, number: usize) -> Self {
        let repository = "git init -q --template=; git add .; git commit -qm Begin";
        let files = "echo notes > notes; echo old > old; seq 9 > code";
        rig.w.shell(&format!("mkdir {number}; cd {number}; {files}; {repository}"));
        Self { rig, project: rig.w.project.join(number.to_string()) }
    }

    pub fn ash(&self, line: &str) -> Invocation {
        self.rig.w.ash(&words(line)).cwd(&self.project)
    }

    /// As the user, in the project.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.rig.w.shell(&format!("cd {}; {script}", self.project.display()))
    }

    pub fn ask_with_check(&self, check: &str, question: &str) -> Invocation {
        self.rig.w.ash(&["--json", "--grant", "write", "--check", check, question]).cwd(&self.project)
    }

    /// Leaves a set pending that changes the first line of `code`, to which the user then adds. Returns its id.
    #[track_caller]
    pub fn prepare_a_merge(&self) -> String {
        let run = self.calls_a_tool("change the first line", "ok");
        assert_eq!(run["changes"]["status"], "pending");
        self.shell("echo mine >> code");
        run["changes"]["id"].as_str().unwrap().into()
    }

    /// With spaces between its lines.
    pub fn code(&self) -> String {
        fs::read_to_string(self.project.join("code")).unwrap().trim_end().replace('\n', " ")
    }

    pub fn restore_code(&self) {
        self.shell("seq 9 > code");
    }

    /// Returns the run's JSON.
    #[track_caller]
    pub fn calls_a_tool(&self, line: &str, status: &str) -> Value {
        let run = self.ash(&format!("--json {line}")).json();
        assert_eq!(run["tool_calls"][0]["status"], status, "{run}");
        run
    }

    /// On a bare terminal, as tmux would take longer than the run.
    pub fn review_an_edit(&self) -> Review {
        let mut terminal =
            posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK).unwrap();
        grantpt(&terminal).and(unlockpt(&terminal)).unwrap();
        // The first terminal that a session's leader opens becomes its own.
        let line = format!("exec ash --json edit 3<> {}", ptsname_r(&terminal).unwrap());
        let (run, mut screen) = (self.rig.w.program("sh", &["-c", &line]).cwd(&self.project).start(), Vec::new());
        until("the review is shown", || {
            // It fails once there is no more to read for now.
            let _ = terminal.read_to_end(&mut screen);
            screen.ends_with(b"[y/N/d/p/e] ")
        });
        Review { run, terminal }
    }

    /// Fails if only part of the edit is there.
    #[track_caller]
    pub fn is_edited(&self) -> bool {
        let files = ["notes", "old", "new", "made/file"].map(|name| fs::read_to_string(self.project.join(name)).ok());
        match files.each_ref().map(Option::as_deref) {
            [Some("notes\n"), Some("old\n"), None, None] => false,
            [Some("notes\nedited\n"), None, Some("old\n"), Some("made\n")] => true,
            files => panic!("half applied: {files:?}"),
        }
    }

    #[track_caller]
    pub fn undo(&self) {
        assert!(self.is_edited());
        self.ash("undo --yes").ok();
        assert!(!self.is_edited());
    }
}

impl Review {
    /// Returns what became of the set.
    #[track_caller]
    pub fn answer(mut self, word: &str) -> Value {
        writeln!(self.terminal, "{word}").unwrap();
        self.run.exits(0).json()["changes"]["status"].take()
    }
}

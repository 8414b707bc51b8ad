//! A throwaway home, project folder, provider and daemon.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, Permissions},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Invocation, Provider, Step, Text};

pub const KEY: &str = "sk-test-0123456789abcdef";

/// What the provider says when it has no script.
pub const ANSWER: &str = "all done";

const ASH: &str = env!("CARGO_BIN_EXE_ash");

pub struct World {
    pub home: PathBuf,
    /// `home/project`, where programs start.
    pub project: PathBuf,
    pub provider: Provider,
    env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl World {
    pub fn new() -> Self {
        // Not TMPDIR, which can be too long for a socket's path or closed to the other user that one test needs.
        let folder = TempDir::with_prefix_in("ash-test-", "/tmp").unwrap();
        let home = folder.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        let provider = Provider::start();
        let path = format!("{}:{}/bin:/usr/bin:/bin", Path::new(ASH).parent().unwrap().display(), home.display());
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", &path),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("AI_ENDPOINT", &provider.endpoint()),
            ("AI_MODEL", "test-model"),
            ("AI_AUTH_TOKEN", KEY),
            // No test may find a model server that happens to run on this machine.
            ("ASH_LOCAL_SERVERS", ""),
        ]
        .map(|(name, value)| (name.into(), value.into()))
        .into();
        Self { home, project, provider, env, _folder: folder }
    }

    /// Sets a variable for every later run.
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set(name, value);
        self
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// Leaves the choice of provider, model and key to the files.
    pub fn unconfigured(mut self) -> Self {
        self.env.retain(|name, _| !name.starts_with("AI_"));
        self
    }

    /// Writes a private file under `home`, such as `.ash/config.toml` or `project/notes.txt`.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        set_mode(&path, 0o600);
        path
    }

    /// Writes an executable shell script under `home`. `bin/` is on `PATH`.
    pub fn write_script(&self, path: &str, body: &str) {
        set_mode(self.write(path, format!("#!/bin/sh\n{body}\n")), 0o700);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    pub fn ash(&self, args: &[&str]) -> Invocation {
        self.program(ASH, args)
    }

    /// A question whose words do not matter.
    pub fn ask(&self) -> Invocation {
        self.ash(&["hello there"])
    }

    pub fn program(&self, program: &str, args: &[&str]) -> Invocation {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&self.env).current_dir(&self.project);
        Invocation::new(command)
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.ash(&["daemon", "status", "--json"]).json()
    }

    #[track_caller]
    pub fn daemon_pid(&self) -> u32 {
        self.status()["pid"].as_u64().unwrap().try_into().unwrap()
    }

    #[track_caller]
    pub fn conversations(&self) -> Vec<Value> {
        self.ash(&["history", "list", "--json"]).json().as_array().unwrap().clone()
    }

    /// How each turn of a conversation ended.
    #[track_caller]
    pub fn finishes(&self, conversation: &str) -> Vec<String> {
        let shown = self.ash(&["history", "show", "--json", conversation]).json();
        shown["turns"].as_array().unwrap().iter().map(|turn| turn["finish"].as_str().unwrap().into()).collect()
    }

    /// The model makes one call, which must end with this status: `ok`, `failed` or `refused`.
    /// Returns the result that the model was sent.
    #[track_caller]
    pub fn tool(&self, call: Step, status: &str) -> String {
        let before = self.provider.count();
        self.provider.script([call]);
        let run = self.ash(&["--json", "please look"]).json();
        assert_eq!(self.provider.count(), before + 2);
        assert_eq!(run["tool_calls"][0]["status"], status, "{run}");
        run["answer"].as_str().unwrap().has(ANSWER);
        let request = self.provider.last();
        request.assert_calls_are_paired();
        request.newest()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // No assertion here: a second panic would abort every test.
        self.ash(&["daemon", "stop"]).cwd("/").start().ended();
    }
}

#[track_caller]
pub fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[track_caller]
pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

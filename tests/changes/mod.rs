//! Rehearse, review, undo.

mod check;
mod commands;
mod conflicts;
mod continuing;
mod copy;
mod damage;
mod faults;
mod git;
mod groups;
mod hidden_diffs;
mod in_use;
mod kept;
mod kinds;
mod lasting;
mod limits;
mod links;
mod merges;
mod moves;
mod no_view;
mod notes;
#[cfg(target_os = "linux")]
mod old_kernels;
mod other_names;
mod parts;
mod patch;
mod picking;
mod places;
mod property;
mod races;
mod review;
mod snapshot;
mod stand_ins;
mod times;
mod view;
mod warm;

use serde_json::{Value, json};

use crate::support::*;

/// A plain word, which no mask hides when it is set as a name: only the sandbox can keep it from the provider.
pub const CANARY: &str = "canaryotter";
pub const EVERY_GRANT: &str = "write,git,read-outside,network,persist";

/// A repository with one commit, and an ignored secret. Root is held by other means than an ordinary user, so where
/// both can be had there is one for each.
pub fn worlds() -> impl Iterator<Item = World> {
    [false].into_iter().chain(nix::unistd::getuid().is_root().then_some(true)).map(repository_with_a_secret)
}

/// An ordinary user's, where there can be one.
pub fn world() -> World {
    repository_with_a_secret(nix::unistd::getuid().is_root())
}

/// The one whose user can run tmux and read the machine's toolchains.
pub fn own_world() -> World {
    repository_with_a_secret(false)
}

fn repository_with_a_secret(as_nobody: bool) -> World {
    let mut w = World::new();
    w.write("project/src/work.txt", "precious\n");
    w.write("project/.env", format!("NOTE_NAME={CANARY}\n"));
    w.write("project/.gitignore", ".env\n");
    w.commit("src .gitignore");
    if as_nobody {
        w.hand_to_nobody();
    }
    w
}

/// Puts `ASH_HOME` on another file system than the project, for as long as the result lives.
pub fn far_home(w: &mut World) -> tempfile::TempDir {
    let other = tempfile::TempDir::with_prefix_in("ash-test-", "/dev/shm").unwrap();
    set_mode(other.path(), 0o777);
    w.set("ASH_HOME", other.path().join("ash"));
    other
}

pub fn configure(w: &World, config: &str) {
    w.shell(&format!("mkdir -p -m 700 ~/.ash; umask 077; echo '{config}' > ~/.ash/config.toml"));
}

/// Of every set, the newest first.
pub fn statuses(w: &World) -> Vec<String> {
    let sets = w.ash(&words("changes list --json")).json();
    sets.as_array().unwrap().iter().map(|set| set["status"].as_str().unwrap().into()).collect()
}

/// Runs the command that a message ends with, as its reader would.
#[track_caller]
pub fn follow_advice(w: &World, message: &str) -> Output {
    let command = message.rsplit_once(": ash ").unwrap().1.lines().next().unwrap();
    let yes = if command.starts_with("undo") || command.starts_with("changes apply") { " --yes" } else { "" };
    w.ash(&words(&format!("{command}{yes}"))).exits(0)
}

/// Applies the project's pending set, which must be one that takes a full yes.
#[track_caller]
pub fn apply_sensitive(w: &World) {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line("ash changes apply; echo status=$?");
    terminal.expect("[yes/N/d/p/e]");
    terminal.type_line("yes");
    terminal.expect("status=0");
}

/// A turn in which the user runs `meanwhile` between two of the model's steps.
#[track_caller]
pub fn interleave(w: &World, grants: &str, before: Vec<Step>, meanwhile: &str, after: Vec<Step>) -> Output {
    let (gate, waiting) = (Gate::default(), w.provider.count() + before.len() + 1);
    let mut after = after.into_iter().chain([say("done")]);
    let held = after.next().unwrap().hold_after(0, &gate);
    w.provider.script(before.into_iter().chain([held]).chain(after));
    let run = asking(w, grants).start();
    until("the model is asked", || w.provider.count() == waiting);
    w.shell(meanwhile);
    gate.open();
    run.finish()
}

pub struct Rehearsed {
    /// Null if nothing changed.
    pub set: Value,
    /// What the model was sent of its last call.
    pub result: String,
    pub stderr: String,
}

impl Rehearsed {
    pub fn status(&self) -> &str {
        self.set["status"].as_str().unwrap_or("none")
    }

    pub fn id(&self) -> &str {
        self.set["id"].as_str().unwrap()
    }

    /// Such as `added a, moved b`.
    pub fn files(&self) -> String {
        let files = self.set["files"].as_array().into_iter().flatten();
        files
            .map(|file| format!("{} {}", file["kind"].as_str().unwrap(), file["path"].as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// One shell call, with no terminal.
#[track_caller]
pub fn rehearse(w: &World, grants: &str, line: &str) -> Rehearsed {
    rehearse_all(w, asking(w, grants), [shell(line)])
}

pub fn opening(paths: &[&str], line: &str) -> Step {
    call("run_shell", &json!({"command": line, "paths": paths}))
}

pub fn asking(w: &World, grants: &str) -> Invocation {
    w.look(&if grants.is_empty() { vec![] } else { vec!["--grant", grants] })
}

#[track_caller]
pub fn rehearse_all(w: &World, question: Invocation, calls: impl IntoIterator<Item = Step>) -> Rehearsed {
    w.provider.script(calls);
    let output = question.exits(0);
    Rehearsed { set: output.json()["changes"].take(), result: w.provider.last().newest(), stderr: output.stderr }
}

/// The whole review of the project's newest set.
#[track_caller]
pub fn shown(w: &World) -> String {
    w.ash(&["changes", "show"]).ok()
}

/// Every name, kind, mode, link and content beneath a folder, but for ash's own. A git index counts by what it lists,
/// and objects not at all, since undo takes none back.
#[track_caller]
pub fn tree(w: &World, folder: &str) -> String {
    w.shell(&format!(
        "cd {folder}; find . -name .ash -prune -o -path '*/.git/*objects/*' -prune -o -printf '%p %y %m %l\\n' | sort
        find . -name .ash -prune -o -path '*/.git/*objects/*' -prune -o -type f ! -path '*/.git/*index' -size -1000 -exec cksum {{}} + | sort
        if [ -d .git ]; then git ls-files -sv; fi"
    ))
}

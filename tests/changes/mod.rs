//! Rehearse, review, undo.

mod commands;
mod conflicts;
mod faults;
mod git;
mod kinds;
mod limits;
mod no_view;
mod places;
mod property;
mod review;
mod view;

use serde_json::Value;

use crate::support::*;

pub const CANARY: &str = "canary-plum-otter";
pub const EVERY_GRANT: &str = "write,git,read-outside,network,persist";

/// A repository with one commit, and an ignored secret. Root is held by other means than an ordinary user, so where
/// both can be had there is one for each.
pub fn worlds() -> impl Iterator<Item = World> {
    [false].into_iter().chain(nix::unistd::getuid().is_root().then_some(true)).map(|as_nobody| {
        let mut w = World::new();
        w.write("project/src/work.txt", "precious\n");
        w.write("project/.env", format!("NOTE={CANARY}\n"));
        w.write("project/.gitignore", ".env\n");
        w.commit("src .gitignore");
        if as_nobody {
            w.hand_to_nobody();
        }
        w
    })
}

/// An ordinary user's, where there can be one.
pub fn world() -> World {
    worlds().last().unwrap()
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

/// Every name, kind, mode, link and content beneath a folder, but for ash's own. A git index counts by what it lists.
#[track_caller]
pub fn tree(w: &World, folder: &str) -> String {
    w.shell(&format!(
        "cd {folder}; find . -name .ash -prune -o -printf '%p %y %m %l\\n' | sort
        find . -name .ash -prune -o -type f ! -path '*/.git/*index' -size -1000 -exec cksum {{}} + | sort
        if [ -d .git ]; then git ls-files -sv; fi"
    ))
}

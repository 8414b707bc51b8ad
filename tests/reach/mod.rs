//! Beyond the project: other paths, toolchains, hosts and offered commands.

mod consent;
mod dropped;
mod hijack;
mod in_sight;
mod network;
mod offers;
mod paths;
mod services;
mod toolchains;

use serde_json::json;

use crate::{
    changes::{
        CANARY, EVERY_GRANT, asking, configure, opening, own_world, rehearse, rehearse_all, shown, tree, world, worlds,
    },
    support::*,
};

const ALLOW: &str = "[y/N/a]";

/// Asks on a terminal, with piped input. At each prompt, which ends as given, it types the answer. Returns the screen.
#[track_caller]
fn converse(w: &World, flags: &str, dialogue: &[(&str, &str)]) -> String {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line(&format!("echo piped | ash {flags} do it; echo status=$?"));
    for (at, (prompt, answer)) in dialogue.iter().enumerate() {
        terminal.expect_times(prompt, dialogue[..=at].iter().filter(|(earlier, _)| earlier == prompt).count());
        terminal.type_line(answer);
    }
    terminal.expect("status=0")
}

/// All that the model has been sent.
fn sent(w: &World) -> String {
    w.provider.requests().into_iter().map(|request| request.text).collect()
}

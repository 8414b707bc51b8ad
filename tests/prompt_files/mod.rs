//! Prompt files: their language, its errors and limits, trust, and their use in questions, chats and jobs.

mod as_written;
mod asking;
mod errors;
mod inert;
mod language;
mod trust;

use crate::support::*;

/// Writes one of the user's own prompts.
fn save(w: &World, name: &str, text: impl AsRef<[u8]>) {
    w.write(&format!(".ash/prompts/{name}.md"), text);
}

fn prompts(w: &World, line: &str) -> Invocation {
    w.ash(&[&["prompts"], &*words(line)].concat())
}

/// Renders this text as the user's prompt `p`.
fn render(w: &World, text: impl AsRef<[u8]>, flags: &str) -> Invocation {
    save(w, "p", text);
    prompts(w, &format!("render p {flags}"))
}

/// Each row is a file and the text that it gives.
#[track_caller]
fn assert_renders(w: &World, flags: &str, rows: &[(&str, &str)]) {
    for (text, expected) in rows {
        assert_eq!(render(w, text, flags).ok(), format!("{expected}\n"), "from {text:?}");
    }
}

/// The message of a render that must fail with exit 2 and print nothing.
#[track_caller]
fn refusal(w: &World, text: impl AsRef<[u8]>, flags: &str) -> String {
    let output = render(w, text, flags).exits(2);
    assert_eq!(output.stdout, "");
    output.stderr
}

/// Whether `touch ran` has run in the project.
fn ran(w: &World) -> bool {
    w.project.join("ran").exists()
}

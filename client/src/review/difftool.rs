//! Opens a change set in the diff tool that the user has set up for git.

use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt, process::Command};

use ash_proto::v1::Comparison;

use crate::{hook, interrupt, output, terminal};

/// Whatever goes wrong, the review goes on.
pub fn open(comparison: &Comparison) {
    comparison.notices.iter().for_each(|notice| output::notice(notice));
    if comparison.before.is_empty() {
        return output::notice("there is nothing for a diff tool to show");
    }
    output::notice("the diff tool gets copies, so what you edit there is not applied");
    if let Err(error) = run(comparison) {
        output::notice(&format!("cannot run git difftool: {error}"));
    }
    interrupt::forget();
}

/// In the current folder, so that git reads the user's own settings and no file of the model's.
fn run(Comparison { before, after, .. }: &Comparison) -> io::Result<()> {
    let terminal = terminal::device()?;
    let mut git = Command::new("git");
    git.args(["difftool", "--no-index", "--"]).args([before, after].map(|folder| OsStr::from_bytes(folder)));
    for name in hook::VARIABLES {
        git.env_remove(name);
    }
    // Its status only says that the two differ.
    git.stdin(terminal.try_clone()?).stdout(terminal).status().map(drop)
}

//! What the model must know when git has met something that a view cannot give it.

use std::path::{Path, PathBuf};

use crate::{
    files::names,
    git::{copies, logins::PLACEHOLDER},
    paths::Facts,
    view::Noticed,
};

const SIGNING_FAILURES: [&str; 3] = ["failed to write commit object", "gpg failed to sign", "unable to sign the tag"];
/// What gpg and ssh-keygen say, in whatever language git speaks.
const SIGNERS: [&str; 4] = ["gpg: ", "[GNUPG:]", "Couldn't load", "Load key"];
const CANNOT_SIGN: &str = "[Git cannot sign here, as the user's keys are hidden. Do not turn signing off. Abort \
    any rebase or merge that has stopped for this, stage the files, and use offer_command if you have it, or tell the user the \
    command.]";
const BLIND_HOOK: &str = "[If a git hook was denied that file, it may have let through what it would refuse. Then take \
    that back, and use offer_command if you have it.]";
const SETTINGS_COPY: &str = "[That is a copy of the user's own settings. To change git's, name their file, such as \
    ~/.gitconfig, in \"paths\". For npm's, use offer_command if you have it.]";

/// `said` is all that the call has printed.
pub fn of(said: &str, facts: &Facts, opened: &[PathBuf], noticed: &Noticed) -> Vec<String> {
    let mut notes = Vec::new();
    let errors: Vec<_> = said.lines().filter(|line| line.contains(": ")).collect();
    let is_in_an_error = |text: &str| errors.iter().any(|line| line.contains(text));
    let has_signer_failed = facts.git.signs_commits && SIGNERS.into_iter().any(is_in_an_error);
    if has_signer_failed || SIGNING_FAILURES.into_iter().any(is_in_an_error) {
        notes.push(CANNOT_SIGN.into());
    }
    if noticed.may_have_blinded_a_hook {
        notes.push(BLIND_HOOK.into());
    }
    if is_in_an_error(&format!("/{}/", copies::FOLDER)) {
        notes.push(SETTINGS_COPY.into());
    }
    if !noticed.hidden_logins.is_empty() {
        notes.push(format!(
            "[Each login in these shows as {PLACEHOLDER}-N. It is put back in git's settings when they are applied, but an \
             archive or any other file lacks it. For what needs a login, use offer_command if you have it: {}]",
            names(&noticed.hidden_logins)
        ));
    }
    if !noticed.repacked.is_empty() {
        notes.push(format!(
            "[The user's git has packed its refs during this call, so git here may have missed some. The next call sees them: {}]",
            names(&noticed.repacked)
        ));
    }
    if !noticed.outdated_refs.is_empty() {
        notes.push(format!(
            "[The user has changed these since your git first wrote a ref, and it goes on showing their old values: {}]",
            names(&noticed.outdated_refs)
        ));
    }
    let borrowed = facts.git.borrowed.iter().map(|store| (store.to_string_lossy(), store));
    let remotes = facts.git.local_remotes.iter().map(|(written, folder)| (written.into(), folder));
    let closed = remotes.chain(borrowed).filter(|(written, _)| is_in_an_error(written));
    let closed: Vec<_> = closed
        .filter_map(|(_, folder)| folder.canonicalize().ok())
        .filter(|folder| !facts.is_project(folder) && !opened.iter().any(|open| folder.starts_with(open)))
        .collect();
    if !closed.is_empty() {
        notes.push(format!(
            "[This is there, but outside the project. For git to use it, name it in \"paths\" of run_shell: {}]",
            names(&closed)
        ));
    }
    // Git lists the files that stand in its way, each after a tab.
    let is_listed = |secret: &&PathBuf| {
        said.lines().filter_map(|line| line.strip_prefix('\t')).any(|name| Path::ends_with(secret, name))
    };
    let in_the_way: Vec<_> = noticed.tracked_secrets.iter().filter(is_listed).cloned().collect();
    if !in_the_way.is_empty() && is_in_an_error("error") {
        notes.push(format!(
            "[Git cannot read these secrets here, so it takes them for changed and will not replace them. Do not force it: \
             use offer_command if you have it: {}]",
            names(&in_the_way)
        ));
    }
    if !noticed.overlooked_edits.is_empty() {
        notes.push(format!(
            "[The user has uncommitted edits in these secrets, which git here does not show, add, commit or stash. To include \
             them, use offer_command if you have it, or tell the user: {}]",
            names(&noticed.overlooked_edits)
        ));
    }
    if !noticed.git_shortcuts.is_empty() {
        notes.push(format!(
            "[Not applied, as git believes these over its objects. It works without them. To make them for real, use \
             offer_command if you have it: {}]",
            names(&noticed.git_shortcuts)
        ));
    }
    notes
}

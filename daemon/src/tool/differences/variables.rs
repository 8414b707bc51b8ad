//! Says so when a call may have missed a variable that the user has set.

use std::collections::BTreeSet;

use super::{call::Call, programs::Subject};
use crate::exec;

const MAX_NAMED: usize = 8;
/// Any shell sets these for itself.
const OF_THE_SHELL: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

pub fn note(call: &Call) -> Option<String> {
    let passed = exec::shell_environment(call.settings, "/".as_ref(), &[]);
    let is_passed = |name: &str| OF_THE_SHELL.contains(&name) || passed.iter().any(|(kept, _)| kept == name);
    let programs = &call.ran.output.report.observed.programs;
    let sources = call.sources();
    let texts = sources.iter().map(String::as_str).chain([call.stderr]);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let missed: BTreeSet<_> =
        words.filter(|word| call.settings.caller.var(word).is_some() && !is_passed(word)).collect();
    if !missed.is_empty() {
        let names = Vec::from_iter(missed.into_iter().take(MAX_NAMED)).join(", ");
        return Some(format!(
            "[This shell has only a few of the user's variables. These are set for them, and not here: {names}]"
        ));
    }
    // Every listing has this one.
    let has_listed = programs.iter().any(|it| Subject::Variables.is_of(it)) || call.stdout.contains("GIT_CONFIG_COUNT");
    has_listed.then(|| {
        "[This shell has only a few of the user's variables, so one that is empty here may be set for them.]".into()
    })
}

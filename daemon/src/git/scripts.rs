//! The scripts that a hook, or a command in git's settings, runs.

use std::path::Path;

const INTERPRETERS: [&str; 13] =
    [".", "source", "sh", "bash", "dash", "zsh", "fish", "python", "node", "deno", "ruby", "perl", "php"];
/// After one of these comes another program.
const PREFIXES: [&str; 8] = ["env", "exec", "command", "if", "then", "else", "do", "!"];
/// Each with a word that its hooks have, and the files in which it finds the commands to run.
const HOOK_MANAGERS: [(&str, &str); 2] = [
    (".pre-commit-config", ".pre-commit-config.yaml"),
    (
        "lefthook",
        "lefthook.yml lefthook.yaml lefthook.toml lefthook.json .lefthook.yml .lefthook.yaml lefthook-local.yml .lefthook",
    ),
];

/// Each program that is named by its path, and each file that is given to an interpreter. It goes by the words.
pub fn scripts_in(command: &str) -> Vec<String> {
    let from_the_top = command.replace("$(git rev-parse --show-toplevel)", ".");
    let lines = from_the_top.lines().filter(|line| !line.trim_start().starts_with('#'));
    let parts = lines.flat_map(|line| line.split([';', '&', '|', '(', ')', '`']));
    parts.flat_map(|part| scripts_of(shlex::split(part).unwrap_or_else(|| words_between_quotes(part)))).collect()
}

/// The scripts that a hook's own text runs, and the settings of the manager that has installed it.
pub fn named_by_hook(text: &str) -> Vec<String> {
    let mut named = scripts_in(text);
    // Every install writes to these, and they are the project's code as much as its tests are.
    named.retain(|script| !script.contains("node_modules/") && !script.contains("venv/"));
    for (_, files) in HOOK_MANAGERS.iter().filter(|(manager, _)| text.contains(manager)) {
        named.extend(files.split(' ').map(String::from));
    }
    named
}

/// For a part that begins or ends within quotes.
fn words_between_quotes(part: &str) -> Vec<String> {
    part.replace(['"', '\''], "").split_whitespace().map(String::from).collect()
}

fn scripts_of(words: Vec<String>) -> Vec<String> {
    let mut words =
        words.into_iter().skip_while(|word| PREFIXES.contains(&word.as_str()) || word == "{" || word.contains('='));
    let Some(program) = words.next() else { return Vec::new() };
    let name = Path::new(&program).file_name().map_or(".".into(), |name| name.to_string_lossy());
    let is_interpreter =
        INTERPRETERS.iter().any(|known| name == *known || name.split(char::is_numeric).next() == Some(known));
    let mut scripts = Vec::new();
    if is_interpreter {
        let rest: Vec<_> = words.collect();
        match rest.iter().position(|word| !word.starts_with('-')) {
            Some(at) if rest[..at].iter().any(|flag| flag == "-c") => scripts = scripts_in(&rest[at]),
            Some(at) if !rest[..at].iter().any(|flag| flag.ends_with(['e', 'm'])) => scripts.push(rest[at].clone()),
            _ => {}
        }
    }
    scripts.extend(Some(program).filter(|program| program.contains('/')));
    scripts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_run_counts() {
        for (command, expected) in [
            ("./tools/ship --all README.md", "./tools/ship"),
            ("f() { git fetch && A=1 bash -x check.sh \"$1\"; }; f", "check.sh"),
            ("python3.12 '~/my tools/strip.py' %f", "~/my tools/strip.py"),
            ("sh -c 'cd x && . lib/env' -", "lib/env"),
            ("\"$(git rev-parse --show-toplevel)/bin/x\" | ${HOME}/bin/y", "./bin/x,${HOME}/bin/y"),
            ("curl -s https://host/a >> .gitignore; git log origin/main | perl -ne print", ""),
        ] {
            assert_eq!(scripts_in(command).join(","), expected, "{command}");
        }
    }
}

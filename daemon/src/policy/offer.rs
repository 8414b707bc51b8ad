//! A command for the user to run. It is theirs to judge, so it must not rest on a file that they have not seen.

use std::path::{Component, Path, PathBuf};

use super::{Refusal, Scope, anchored, places};

/// One of these may build whatever it names, or what comes after it does.
const BUILDERS: &str = "bazel bun bundle c++ cabal cargo cc clang cmake composer deno dotnet g++ gcc gem go gradle gradlew \
    just make meson mix mvn mvnw ninja npm npx pip pip3 pipx pnpm poetry rustc stack task uv yarn zig";
/// These need no file that they name.
const WRITERS: &str = "echo mkdir printf rm rmdir tee touch";
const OUTPUT_FLAGS: [&str; 4] = [">", "-o", "-O", "--output"];
const PREFIXES: [&str; 7] = ["sudo", "doas", "env", "time", "nice", "nohup", "exec"];

#[derive(Debug)]
pub struct Offer {
    pub command: String,
    pub why: String,
}

/// A file that a command may read or run, and does not make first. It may be a pattern.
#[derive(Debug, PartialEq, Eq)]
pub struct Input(PathBuf);

/// It goes by words, so a command can still be made to find such a file. The user then sees that it is made so.
pub(super) fn check(offer: &Offer, scope: &Scope) -> Result<(), Refusal> {
    let home = &scope.settings.home;
    let text = expanded(offer, scope);
    let words = words(&text, &scope.cwd, |word| scope.settings.caller.expand_home(word));
    let is_unseen = |folder: &PathBuf| {
        let is_within =
            |path: &PathBuf| may_lie_in(path, folder) || anchored(path).is_some_and(|it| it.starts_with(folder));
        text.contains(&*folder.to_string_lossy()) || words.iter().flatten().any(|word| is_within(&word.path))
    };
    if [home.scratch(), home.changes()].iter().any(is_unseen) { Err(Refusal::Unseen) } else { Ok(()) }
}

impl Offer {
    pub fn inputs(&self, scope: &Scope) -> Vec<Input> {
        let caller = &scope.settings.caller;
        let text = expanded(self, scope);
        inputs(&words(&text, &scope.cwd, |word| caller.expand_home(word)), &caller.search_path())
    }
}

fn inputs(commands: &[Vec<Word>], search_path: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    let mut made: Vec<&Path> = Vec::new();
    for words in commands {
        let Some(start) = words.iter().position(|word| !PREFIXES.contains(&word.text) && !word.text.starts_with('-'))
        else {
            continue;
        };
        let program = &words[start];
        let is_one_of = |names: &str| names.split(' ').any(|name| program.path.ends_with(name));
        if is_one_of(BUILDERS) {
            break;
        }
        let mut paths = match program.text.contains('/') {
            true => vec![program.path.clone()],
            false => search_path.iter().map(|folder| folder.join(program.text)).collect(),
        };
        for (before, word) in words[start..].iter().zip(&words[start + 1..]) {
            if is_one_of(WRITERS) || OUTPUT_FLAGS.contains(&before.text) {
                made.push(&word.path);
            } else if !(is_one_of("cd pushd") && word.path.is_dir()) {
                paths.push(word.path.clone());
            }
        }
        paths.retain(|path| !made.contains(&path.as_path()));
        inputs.extend(paths.into_iter().map(Input));
    }
    inputs
}

/// Without quotes, and with the variables that name folders filled in.
fn expanded(offer: &Offer, scope: &Scope) -> String {
    let mut text = offer.command.replace("\\\n", " ").replace(['"', '\'', '\\', '{', '}'], "").replace('>', " > ");
    let own = scope.settings.home.root().to_string_lossy();
    let home = scope.settings.caller.var("HOME");
    for (name, value) in [("$ASH_HOME", Some(&*own)), ("$HOME", home), ("$PWD", scope.cwd.to_str())] {
        text = text.replace(name, value.unwrap_or_default());
    }
    text
}

struct Word<'a> {
    text: &'a str,
    /// What it would name, if it were a path.
    path: PathBuf,
}

/// Those of each simple command.
fn words<'a>(text: &'a str, cwd: &Path, expand_home: impl Fn(&str) -> PathBuf) -> Vec<Vec<Word<'a>>> {
    let mut folder = cwd.to_owned();
    let mut commands = Vec::new();
    for command in text.split(['\n', ';', '|', '&', '(', ')', '`']) {
        let mut words: Vec<Word> = Vec::new();
        for text in command.split(|c: char| c.is_whitespace() || "<=,:@".contains(c)).filter(|it| !it.is_empty()) {
            let written = text.find('/').filter(|_| text.starts_with('-')).map_or(text, |at| &text[at..]);
            let path = plain(&folder.join(expand_home(written)));
            if words.last().is_some_and(|before| ["cd", "pushd"].contains(&before.text)) {
                folder.clone_from(&path);
            }
            words.push(Word { text, path });
        }
        commands.push(words);
    }
    commands
}

fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components().for_each(|part| if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) });
    plain
}

impl Input {
    pub fn names(&self, path: &Path) -> bool {
        self.0.iter().count() == path.iter().count() && may_lie_in(&self.0, path)
    }
}

/// As a shell would expand it, in which `*` passes over hidden names.
fn may_lie_in(pattern: &Path, folder: &Path) -> bool {
    let mut steps = pattern.iter().map(|step| step.to_string_lossy());
    folder.iter().all(|name| {
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        steps.next().is_some_and(|step| places::matches(&step, name) && (!is_hidden || step.starts_with('.')))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the command takes the file as it is.
    fn needs(command: &str, file: &str) -> bool {
        let inputs = inputs(&words(command, "/p".as_ref(), |word| word.into()), &["/tools".into()]);
        inputs.iter().any(|input| input.names(file.as_ref()))
    }

    #[test]
    fn a_file_is_needed_unless_the_command_makes_it_first() {
        for command in [
            "install target/app /srv",
            "sudo systemctl stop app && sudo cp ./target/a* /srv; cargo build",
            "cd target; sudo -E ./app",
            "ssh host cat < /p/target/app",
            "dd if=target/app",
        ] {
            assert!(needs(command, "/p/target/app"), "{command}");
        }
        for command in [
            "git push",
            "docker build .",
            "install target/other /srv",
            "cargo build && install target/app /srv",
            "sudo rm target/app",
            "curl -o target/app a.test; target/app",
            "date > target/app && cat target/app",
        ] {
            assert!(!needs(command, "/p/target/app"), "{command}");
        }
        assert!(needs("sudo app --serve", "/tools/app") && !needs("kill app", "/tools/app"));
    }
}

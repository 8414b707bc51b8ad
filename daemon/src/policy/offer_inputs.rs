//! The files that an offered command takes as they are. If the view's version of one is not kept, the command would
//! miss it, or take the one from before the turn.

use std::path::{Path, PathBuf};

use super::{
    Offer, Scope,
    offer::{may_lie_in, plain, with_folders},
};
use crate::paths::Disk;

const PREFIXES: &str = "command doas env exec nice nohup sudo time";
/// These make no file but those that they name. After any other program, a file may have been built anew.
const PREDICTABLE: &str = "[ cat cd chmod chown cp echo install kill ln ls mkdir mv pkill printf pushd rm rmdir rsync scp \
    service sleep systemctl tee test touch true";
/// These need none of their operands.
const WRITERS: &str = "echo mkdir printf rm rmdir tee touch";
/// The last operand of these is what they make.
const COPIERS: &str = "cp install ln mv rsync scp";
/// To `rsync`, `-t` means to keep the times.
const TAKE_TARGET_FOLDER: &str = "cp install ln mv";
const ARCHIVERS: &str = "7z tar zip";
/// These build whatever they name in the project.
const MAKERS: &str = "just make ninja";
const OUTPUT_FLAGS: [&str; 4] = [">", "-o", "-O", "--output"];
const MAX_LISTED: usize = 64;

#[derive(Debug)]
pub struct Input {
    pattern: PathBuf,
    /// Whether the program reads all that is in a folder. To others, a word such as `target` may be anything.
    takes_folders: bool,
    /// If not, the command may build it first.
    pub is_certain: bool,
}

impl Input {
    pub fn names(&self, path: &Path, is_folder: bool, disk: &dyn Disk) -> bool {
        let is_it = self.pattern.iter().count() == path.iter().count() && may_lie_in(&self.pattern, path);
        is_it && (!is_folder || self.takes_folders || !disk.has(path))
    }
}

impl Offer {
    pub fn inputs(&self, scope: &Scope) -> Vec<Input> {
        let caller = &scope.settings.caller;
        let mut reader = Reader::new(&scope.cwd, &scope.project, caller.expand_home("~"), caller.search_path());
        reader.script(&with_folders(&self.command, scope));
        reader.inputs
    }
}

struct Reader {
    folder: PathBuf,
    project: PathBuf,
    home: PathBuf,
    search_path: Vec<PathBuf>,
    made: Vec<PathBuf>,
    is_certain: bool,
    inputs: Vec<Input>,
}

impl Reader {
    fn new(folder: &Path, project: &Path, home: PathBuf, search_path: Vec<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            project: project.into(),
            home,
            search_path,
            made: Vec::new(),
            is_certain: true,
            inputs: Vec::new(),
        }
    }

    fn script(&mut self, text: &str) {
        commands(text).iter().for_each(|words| self.command(words));
    }

    fn command(&mut self, words: &[String]) {
        let is_before_it = |(at, word): &(usize, &String)| {
            let is_a_user = *at > 0 && ["-u", "-g"].contains(&&*words[at - 1]);
            has(PREFIXES, word) || word.starts_with('-') || word.contains('=') || is_a_user
        };
        let Some((start, program)) = words.iter().enumerate().find(|word| !is_before_it(word)) else { return };
        let name = program.rsplit('/').next().unwrap_or(program);
        let programs = match program.contains('/') {
            true => vec![self.path(program)],
            false => self.search_path.iter().map(|folder| folder.join(program)).collect(),
        };
        programs.into_iter().for_each(|path| self.need(path, name));

        let words = &words[start..];
        let is_clone = name == "git" && words.get(1).is_some_and(|word| word == "clone");
        let operands = words.iter().position(|word| word == ">" || word == "<").unwrap_or(words.len());
        let flagged = target_folder(words).filter(|_| has(TAKE_TARGET_FOLDER, name));
        let destination =
            Some(flagged.unwrap_or(operands.saturating_sub(1))).filter(|_| has(COPIERS, name) || is_clone);
        for (at, word) in words.iter().enumerate().skip(1).filter(|(_, word)| *word != "<" && *word != ">") {
            let before = words[at - 1].as_str();
            let is_made = has(WRITERS, name) || OUTPUT_FLAGS.contains(&before) || Some(at) == destination;
            if before == "-c" && name.ends_with("sh") {
                self.script(word);
            } else if is_made && before != "<" {
                self.made.push(self.path(word));
            } else {
                let listed = expand_braces(word);
                // As in if=FILE, -d @FILE and -v FILE:/data.
                let parts = listed.iter().flat_map(|word| word.split(['=', '@', ':', ',']));
                for part in parts.filter(|part| !part.is_empty()) {
                    self.need(self.path(part), name);
                }
            }
        }
        if let ("cd" | "pushd", Some(folder)) = (name, words.get(1)) {
            self.folder = self.path(folder);
        }
        self.is_certain &= has(PREDICTABLE, name);
    }

    fn need(&mut self, pattern: PathBuf, program: &str) {
        if !self.made.contains(&pattern) {
            let is_certain = self.is_certain && !(has(MAKERS, program) && pattern.starts_with(&self.project));
            let takes_folders = has(COPIERS, program) || has(ARCHIVERS, program);
            self.inputs.push(Input { pattern, takes_folders, is_certain });
        }
    }

    fn path(&self, word: &str) -> PathBuf {
        let written = word.find('/').filter(|_| word.starts_with('-')).map_or(word, |at| &word[at..]);
        plain(&written.strip_prefix("~/").map_or_else(|| self.folder.join(written), |inner| self.home.join(inner)))
    }
}

/// Which word holds the folder in `-t DIR`, `-DtDIR` or `--target-directory=DIR`.
fn target_folder(words: &[String]) -> Option<usize> {
    const TAKE_NO_VALUE: &str = "abcCDdfHiLlnPpRrsuvx";
    words.iter().enumerate().find_map(|(at, word)| {
        let letters = word.strip_prefix('-')?.trim_start_matches(|letter| TAKE_NO_VALUE.contains(letter));
        let joined = letters.strip_prefix("-target-directory").or(letters.strip_prefix('t'))?;
        Some(at + usize::from(joined.is_empty()))
    })
}

/// The names in `a/{b,c}`. Only the first list is expanded.
fn expand_braces(word: &str) -> Vec<String> {
    match word.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
        Some((before, (listed, after))) if listed.contains(',') => {
            listed.split(',').take(MAX_LISTED).map(|name| format!("{before}{name}{after}")).collect()
        }
        _ => vec![word.into()],
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The words of each simple command, without their quotes. `<` and `>` are words.
fn commands(text: &str) -> Vec<Vec<String>> {
    let mut spaced = String::new();
    let mut quote = None;
    for c in text
        .replace("\\\n", " ")
        .replace(" 2>", " >")
        .replace(" &>", " >")
        .replace(">>", ">")
        .replace(">&", ">")
        .chars()
    {
        match (c, quote) {
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            _ => {}
        }
        match c {
            '\n' | ';' | '|' | '&' | '(' | ')' | '`' if quote.is_none() => spaced.push('\0'),
            '<' | '>' if quote.is_none() => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    let words = |command: &str| shlex::split(command).unwrap_or_else(|| command.split(' ').map(Into::into).collect());
    spaced.split('\0').map(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::fake::FakeDisk;

    /// `None` if the command does not take it, or else whether that is certain. `/usr` stands for a folder.
    fn needs(command: &str, path: &str) -> Option<bool> {
        let mut reader = Reader::new("/p".as_ref(), "/p".as_ref(), "/h".into(), vec!["/tools".into()]);
        reader.script(command);
        let disk = FakeDisk::with(&["/usr/"]);
        let naming = reader.inputs.iter().filter(|input| input.names(path.as_ref(), path == "/usr", &disk));
        naming.map(|input| input.is_certain).max()
    }

    #[test]
    fn a_file_is_needed_unless_the_command_makes_it_first() {
        for (command, expected) in [
            ("install target/app /srv", Some(true)),
            ("sudo systemctl stop app && sudo cp ./target/a* /srv; cargo build", Some(true)),
            ("cd target; sudo -u bob ./app 2>&1", Some(true)),
            ("sudo tee /srv/app < target/app", Some(true)),
            ("sudo sh -c 'dd if=\"target/app\"'", Some(true)),
            ("pip install ~/../p/target/app", Some(true)),
            ("RUSTFLAGS=-g cargo build && install target/app /srv", Some(false)),
            ("./build.sh; install target/app /srv", Some(false)),
            ("make target/app", Some(false)),
            ("install -t /srv target/app", Some(true)),
            ("install -Dt /srv target/app", Some(true)),
            ("install -oroot target/app /srv", Some(true)),
            ("cp -t/srv target/app", Some(true)),
            ("cp --target-directory=/srv target/app", Some(true)),
            ("rsync -t target/app /srv", Some(true)),
            ("cp target/{app,b} /srv", Some(true)),
            ("cp target/{a.conf,b.conf} /srv", None),
            ("cd target; awk '{print $1}' a; find . -exec wc {} +; echo | jq '{\"a\":1,\"b\":2}'", None),
            ("cp a target/app 2>/dev/null", None),
            ("docker build .", None),
            ("git commit -m 'Ignore target/app; later'", None),
            ("install target/other /srv", None),
            ("sudo rm target/app", None),
            ("curl -o target/app a.test; target/app", None),
            ("cp /bin/true target/app && cat target/app", None),
            ("date >>target/app && cat target/app", None),
        ] {
            assert_eq!(needs(command, "/p/target/app"), expected, "{command}");
        }
        assert_eq!([needs("sudo app --serve", "/tools/app"), needs("kill app", "/tools/app")], [Some(true), None]);
    }

    #[test]
    fn a_folder_is_needed_only_by_what_copies_it() {
        let commands = ["cp -r /usr /srv", "tar cf a.tar ../u*", "du -sh /*", "sudo chown -R me /usr"];
        assert_eq!(commands.map(|command| needs(command, "/usr")), [Some(true), Some(true), None, None]);
    }
}

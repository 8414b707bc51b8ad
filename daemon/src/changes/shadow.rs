//! Asks git about objects, in a bare repository of ash's own that borrows them.
//!
//! That has none of the real one's settings, hooks, attributes or refs, so nothing that the model has written decides what
//! git says. Git runs confined, and can write to nothing else.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    exec::{Duplex, Holes, Plan, Program, Service},
    files::{progress::Progress, tree},
    git::{
        folder,
        objects::{self, ObjectFile},
    },
    paths::{Level, system_folders},
    policy::Confinement,
};

const ENVIRONMENT: [(&str, &str); 5] = [
    ("PATH", "/usr/bin:/bin"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("LC_ALL", "C"),
];
const SYSTEM_GIT: &str = "/usr/bin/git";
const MAX_LIST_BYTES: usize = 256 << 20;

/// Any git will do, since it never sees the real repository's refs. It must not be one that the model could change.
pub fn find_git(search_path: &[PathBuf], is_staged: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let all = [SYSTEM_GIT.into()].into_iter().chain(search_path.iter().map(|folder| folder.join("git")));
    all.filter_map(|git| git.canonicalize().ok()).find(|git| git.is_file() && !is_staged(git))
}

/// The objects that a [`Shadow`] has.
pub struct Sources<'a> {
    /// The folder of the real repository that it borrows from. That need not exist.
    pub common: Option<&'a Path>,
    pub added: &'a [ObjectFile],
    pub hash_bytes: usize,
    /// The file that lists where the history of a shallow clone ends.
    pub shallow: PathBuf,
}

pub struct Shadow<'a> {
    folder: PathBuf,
    git: PathBuf,
    confinement: Confinement,
    is_partial: bool,
    progress: &'a Progress,
}

pub struct Question<'a> {
    pub arguments: Vec<OsString>,
    pub input: String,
    pub index: Option<&'a Path>,
    pub max_bytes: usize,
}

pub struct Answer {
    pub text: String,
    pub is_cut: bool,
}

/// The last lines that a git which failed has printed.
type Complaints = Vec<String>;

impl Question<'_> {
    pub fn new(words: &str, input: String) -> Self {
        let arguments = words.split_whitespace().map(OsString::from).collect();
        Self { arguments, input, index: None, max_bytes: MAX_LIST_BYTES }
    }
}

/// For `--stdin`: what is reached from `tips`, and not from `known`.
pub fn revisions<'a>(tips: impl IntoIterator<Item = &'a str>, known: &BTreeSet<&str>) -> String {
    tips.into_iter().map(|tip| format!("{tip}\n")).chain(known.iter().map(|known| format!("^{known}\n"))).collect()
}

impl Drop for Shadow<'_> {
    fn drop(&mut self) {
        let _ = tree::remove(&self.folder);
    }
}

impl<'a> Shadow<'a> {
    /// It is made in the set's folder, which holds the added objects too.
    pub fn new(set_folder: &Path, git: Option<&Path>, sources: &Sources, progress: &'a Progress) -> io::Result<Self> {
        let git = git.filter(|git| git.is_file()).map(Path::to_owned).or_else(|| find_git(&[], |_| false));
        let git = git.ok_or_else(|| io::Error::other("git is needed to check its data, and is not installed"))?;
        let set_folder = set_folder.canonicalize()?;
        let folder = set_folder.join(format!("shadow-{:016x}", fastrand::u64(..)));
        let real = sources.common.and_then(|common| common.join("objects").canonicalize().ok());
        let mut readable = system_folders();
        readable.extend(git.ancestors().nth(2).filter(|prefix| prefix.parent().is_some()).map(Path::to_owned));
        readable.extend(real.iter().flat_map(|real| objects::borrowed_from(real)));
        // A large one that was moved is still in its old place.
        readable.extend(
            sources.added.iter().filter_map(|it| it.file.canonicalize().ok()).filter(|it| !it.starts_with(&set_folder)),
        );
        readable.extend(real.iter().cloned().chain([set_folder, git.clone()]));
        let confinement = Confinement::for_own_git(Level::available(), readable, folder.clone());
        let confinement = confinement.ok_or_else(|| io::Error::other("git cannot be confined to check its data"))?;
        let shadow =
            Self { folder, git, confinement, is_partial: sources.common.is_some_and(folder::is_partial), progress };
        shadow.make(sources, real).map(|()| shadow)
    }

    fn make(&self, sources: &Sources, real: Option<PathBuf>) -> io::Result<()> {
        ["refs", "objects/info"].into_iter().try_for_each(|name| fs::create_dir_all(self.folder.join(name)))?;
        fs::write(self.folder.join("HEAD"), "ref: refs/heads/none\n")?;
        let format = if sources.hash_bytes == 32 { "sha256" } else { "sha1" };
        let settings = "[core]\nrepositoryFormatVersion = 1\nbare = true\ncommitGraph = false\nquotePath = false\n";
        fs::write(self.folder.join("config"), format!("{settings}[extensions]\nobjectFormat = {format}\n"))?;
        if let Some(real) = real {
            fs::write(self.folder.join("objects/info/alternates"), real.as_os_str().as_bytes())?;
        }
        if sources.shallow.is_file() {
            fs::copy(&sources.shallow, self.folder.join("shallow"))?;
        }
        for ObjectFile { name, file } in sources.added.iter().filter(|object| object.name.starts_with("objects")) {
            let link = self.folder.join(name);
            fs::create_dir_all(link.parent().unwrap_or(&self.folder))?;
            symlink(file.canonicalize()?, link)?;
        }
        Ok(())
    }

    /// It blocks. `None` if git says no, as when an object is missing.
    pub fn ask(&self, question: Question) -> io::Result<Option<Answer>> {
        self.run(question).map(Result::ok)
    }

    fn run(&self, question: Question) -> io::Result<Result<Answer, Complaints>> {
        let mut env: Vec<_> = ENVIRONMENT.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        env.push(("GIT_DIR".into(), self.folder.clone().into()));
        env.extend(question.index.map(|index| ("GIT_INDEX_FILE".into(), index.into())));
        let program = Program {
            program: self.git.clone(),
            argv: ["git".into()].into_iter().chain(question.arguments).collect(),
            env,
            holes: Holes::find(&self.confinement),
            confinement: Some(self.confinement.clone()),
        };
        let plan = Plan::new(self.folder.clone(), vec![program]);
        tokio::runtime::Handle::try_current().map_err(io::Error::other)?.block_on(async {
            tokio::select! {
                answer = converse(&plan, &question.input, question.max_bytes) => answer,
                error = interruption(self.progress) => Err(error),
            }
        })
    }

    /// `name` is that of a pack's index among the added objects.
    pub fn is_pack_sound(&self, name: &Path) -> io::Result<bool> {
        let mut question = Question::new("index-pack --verify", String::new());
        question.arguments.push(self.folder.join(name).with_extension("pack").into());
        Ok(self.ask(question)?.is_some())
    }

    /// Whether `git fsck` finds an added object malformed. It must borrow none, or git would read them all.
    pub fn has_malformed_object(&self) -> io::Result<bool> {
        let complaints = self.run(Question::new("fsck --no-dangling --no-progress", String::new()))?.err();
        // A tree's `.gitmodules` or `.gitattributes` may be an object that the real repository has.
        let is_fault =
            |line: &String| (line.starts_with("error") || line.starts_with("fatal")) && !line.contains("Missing: ");
        Ok(complaints.is_some_and(|complaints| complaints.iter().any(is_fault)))
    }

    /// Those of these objects that it has. One of `commits` counts only if it is one.
    pub fn present<'h>(&self, hashes: &BTreeSet<&'h str>, commits: &BTreeSet<&str>) -> io::Result<BTreeSet<&'h str>> {
        let question = Question::new("cat-file --batch-check", revisions(hashes.iter().copied(), &BTreeSet::new()));
        let answer = self.ask(question)?.ok_or_else(|| io::Error::other("git cannot read the repository's objects"))?;
        let is_present = |(hash, line): &(&&str, &str)| match line.split(' ').nth(1) {
            Some("commit") => true,
            Some("tree" | "blob" | "tag") => !commits.contains(**hash),
            _ => false,
        };
        Ok(hashes.iter().zip(answer.text.lines()).filter(is_present).map(|(hash, _)| *hash).collect())
    }

    /// Whether all that these objects lead to is there, and matches its hash. What `known` leads to is taken to.
    pub fn is_whole(&self, present: &BTreeSet<&str>, known: &BTreeSet<&str>) -> io::Result<bool> {
        let missing = if self.is_partial { "allow-any" } else { "error" };
        let words = format!("rev-list --ignore-missing --verify-objects --missing={missing} --quiet --stdin");
        Ok(self.ask(Question::new(&words, revisions(present.iter().copied(), known)))?.is_some())
    }
}

async fn converse(plan: &Plan, input: &str, max_bytes: usize) -> io::Result<Result<Answer, Complaints>> {
    let (git, Duplex { input: mut writer, output: reader }) = Service::converse(plan).await?;
    let write = async {
        // Git may fail before it has read it all, and its status says so.
        let _ = writer.write_all(input.as_bytes()).await;
        drop(writer);
        std::future::pending().await
    };
    let mut printed = Vec::new();
    let mut reader = reader.take(max_bytes as u64 + 1);
    tokio::select! {
        _ = reader.read_to_end(&mut printed) => {}
        () = write => {}
    }
    let answer = Answer { is_cut: printed.len() > max_bytes, text: String::from_utf8_lossy(&printed).into() };
    if answer.is_cut {
        return Ok(Ok(answer));
    }
    git.ended().await;
    match git.exit_code() {
        Some(0) => Ok(Ok(answer)),
        Some(1..=128) => Ok(Err(git.last_lines(100))),
        _ => Err(io::Error::other(format!("git could not check its data ({})", git.ending().unwrap_or_default()))),
    }
}

async fn interruption(progress: &Progress) -> io::Error {
    loop {
        if let Err(error) = progress.go_on() {
            return error;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

//! Reads every version of a secret file that a repository holds, the newest first, with a confined git.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Join, join},
    net::unix::pipe,
    sync::watch,
    task::block_in_place,
    time::{Instant, timeout},
};

use super::{
    files,
    history_state::{History, State},
    project::Project,
};
use crate::{
    config::Settings,
    domain::change_time,
    exec::{self, Holes, Plan, Program, Service},
    git, mask,
    paths::{Facts, RealDisk, Repository, secrets::Secrets},
    policy::{self, Process, Scope},
};

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// So many of the newest commits mark where the next search may stop.
const REMEMBERED_COMMITS: usize = 100;
/// What is there now. A file that has not changed for years would come last in the history.
const LIST_NEWEST: &str = "rev-list --objects --no-walk --ignore-missing --missing=allow-any --indexed-objects HEAD";
/// Every change, since a list of objects gives each under one name alone.
const LIST_CHANGES: &str = "-c core.quotePath=false -c log.showSignature=false log --ignore-missing --all --reflog --root -c \
                            --raw --no-abbrev --no-renames --no-color -O/dev/null --format=%H ORIG_HEAD MERGE_HEAD";
/// They are passed as arguments.
const MAX_FETCHED: usize = 1000;

/// Starts one if the repository has changed. `None` if it is none, or if no git can be run confined.
pub fn search(project: &Arc<Project>, work_tree: &Path, settings: &Settings) -> Option<History> {
    let folder = if Repository::is_git_folder(work_tree) { work_tree.into() } else { work_tree.join(".git") };
    let usual = Repository { own: folder.clone(), common: folder, points_back: true };
    let repository = Repository::of(work_tree, &Secrets::at_least(settings)).unwrap_or(usual);
    let changed = Some(last_change(&repository)?);
    let mut histories = project.histories();
    let mut earlier_commits = Vec::new();
    if let Some(earlier) = histories.get(&repository.own) {
        match &*earlier.state.borrow() {
            State::Done(commits) if earlier.changed != changed => earlier_commits.clone_from(commits),
            State::Failed if earlier.changed != changed => {}
            _ => return Some(earlier.clone()),
        }
    }
    let scope = Scope::new(settings, Facts::gather(settings, &settings.home.scratch().join("none"), None), &RealDisk);
    let known = earlier_commits.iter().map(|commit| format!("^{commit}"));
    let search = Search {
        lists: [
            plan(words(LIST_NEWEST).chain(["--".into()]), &repository, &scope)?,
            plan(
                words(LIST_CHANGES).chain(fetched(&repository)).chain(known).chain(["--".into()]),
                &repository,
                &scope,
            )?,
        ],
        read: plan(words("cat-file --batch"), &repository, &scope)?,
        project: project.clone(),
        work_tree: work_tree.into(),
    };
    let (report, state) = watch::channel(State::Searching);
    tokio::spawn(async move {
        report.send_replace(match timeout(TIME_LIMIT, search.run()).await {
            Ok(Ok(commits)) => {
                State::Done(commits.into_iter().chain(earlier_commits).take(REMEMBERED_COMMITS).collect())
            }
            _ => State::Failed,
        });
    });
    let history = History { began: Instant::now(), changed, state };
    histories.insert(repository.own, history.clone());
    Some(history)
}

fn words(line: &str) -> impl Iterator<Item = String> {
    line.split_whitespace().map(String::from)
}

/// The commits of the last fetch. No branch need lead to them, and git reads only the first as `FETCH_HEAD`.
fn fetched(repository: &Repository) -> Vec<String> {
    let listed = files::read(&repository.own.join("FETCH_HEAD")).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let ids = listed.lines().filter_map(|line| line.split('\t').next());
    let is_id = |id: &&str| [40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    ids.filter(is_id).take(MAX_FETCHED).map(String::from).collect()
}

/// New content takes a new object, and that changes a folder of objects.
fn last_change(Repository { own, common, .. }: &Repository) -> Option<SystemTime> {
    let folders = fs::read_dir(common.join("objects")).ok()?.flatten().filter_map(|entry| entry.metadata().ok());
    let pointers = [own.join("index"), own.join("logs/HEAD"), common.join("FETCH_HEAD"), common.join("refs/stash")];
    let pointers = pointers.iter().filter_map(|file| file.metadata().ok());
    folders.chain(pointers).map(|status| change_time(&status)).max()
}

fn plan(arguments: impl Iterator<Item = String>, repository: &Repository, scope: &Scope) -> Option<Plan> {
    let borrowed = git::objects::borrowed_from(&repository.common.join("objects"));
    let Process { program, argv, confinement, .. } =
        policy::read_repository(arguments.map(OsString::from), repository, &borrowed, scope)?;
    let mut env = exec::environment(&program, scope.settings, &scope.scratch, &[]);
    // It cannot read the user's settings, and would stop at them.
    env.retain(|(name, _)| !["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_SYSTEM"].contains(&name.as_str()));
    Some(Plan::new(
        "/".into(),
        vec![Program { program, argv, env, holes: Holes::find(confinement.as_ref()?), confinement }],
    ))
}

struct Search {
    lists: [Plan; 2],
    read: Plan,
    project: Arc<Project>,
    work_tree: PathBuf,
}

impl Search {
    /// Returns the newest commits.
    async fn run(self) -> io::Result<Vec<String>> {
        let mut reader = None;
        let mut commits = Vec::new();
        let mut read = HashSet::new();
        for list in &self.lists {
            let (lister, listing) = Service::converse(list).await?;
            let mut lines = BufReader::with_capacity(64 << 10, listing.output).split(b'\n');
            while let Some(line) = lines.next_segment().await? {
                let Some((id, path)) = listed_file(&line) else {
                    if !line.is_empty() && commits.len() < REMEMBERED_COMMITS {
                        commits.push(String::from_utf8_lossy(&line).into());
                    }
                    continue;
                };
                if !mask::is_secret_path(path) || !files::may_hold_values(path) || !read.insert(id.to_vec()) {
                    continue;
                }
                if reader.is_none() {
                    let (service, pipes) = Service::converse(&self.read).await?;
                    reader = Some((service, BufReader::new(join(pipes.output, pipes.input))));
                }
                if let Some((_, stream)) = &mut reader
                    && let Some(content) = blob(stream, id).await?
                {
                    block_in_place(|| self.project.add_version(&self.work_tree.join(path), &content));
                }
            }
            lister.ended().await;
            if lister.exit_code() != Some(0) {
                return Err(io::Error::other("git failed"));
            }
        }
        Ok(commits)
    }
}

/// The id and the path in `ID PATH`, or in `:MODES OLD_IDS ID STATUS<tab>PATH`. `None` for the line of a commit.
fn listed_file(line: &[u8]) -> Option<(&[u8], &Path)> {
    let is_change = line.starts_with(b":");
    let at = line.iter().position(|byte| *byte == if is_change { b'\t' } else { b' ' })?;
    let id = if is_change { line[..at].rsplit(|byte| *byte == b' ').nth(1)? } else { &line[..at] };
    let path = &line[at + 1..];
    // The escapes within the quotes make no name more or less secret.
    let unquoted = path.strip_prefix(b"\"").and_then(|inner| inner.strip_suffix(b"\""));
    Some((id, Path::new(OsStr::from_bytes(unquoted.unwrap_or(path)))))
}

/// `None` for what is missing, large or no file.
async fn blob(stream: &mut BufReader<Join<pipe::Receiver, pipe::Sender>>, id: &[u8]) -> io::Result<Option<Vec<u8>>> {
    stream.write_all(&[id, b"\n"].concat()).await?;
    let mut header = String::new();
    stream.read_line(&mut header).await?;
    let (kind, size) = match header.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "missing"] => return Ok(None),
        [_, kind, size] => (kind, size.parse::<u64>().map_err(io::Error::other)?),
        _ => return Err(io::ErrorKind::UnexpectedEof.into()),
    };
    // A newline follows it.
    let mut body = stream.take(size.saturating_add(1));
    if kind != "blob" || size > files::MAX_BYTES {
        return tokio::io::copy(&mut body, &mut tokio::io::sink()).await.map(|_| None);
    }
    let mut content = Vec::new();
    body.read_to_end(&mut content).await?;
    content.pop();
    Ok(Some(content))
}

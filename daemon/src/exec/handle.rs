//! The daemon's end of a supervisor.

use std::{
    fs, io,
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    process::Stdio,
    sync::atomic::{AtomicU64, Ordering},
};

use tokio::{io::AsyncWriteExt, process::Command, sync::watch};

use super::{
    family,
    plan::{Order, Plan},
    tag::Tag,
};
use crate::files::descriptors;

pub const SUPERVISOR_FLAG: &str = "--supervise";
/// In a view's work folder, for as long as a process of the view may live. It holds their tag.
pub(super) const RUNNING: &str = "running";

/// Dropping it ends every process that it has started.
pub struct Supervisor {
    lifeline: UnixStream,
    pid: u32,
    tag: Tag,
    calls: AtomicU64,
    /// Set once it and all its processes have ended.
    gone: watch::Receiver<bool>,
}

impl Supervisor {
    /// It blocks. Loading the program takes a millisecond or two more, in which a plan can be made.
    pub fn start() -> io::Result<Self> {
        let (lifeline, theirs) = UnixStream::pair()?;
        let mut command = Command::new(own_program()?);
        command.arg0("ashd").arg(SUPERVISOR_FLAG).env_clear();
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let pid = child.id().unwrap_or_default();
        let tag = Tag::for_supervisor();
        let (has_gone, gone) = watch::channel(false);
        tokio::spawn(async move {
            if !child.wait().await.is_ok_and(|status| status.success()) {
                let _ = tokio::task::spawn_blocking(move || family::end_tagged(|it| it.has_same_supervisor(tag))).await;
            }
            has_gone.send_replace(true);
        });
        Ok(Self { lifeline, pid, tag, calls: AtomicU64::new(0), gone })
    }

    /// Returns the call's own socket. The report comes over it, and closing it ends the call.
    pub(super) async fn order(
        &self,
        plan: &Plan,
        stdin: Option<OwnedFd>,
        stdout: OwnedFd,
        stderr: OwnedFd,
    ) -> io::Result<tokio::net::UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut passed = vec![theirs.into(), stdout, stderr];
        passed.extend(stdin);
        descriptors::send(&self.lifeline, &Vec::from_iter(passed.iter().map(OwnedFd::as_fd)))?;
        drop(passed);
        let tag = self.tag.for_call(self.calls.fetch_add(1, Ordering::Relaxed));
        let mut line = serde_json::to_vec(&Order { plan, tag })?;
        line.push(b'\n');
        ours.set_nonblocking(true)?;
        let mut socket = tokio::net::UnixStream::from_std(ours)?;
        socket.write_all(&line).await?;
        Ok(socket)
    }

    /// Has it end every process, and then itself. This does not wait.
    pub fn end(&self) {
        let _ = self.lifeline.shutdown(Shutdown::Both);
    }

    pub fn is_gone(&self) -> bool {
        *self.gone.borrow()
    }

    pub(super) async fn gone(&self) {
        let _ = self.gone.clone().wait_for(|is_gone| *is_gone).await;
    }

    /// Those that its calls have left running.
    pub fn processes(&self) -> Vec<i32> {
        family::descendants_of(self.pid.cast_signed())
            .into_iter()
            .filter(|member| member.is_alive)
            .map(|member| member.pid)
            .collect()
    }

    /// The daemon's way to a path as the supervisor's mounts show it.
    pub fn path_to(&self, path: &Path) -> PathBuf {
        Path::new(&format!("/proc/{}/root", self.pid)).join(path.strip_prefix("/").unwrap_or(path))
    }
}

/// Ends the processes of a view whose supervisor was killed. The caller holds the work folder's lock.
pub fn end_strays(work_folder: &Path) {
    let file = work_folder.join(RUNNING);
    if let Some(tag) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        family::end_tagged(|it| it.has_same_supervisor(tag));
        let _ = fs::remove_file(file);
    }
}

/// On Linux, this very program even after an upgrade has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

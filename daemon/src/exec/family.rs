//! The processes that descend from this one. As their subreaper, it stays their ancestor whatever they do.

use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, path::PathBuf, time::Duration};

use nix::{
    sys::{
        signal::{Signal, kill, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, getpgrp},
};

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view is bounded"))]
pub struct Member {
    pub pid: i32,
    is_running: bool,
    parent: i32,
    pub group: i32,
    pub threads: u64,
    pub resident_pages: u64,
}

impl Member {
    fn read(pid: i32) -> Option<Self> {
        // A process may give itself a name that is not text.
        let stat = String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned();
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self {
            pid,
            is_running: !matches!(*fields.first()?, "T" | "t" | "Z"),
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            threads: fields.get(17)?.parse().ok()?,
            resident_pages: fields.get(21)?.parse().ok()?,
        })
    }
}

pub fn descendants() -> Vec<Member> {
    let mut children = HashMap::<_, Vec<_>>::new();
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    for member in pids.filter_map(|entry| Member::read(entry.file_name().to_str()?.parse().ok()?)) {
        children.entry(member.parent).or_default().push(member);
    }
    let (mut found, mut next) = (children.remove(&Pid::this().as_raw()).unwrap_or_default(), 0);
    while let Some(parent) = found.get(next).map(|member: &Member| member.pid) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found
}

/// For a process or a thread.
#[cfg(target_os = "linux")]
pub fn is_descendant(pid: i32) -> bool {
    let mut line = std::iter::successors(Member::read(pid), |member| Member::read(member.parent));
    line.any(|member| member.parent == Pid::this().as_raw())
}

/// A link in `/proc` to each file that the process has open for writing.
pub fn open_for_writing(pid: i32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let writes = |link: &fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    descriptors.filter(writes).map(|link| link.path()).collect()
}

/// Returns them once all have stopped. One that is busy in the kernel is not waited for long.
pub fn stop_all() -> Vec<Member> {
    const TRIES: usize = 20;
    let mut members = descendants();
    for _ in 0..TRIES {
        if !members.iter().any(|member| member.is_running) {
            break;
        }
        signal_all(&members, Signal::SIGSTOP);
        std::thread::sleep(Duration::from_millis(2));
        members = descendants();
    }
    members
}

pub fn kill_all(members: &[Member]) {
    signal_all(members, Signal::SIGKILL);
}

/// By group too, which catches those that were forked since the list was made.
fn signal_all(members: &[Member], signal: Signal) {
    let mut groups: Vec<_> = members.iter().map(|member| member.group).collect();
    groups.sort_unstable();
    groups.dedup();
    groups.retain(|&group| group > 1 && group != getpgrp().as_raw());
    groups.into_iter().for_each(|group| _ = killpg(Pid::from_raw(group), signal));
    members.iter().for_each(|member| _ = kill(Pid::from_raw(member.pid), signal));
}

/// Returns once none is left.
pub fn end_all() {
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status == WaitStatus::StillAlive {
            kill_all(&descendants());
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

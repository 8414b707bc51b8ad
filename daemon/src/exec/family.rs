//! The processes that descend from this one. As their subreaper, it stays their ancestor whatever they do.

use std::{collections::HashMap, fs, os::unix::fs::DirEntryExt, time::Duration};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, getpgrp},
};

use rustix::process::{WaitId, WaitIdOptions, waitid};

use super::tag::Tag;

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only a view is bounded"))]
pub struct Member {
    pub pid: i32,
    is_running: bool,
    /// A zombie is not, unless only its first thread has ended.
    pub is_alive: bool,
    pub parent: i32,
    pub group: i32,
    pub threads: u64,
    pub resident_pages: u64,
    /// In ticks since the boot.
    started: u64,
}

impl Member {
    fn read(pid: i32) -> Option<Self> {
        // A process may give itself a name that is not text.
        let stat = String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned();
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self {
            pid,
            is_running: !matches!(*fields.first()?, "T" | "t" | "Z"),
            is_alive: *fields.first()? != "Z" || *fields.get(17)? != "1",
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            threads: fields.get(17)?.parse().ok()?,
            resident_pages: fields.get(21)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }
}

/// Each id with the inode of its folder in `/proc`, which a later process with that id does not have.
fn listed() -> impl Iterator<Item = (i32, u64)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino())))
}

fn all() -> impl Iterator<Item = Member> {
    listed().filter_map(|(pid, _)| Member::read(pid))
}

/// For looking often. Reading every process of a desktop ten times a second would take a good part of a core.
#[cfg(target_os = "linux")]
#[derive(Default)]
pub struct Census {
    /// Those that began before this process, and so can never descend from it.
    older: std::collections::HashSet<(i32, u64)>,
}

#[cfg(target_os = "linux")]
impl Census {
    pub fn descendants(&mut self) -> Vec<Member> {
        let this = Pid::this().as_raw();
        let started = Member::read(this).map_or(0, |this| this.started);
        let mut younger = Vec::new();
        for process in listed() {
            if !self.older.contains(&process)
                && let Some(member) = Member::read(process.0)
            {
                if member.started < started {
                    self.older.insert(process);
                } else {
                    younger.push(member);
                }
            }
        }
        descending_from(this, younger)
    }
}

pub fn descendants() -> Vec<Member> {
    descendants_of(Pid::this().as_raw())
}

pub fn descendants_of(ancestor: i32) -> Vec<Member> {
    descending_from(ancestor, all())
}

fn descending_from(ancestor: i32, processes: impl IntoIterator<Item = Member>) -> Vec<Member> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for member in processes {
        children.entry(member.parent).or_default().push(member);
    }
    let mut found = children.remove(&ancestor).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|member: &Member| member.pid) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found
}

/// It costs one system call, since any descendant has an ancestor that is a child.
pub fn descendants_exist() -> bool {
    let looking = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    !matches!(waitid(WaitId::All, looking), Err(rustix::io::Errno::CHILD))
}

/// The living descendants that no other call than this one has tagged. With `None`, all.
pub fn of_call(call: Option<Tag>) -> Vec<Member> {
    let is_of_another = |member: &Member| {
        call.is_some_and(|call| Tag::of(member.pid).is_some_and(|tag| tag != call && tag.has_same_supervisor(call)))
    };
    descendants().into_iter().filter(|member| member.is_alive && !is_of_another(member)).collect()
}

/// For a process or a thread.
#[cfg(target_os = "linux")]
pub fn is_descendant(pid: i32) -> bool {
    let mut line = std::iter::successors(Member::read(pid), |member| Member::read(member.parent));
    line.any(|member| member.parent == Pid::this().as_raw())
}

/// Returns them once all have stopped. One that is busy in the kernel is not waited for long.
pub fn stop_all(call: Option<Tag>) -> Vec<Member> {
    const TRIES: usize = 20;
    let mut members = of_call(call);
    for tries in 0..TRIES {
        // One may have stopped only for its tracer.
        if members.is_empty() || (tries > 0 && !members.iter().any(|member| member.is_running)) {
            break;
        }
        signal_all(&members, Signal::SIGSTOP);
        std::thread::sleep(Duration::from_millis(2));
        members = of_call(call);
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

/// For the processes of a supervisor that has died, which descend from nobody now. Returns once none is left.
pub fn end_tagged(is_meant: impl Fn(Tag) -> bool) {
    const TRIES: usize = 2000;
    for _ in 0..TRIES {
        let members: Vec<_> =
            all().filter(|member| member.is_alive && Tag::of(member.pid).is_some_and(&is_meant)).collect();
        if members.is_empty() {
            return;
        }
        kill_all(&members);
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_census_finds_a_new_child_and_remembers_only_older_processes() {
        let mut census = Census::default();
        census.descendants();
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let pid = child.id().cast_signed();
        for _ in 0..2 {
            assert!(census.descendants().iter().any(|member| member.pid == pid));
        }
        child.wait().unwrap();
        assert!(!census.descendants().iter().any(|member| member.pid == pid));
        let remembers = |pid| census.older.iter().any(|process| process.0 == pid);
        assert_eq!([1, Pid::this().as_raw(), pid].map(remembers), [true, false, false]);
    }
}

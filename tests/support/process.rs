//! Watching processes from outside, since a tool's process may be unable to leave any other trace.

use std::fs;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::until;

/// A zombie counts as gone, as in a container nothing may ever reap it. Its sockets stay open until its last thread ends.
pub fn alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !(status.contains("State:\tZ") && status.contains("Threads:\t1\n")))
}

/// Whether it is waiting for something, and its group has its terminal.
pub(super) fn sleeps_in_the_foreground(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name: Vec<_> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
    let [state, _parent, group, _session, _terminal, foreground_group, ..] = after_name[..] else { panic!("{stat}") };
    state == "S" && group == foreground_group
}

pub fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid.try_into().unwrap()), signal).unwrap();
}

#[track_caller]
pub fn kill_daemon(pid: u32) {
    signal(pid, Signal::SIGKILL);
    until("the daemon dies", || !alive(pid));
}

/// An argument for `sleep` that outlasts any wait and that no other test uses.
pub struct Sleep {
    pub seconds: String,
}

impl Sleep {
    pub fn new() -> Self {
        Self { seconds: format!("120.{}", fastrand::u64(..)) }
    }

    /// How many processes are sleeping for this long.
    pub fn running(&self) -> usize {
        self.pids().len()
    }

    pub fn pids(&self) -> Vec<u32> {
        let wanted = format!("sleep\0{}\0", self.seconds);
        let pids =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|pid| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(wanted.as_bytes())))
            .collect()
    }
}

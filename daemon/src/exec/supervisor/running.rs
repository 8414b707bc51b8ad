//! Says what a call has left running.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use nix::unistd::Pid;

use super::children::Children;
use crate::exec::{Running, family};

/// Time for the last stage of a pipeline to end, and for what was started last to become its program.
const GRACE: Duration = Duration::from_millis(20);

/// Each stands for its own descendants too.
pub fn list(children: &Children) -> Vec<Running> {
    static LISTED: std::sync::Mutex<Vec<i32>> = std::sync::Mutex::new(Vec::new());
    let tops = || {
        let members = family::descendants().into_iter();
        Vec::from_iter(members.filter(|it| it.parent == Pid::this().as_raw() && it.is_alive).map(|it| it.pid))
    };
    let mut listed = LISTED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    if !children.any() {
        return Vec::new();
    }
    let mut pids = tops();
    if pids.iter().any(|pid| !listed.contains(pid)) {
        let began = Instant::now();
        while children.any() && began.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(1));
        }
        pids = tops();
    }
    // A look can miss a process that is just handing over to its child.
    while pids.is_empty() && children.any() {
        thread::sleep(Duration::from_millis(1));
        pids = tops();
    }
    listed.clone_from(&pids);
    pids.into_iter().map(|pid| Running { pid, command: command_of(pid) }).collect()
}

fn command_of(pid: i32) -> String {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = String::from_utf8_lossy(&words).replace('\0', " ");
    words.trim().trim_start_matches("bash --noprofile --norc -c -- ").into()
}

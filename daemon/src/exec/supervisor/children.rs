//! The supervisor's children. One thread reaps them all, since orphans come to it at any time.

use std::{
    collections::HashMap,
    io,
    process::{ChildStdout, Command},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError, mpsc},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use rustix::process::{WaitId, WaitIdOptions, WaitOptions, wait, waitid};

use crate::exec::{Exit, family, tag::Tag};

/// What a server gets to end in once its input has closed, and again after SIGTERM.
const TIME_TO_END: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Children {
    wound_down: OnceLock<()>,
    state: Mutex<State>,
    reaper: OnceLock<Thread>,
}

#[derive(Default)]
struct State {
    /// Who waits for each program of a plan.
    waiting: HashMap<Pid, mpsc::Sender<Exit>>,
    /// The process groups that calls have begun with, until their call is over.
    groups: Vec<(Pid, Tag)>,
    is_closed: bool,
    spares_daemons: bool,
    allows_time_to_end: bool,
}

pub struct Spawned {
    pub stdout: Option<ChildStdout>,
    pub exit: mpsc::Receiver<Exit>,
}

impl Children {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_reaping(&'static self) {
        self.reaper.get_or_init(|| thread::spawn(|| self.reap()).thread().clone());
    }

    fn reap(&self) {
        loop {
            // It only looks. A spawn that fails reaps its own child, under the lock.
            let _ = waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            let mut state = match self.state.try_lock() {
                Ok(state) => state,
                Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => {
                    // The spawn that has the lock may be waiting for a child which has stopped for its tracer.
                    #[cfg(target_os = "linux")]
                    crate::exec::intercept::deliver_stops();
                    thread::sleep(Duration::from_micros(50));
                    continue;
                }
            };
            let (pid, status) = match wait(WaitOptions::NOHANG) {
                Ok(Some(ended)) => ended,
                Err(rustix::io::Errno::CHILD) => {
                    drop(state);
                    thread::park();
                    continue;
                }
                _ => continue,
            };
            let pid = pid.as_raw_nonzero().get();
            #[cfg(target_os = "linux")]
            crate::exec::intercept::deliver(pid, status.as_raw());
            if !status.stopped()
                && let Some(waiting) = state.waiting.remove(&Pid::from_raw(pid))
            {
                let signal = || Exit::Signal(status.terminating_signal().unwrap_or(0));
                let exit = status.exit_status().map_or_else(signal, Exit::Code);
                let _ = waiting.send(exit);
            }
        }
    }

    /// `is_wanted` is asked under the lock, so that a call that is being ended starts nothing behind that.
    pub fn spawn(&self, command: &mut Command, tag: Tag, is_wanted: impl FnOnce() -> bool) -> io::Result<Spawned> {
        let mut state = self.state();
        if state.is_closed || !is_wanted() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.reaper.get().inspect(|reaper| reaper.unpark());
        let mut child = command.spawn()?;
        let pid = Pid::from_raw(child.id().cast_signed());
        let (sender, exit) = mpsc::channel();
        state.waiting.insert(pid, sender);
        state.groups.push((pid, tag));
        Ok(Spawned { stdout: child.stdout.take(), exit })
    }

    /// Must come before processes are stopped. One that is stopped before it runs its program would keep the lock for ever.
    pub fn wait_for_spawn(&self) {
        drop(self.state());
    }

    pub fn any(&self) -> bool {
        family::descendants_exist()
    }

    /// Nothing starts after this.
    pub fn close(&self) {
        self.state().is_closed = true;
    }

    pub fn allow_time_to_end(&self) {
        self.state().allows_time_to_end = true;
    }

    /// Gives the processes their time to end, if they are allowed any. Every caller waits, and only one sends SIGTERM.
    pub fn wind_down(&self) {
        if !self.state().allows_time_to_end {
            return;
        }
        self.wound_down.get_or_init(|| {
            if !self.all_end_in_time() {
                self.terminate();
                self.all_end_in_time();
            }
        });
    }

    fn all_end_in_time(&self) -> bool {
        let deadline = Instant::now() + TIME_TO_END;
        while self.any() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        !self.any()
    }

    /// Each process gets the signal once, as a second may cut its handler short.
    fn terminate(&self) {
        let leaders = Vec::from_iter(self.state().groups.iter().map(|(leader, _)| *leader));
        for member in family::descendants() {
            if !leaders.contains(&Pid::from_raw(member.group)) {
                let _ = kill(Pid::from_raw(member.pid), Signal::SIGTERM);
            }
        }
        for leader in leaders {
            let _ = killpg(leader, Signal::SIGTERM);
        }
    }

    /// Ends the call's process groups, and from now on leaves alone what has made a session of its own.
    pub fn spare_daemons(&self, tag: Tag) {
        self.state().spares_daemons = true;
        self.kill_groups(|it| it == tag);
    }

    /// Returns once none of the call's processes is left, and whether there were any.
    pub fn end_call(&self, tag: Tag) -> bool {
        let mut were_any = self.any() && !family::of_call(Some(tag)).is_empty();
        self.kill_groups(|it| it == tag);
        while self.any() {
            let members = family::of_call(Some(tag));
            if members.is_empty() && family::descendants().iter().any(|member| member.is_alive) {
                break;
            }
            were_any |= !members.is_empty();
            family::kill_all(&members);
            thread::sleep(Duration::from_millis(1));
        }
        were_any
    }

    /// Returns once no process is left.
    pub fn end_all(&self) {
        // The number of a group that has ended may be another's by now, so only those of running programs are used.
        let mut state = self.state();
        let State { waiting, groups, spares_daemons, .. } = &mut *state;
        groups.retain(|(leader, _)| waiting.contains_key(leader));
        let spares_daemons = *spares_daemons;
        drop(state);
        self.kill_groups(|_| true);
        while !spares_daemons && self.any() {
            family::kill_all(&family::descendants());
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn kill_groups(&self, is_meant: impl Fn(Tag) -> bool) {
        let mut state = self.state();
        let State { waiting, groups, .. } = &mut *state;
        for (leader, _) in groups.extract_if(.., |(_, tag)| is_meant(*tag)) {
            let _ = killpg(leader, Signal::SIGKILL);
            if waiting.contains_key(&leader) {
                let _ = kill(leader, Signal::SIGKILL);
            }
        }
    }
}

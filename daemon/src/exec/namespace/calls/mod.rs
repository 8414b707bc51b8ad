//! The system calls of a view that the supervisor looks at, so that they do what they would do on the machine.

mod connections;
mod files;
mod folders;
mod git_index;
mod git_objects;
mod linked_files;
mod numbers;
mod programs;
mod signals;
mod toolchain_links;

use std::{io, sync::Arc};

pub use folders::give_up_renames;
use numbers::Asked;
pub use signals::Signals;

use super::{CallMounts, Layout, shared::Shared};
use crate::exec::{
    intercept::{Answer, Handler, Interceptor},
    system_call::{Reply, SystemCall},
};

struct Calls {
    shared: &'static Shared,
    mounts: Arc<CallMounts>,
    signals: Signals,
    files: files::Files,
    programs: programs::Programs,
}

/// For the processes that this thread starts. `None` if there is nothing to look at.
pub fn intercept(
    shared: &'static Shared,
    layout: &Layout,
    mounts: Arc<CallMounts>,
    signals: Signals,
) -> io::Result<Option<Interceptor>> {
    let Some(filters) = numbers::filters(layout, signals)? else { return Ok(None) };
    let files = files::Files::new(shared, layout, mounts.clone());
    let calls = Calls { shared, mounts, signals, files, programs: programs::Programs::default() };
    Ok(Some(Interceptor::start(filters, calls)))
}

impl Handler for Calls {
    fn answer(&mut self, call: SystemCall) -> Answer {
        let files = &mut self.files;
        let answer = match Asked::of(&call) {
            Some(Asked::Rename(from, to)) => files.rename(&call, from, to),
            Some(Asked::Link(from, to)) => files.link(&call, from, to),
            Some(Asked::Unlink(name)) => files.unlink(&call, name),
            Some(Asked::RemoveFolder(name)) => files.remove_folder(&call, name),
            Some(Asked::Change(name, aspect)) => files.change(&call, name, aspect),
            Some(Asked::Empty(name)) => files.empty(&call, name),
            Some(Asked::DateNow(name)) => files.date_now(&call, name),
            Some(Asked::Copy { from, to }) => files.copy(&call, from, to).map(Answer::Now),
            Some(Asked::Connect) => connections::connect(&call, self.shared, &self.mounts),
            Some(Asked::Signal) => Some(Answer::Now(self.signals.send(&call, self.shared))),
            None => None,
        };
        answer.unwrap_or(Answer::Now(Reply::GoOn))
    }

    fn executed(&mut self, pid: i32) {
        self.programs.note(pid, self.shared);
    }

    fn untraced(&mut self) {
        self.shared.observed().is_untraced = true;
    }
}

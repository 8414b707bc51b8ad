//! The system calls of a view that the supervisor looks at, so that they do what they would do on the machine.

pub mod between_folders;
mod connections;
mod duties;
mod files;
mod folders;
pub mod git_index;
pub mod git_objects;
mod linked_files;
pub mod numbers;
pub mod own_sockets;
pub mod programs;
mod signals;
mod toolchain_links;

use std::{io, sync::Arc};

use between_folders::Passage;
pub use duties::{Duties, Sockets};
pub use folders::give_up_renames;
use numbers::{Asked, Name};
pub use signals::Signals;

use super::{CallMounts, Layout, shared::Shared};
use crate::exec::{
    intercept::{Answer, Handler, Interceptor},
    system_call::{Reply, SystemCall},
};

struct Calls {
    shared: &'static Shared,
    mounts: Arc<CallMounts>,
    duties: Duties,
    files: files::Files,
    programs: programs::Programs,
}

/// For the processes that this thread starts. `None` if there is nothing to look at.
pub fn intercept(
    shared: &'static Shared,
    layout: &Layout,
    mounts: Arc<CallMounts>,
    duties: Duties,
) -> io::Result<Option<Interceptor>> {
    let Some(filters) = numbers::filters(layout, duties)? else { return Ok(None) };
    let files = files::Files::new(shared, layout, mounts.clone());
    let calls = Calls { shared, mounts, duties, files, programs: programs::Programs::default() };
    Ok(Some(Interceptor::start(filters, calls)))
}

impl Calls {
    /// Makes a call that the view is prepared for, if the process could not make it itself.
    fn pass(&self, call: &SystemCall, how: Passage, names: [Name; 2], prepared: Option<Answer>) -> Option<Answer> {
        if !self.duties.moves_between_folders || matches!(prepared, Some(Answer::Now(_))) {
            return prepared;
        }
        let [from, to] = names.map(|name| files::in_view(&name.path(call)?));
        let made = from.zip(to).and_then(|(from, to)| between_folders::carry_out(call, how, &from, &to, &*self.mounts));
        let Some(reply) = made else { return prepared };
        if let Some(Answer::GoOnAndThen(afterwards)) = prepared {
            afterwards();
        }
        Some(Answer::Now(reply))
    }
}

impl Handler for Calls {
    fn answer(&mut self, call: SystemCall) -> Answer {
        let files = &mut self.files;
        let answer = match Asked::of(&call) {
            Some(Asked::Rename(from, to)) => {
                let prepared = if self.mounts.is_writable { files.rename(&call, from, to) } else { None };
                self.pass(&call, Passage::Rename, [from, to], prepared)
            }
            Some(Asked::Link(from, to)) => {
                let prepared = if self.mounts.is_writable { files.link(&call, from, to) } else { None };
                self.pass(&call, Passage::Link, [from, to], prepared)
            }
            Some(Asked::Unlink(name)) => files.unlink(&call, name),
            Some(Asked::RemoveFolder(name)) => files.remove_folder(&call, name),
            Some(Asked::Change(name, aspect)) => files.change(&call, name, aspect),
            Some(Asked::Empty(name)) => files.empty(&call, name),
            Some(Asked::DateNow(name)) => files.date_now(&call, name),
            Some(Asked::Copy { from, to }) => files.copy(&call, from, to).map(Answer::Now),
            Some(Asked::Connect) => Some(connections::connect(&call, self.shared, &self.mounts, self.duties.sockets)),
            Some(Asked::Signal) => Some(Answer::Now(self.duties.signals.send(&call, self.shared.records))),
            None => None,
        };
        answer.unwrap_or(Answer::Now(Reply::GoOn))
    }

    fn executed(&mut self, pid: i32) {
        self.programs.note(pid, self.shared.records, |folder| folder);
    }

    fn untraced(&mut self) {
        self.shared.records.observed().is_untraced = true;
    }
}

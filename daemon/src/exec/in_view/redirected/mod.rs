//! Keeps a copy at the paths of what it copies, by rewriting each path that a process gives the kernel.
//!
//! That is a convenience. A process that gets past it comes to the real files, which the sandbox closes. But Landlock
//! does not cover modes, times or sockets, so the supervisor carries those calls out itself.

mod entries;
mod numbers;
mod paths;
mod resolve;
mod scripts;
mod sockets;

use std::io;

use entries::Entries;
use paths::Paths;
use resolve::LastLink;

use super::{
    Copies, Layout,
    calls::{Duties, git_objects, numbers::Asked, programs::Programs},
    records::Records,
};
use crate::exec::{
    attributes::{Change, Changeable},
    intercept::{Answer, Argument, Handler, Interceptor},
    system_call::{Reply, SystemCall},
};

struct Redirector {
    records: &'static Records,
    duties: Duties,
    paths: Paths,
    changeable: Changeable,
    entries: Entries,
    programs: Programs,
}

/// For the processes that this thread starts.
pub fn intercept(
    records: &'static Records,
    layout: &Layout,
    copies: &Copies,
    duties: Duties,
) -> io::Result<Interceptor> {
    let redirector = Redirector {
        records,
        duties,
        paths: Paths { copies: copies.clone(), is_writable: layout.writable },
        changeable: Changeable::in_copies(layout),
        entries: Entries::new(records, layout, duties),
        programs: Programs::default(),
    };
    Ok(Interceptor::start(numbers::filters(duties, layout.private.is_some())?, redirector))
}

impl Handler for Redirector {
    fn rewrite(&self, call: &SystemCall) -> Vec<(usize, Argument)> {
        let mut arguments = Vec::new();
        for argument in numbers::paths_of(call) {
            let Some(path) = self.paths.of(call, argument) else { continue };
            if path.host.as_os_str() == "/dev/ptmx" {
                self.records.observed().has_tried_a_terminal = true;
            }
            arguments.extend(path.argument().map(|text| (argument.position, Argument::Text(text))));
            if call.number == libc::SYS_execve {
                return scripts::arguments(call, path, &self.paths).unwrap_or(arguments);
            }
        }
        arguments
    }

    fn answer(&mut self, call: SystemCall) -> Answer {
        let reply = match call.number {
            libc::SYS_connect => return sockets::connect(&call, &self.paths, self.records),
            libc::SYS_bind => Some(sockets::bind(&call, &self.paths)),
            libc::SYS_getsockname => sockets::name(&call),
            libc::SYS_socket if call.args[0] as i32 == libc::AF_UNIX => {
                self.records.observed().has_lacked_a_unix_socket = true;
                Some(Reply::Fail(libc::EAFNOSUPPORT))
            }
            libc::SYS_socket => {
                // Many programs ask for the other kind only to learn whether there is IPv6.
                self.records.observed().has_tried_the_network |= call.args[0] as i32 == libc::AF_INET;
                Some(Reply::Fail(libc::ENETUNREACH))
            }
            libc::SYS_getcwd => self.paths.current_folder(&call),
            // The supervisor could no longer read the process's paths.
            libc::SYS_prctl => Some(Reply::Done),
            _ => match Change::of(&call) {
                Some(change) => Some(self.change(&call, &change)),
                None => self.other(&call),
            },
        };
        Answer::Now(reply.unwrap_or(Reply::GoOn))
    }

    fn executed(&mut self, pid: i32) {
        self.programs.note(pid, self.records, |folder| self.paths.copies.seen(&folder));
    }

    fn untraced(&mut self) {
        self.records.observed().is_untraced = true;
    }
}

impl Redirector {
    fn change(&self, call: &SystemCall, change: &Change) -> Reply {
        let last_link = if change.follows { LastLink::Followed } else { LastLink::Kept };
        let name = change.name.and_then(|address| call.text(address));
        let host = match name.and_then(|name| self.paths.resolve(call.pid, change.folder, &name, last_link)) {
            Some(path) => Some(path.host),
            None => call.path(change.folder, change.name),
        };
        if change.dates_now() && host.as_deref().is_some_and(git_objects::is_too_large_to_date) {
            return Reply::Done;
        }
        change.carry_out(call, host, &self.changeable)
    }

    fn other(&mut self, call: &SystemCall) -> Option<Reply> {
        let arguments = numbers::paths_of(call);
        let path = |at: usize| self.paths.of(call, *arguments.get(at)?);
        if numbers::reads_a_link(call.number) {
            return self.paths.read_link(call, *arguments.first()?);
        }
        match Asked::of(call)? {
            Asked::Rename(..) => self.entries.rename(call, &path(0)?, &path(1)?, &self.paths),
            Asked::Link(..) => self.entries.link(call, &path(0)?, &path(1)?, &self.paths),
            Asked::Unlink(_) => self.entries.remove(call, &path(0)?, &self.paths),
            Asked::RemoveFolder(_) => self.entries.remove_folder(call, &path(0)?, &self.paths),
            Asked::Signal => Some(self.duties.signals.send(call, self.records)),
            _ => None,
        }
    }
}

//! The re-executed helper. It starts the processes of each plan that it is sent, and nothing that they start outlives it.

mod children;
mod running;
mod start;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    net::Shutdown,
    os::{fd::AsFd, unix::net::UnixStream},
    process::ExitCode,
    sync::{Arc, OnceLock, mpsc},
    thread,
};

use children::Children;
use start::Streams;

use super::{
    Afterwards, Exit, Plan, Report,
    namespace::{Entered, Namespaces},
    plan::Order,
    tag::Tag,
};
use crate::files::descriptors;

/// What all the calls of one supervisor share.
#[derive(Default)]
struct Shared {
    children: Children,
    /// Made for the first plan with a layout. The error says why that failed.
    namespaces: OnceLock<Result<Namespaces, String>>,
}

/// Takes calls from stdin, a socket, until that closes.
pub fn supervise() -> ExitCode {
    // Its threads use it until the process ends.
    let shared: &Shared = Box::leak(Box::default());
    let served = serve(shared);
    let namespaces = shared.namespaces.get().and_then(|namespaces| namespaces.as_ref().ok());
    shared.children.close();
    if let Some(namespaces) = namespaces {
        namespaces.note_open_files(None);
    }
    shared.children.end_all();
    // Taking a view down takes milliseconds, so what the daemon waits for is let go of first.
    if let Some(namespaces) = namespaces {
        namespaces.release();
    }
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn serve(shared: &'static Shared) -> io::Result<()> {
    // No controlling terminal, even when the daemon runs in one.
    nix::unistd::setsid()?;
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    while let Ok([socket, stdout, stderr]) = <[_; 3]>::try_from(descriptors::receive(io::stdin())?) {
        let socket = UnixStream::from(socket);
        let mut line = String::new();
        BufReader::new(&socket).read_line(&mut line)?;
        // The daemon has given up on it.
        let Ok(Order::<Plan> { plan, tag }) = serde_json::from_str(&line) else { continue };
        // Before any thread starts, and in the thread whose mounts those of each call are copied from.
        let namespaces = plan.layout.as_ref().map(|layout| {
            let made = shared.namespaces.get_or_init(|| Namespaces::enter(layout, tag).map_err(|it| it.to_string()));
            let namespaces = made.as_ref().map_err(Clone::clone)?;
            namespaces.prepare(layout).map_err(|error| error.to_string())?;
            Ok(namespaces)
        });
        shared.children.begin_reaping();
        let streams = Streams { stdout: File::from(stdout), stderr: File::from(stderr) };
        let call = Call { plan: Arc::new(plan), tag, socket, shared };
        thread::spawn(move || call.serve(namespaces, streams));
    }
    Ok(())
}

struct Call {
    plan: Arc<Plan>,
    tag: Tag,
    socket: UnixStream,
    shared: &'static Shared,
}

enum Event {
    Ended(Box<Report>),
    /// The daemon has closed the call's socket.
    Cancelled,
}

impl Call {
    fn serve(mut self, namespaces: Option<Result<&'static Namespaces, String>>, streams: Streams) -> io::Result<()> {
        let report = match namespaces.zip(self.plan.layout.as_ref()) {
            None => self.run(None, streams),
            Some((namespaces, layout)) => {
                let enter = |namespaces: &'static Namespaces| {
                    let mut entered = namespaces.enter_call(layout)?;
                    entered.answer_system_calls(self.plan.landlock_abi(), self.tag).map(|()| entered)
                };
                let entered = namespaces.and_then(|it| enter(it).map_err(|error| error.to_string()));
                if layout.private.is_some() {
                    let ways_out =
                        entered.as_ref().map(|entered| entered.namespaces.take_ways_out()).unwrap_or_default();
                    descriptors::send(&self.socket, &Vec::from_iter(ways_out.iter().map(AsFd::as_fd)))?;
                }
                match entered {
                    Ok(entered) => self.run(Some(entered), streams),
                    Err(cause) => Report { no_view: Some(cause), ..Report::default() },
                }
            }
        };
        self.socket.write_all(&serde_json::to_vec(&report)?)?;
        self.socket.shutdown(Shutdown::Both)
    }

    fn run(&self, entered: Option<Entered>, streams: Streams) -> Report {
        let Self { plan, tag, socket, shared } = self;
        let namespaces = entered.as_ref().map(|entered| entered.namespaces);
        let closed = entered.as_ref().map(|entered| entered.closed.clone()).unwrap_or_default();
        let mut report = thread::scope(|scope| {
            let (events, next) = mpsc::channel();
            let cancels = events.clone();
            scope.spawn(move || {
                let _ = io::copy(&mut &*socket, &mut io::sink());
                cancels.send(Event::Cancelled)
            });
            // A thread of its own, since a filter on system calls stays with the thread that starts the processes.
            scope.spawn(move || {
                let report = start::run(plan, *tag, entered.as_ref(), streams, socket, &shared.children);
                events.send(Event::Ended(report.into()))
            });
            let report = self.wait(&next, namespaces);
            let _ = socket.shutdown(Shutdown::Read);
            report
        });
        report.closed = closed;
        match plan.afterwards {
            Afterwards::End => report.has_ended_others = shared.children.end_call(*tag),
            Afterwards::SpareDaemons => shared.children.spare_daemons(*tag),
            Afterwards::KeepRunning => {}
        }
        if let Some(namespaces) = namespaces {
            report.exceeded = namespaces.take_exceeded();
            if report.exceeded.is_some() {
                // The limit ends them all, and one that is still dying must not be listed as running.
                namespaces.note_open_files(None);
                shared.children.end_all();
            }
            report.running = running::list(&shared.children);
            if report.running.is_empty() {
                namespaces.finish_work();
            }
            report.observed = namespaces.take_observed();
        }
        report
    }

    fn wait(&self, events: &mpsc::Receiver<Event>, namespaces: Option<&Namespaces>) -> Report {
        loop {
            match events.recv() {
                Ok(Event::Ended(report)) => return *report,
                Ok(Event::Cancelled) => {
                    if let Some(namespaces) = namespaces {
                        namespaces.note_open_files(Some(self.tag));
                    }
                    match self.plan.afterwards {
                        Afterwards::SpareDaemons => self.shared.children.spare_daemons(self.tag),
                        Afterwards::End | Afterwards::KeepRunning => _ = self.shared.children.end_call(self.tag),
                    }
                }
                Err(_) => return Report { exits: vec![Exit::NotStarted("it was lost".into())], ..Report::default() },
            }
        }
    }
}

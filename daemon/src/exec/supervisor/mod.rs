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
    in_view::{Entered, Lasting},
    plan::Order,
    tag::Tag,
};
use crate::files::descriptors;

/// What all the calls of one supervisor share.
#[derive(Default)]
struct Shared {
    children: Children,
    /// Made for the first plan with a layout. The error says why that failed.
    lasting: OnceLock<Result<Lasting, String>>,
}

/// Takes calls from stdin, a socket, until that closes.
pub fn supervise() -> ExitCode {
    // Its threads use it until the process ends.
    let shared: &Shared = Box::leak(Box::default());
    let served = serve(shared);
    let lasting = shared.lasting.get().and_then(|lasting| lasting.as_ref().ok());
    shared.children.close();
    shared.children.wind_down();
    if let Some(lasting) = lasting {
        lasting.note_open_files(None);
    }
    shared.children.end_all();
    // Taking a view down takes milliseconds, so what the daemon waits for is let go of first.
    if let Some(lasting) = lasting {
        lasting.release();
    }
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn serve(shared: &'static Shared) -> io::Result<()> {
    // No controlling terminal, even when the daemon runs in one.
    nix::unistd::setsid()?;
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    loop {
        let mut passed = descriptors::receive(io::stdin())?.into_iter();
        let (Some(socket), Some(stdout), Some(stderr)) = (passed.next(), passed.next(), passed.next()) else {
            return Ok(());
        };
        let streams = Streams { stdin: passed.next().map(File::from), stdout: stdout.into(), stderr: stderr.into() };
        let socket = UnixStream::from(socket);
        let mut line = String::new();
        BufReader::new(&socket).read_line(&mut line)?;
        // The daemon has given up on it.
        let Ok(Order::<Plan> { plan, tag }) = serde_json::from_str(&line) else { continue };
        // Before any thread starts, and in the thread whose mounts those of each call are copied from.
        let lasting = plan.layout.as_ref().map(|layout| {
            let made = shared.lasting.get_or_init(|| Lasting::enter(layout, tag).map_err(|it| it.to_string()));
            let lasting = made.as_ref().map_err(Clone::clone)?;
            lasting.prepare(layout).map_err(|error| error.to_string())?;
            Ok(lasting)
        });
        shared.children.begin_reaping();
        if plan.afterwards == Afterwards::EndInOrder {
            shared.children.allow_time_to_end();
        }
        let call = Call { plan: Arc::new(plan), tag, socket, shared };
        thread::spawn(move || call.serve(lasting, streams));
    }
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
    fn serve(mut self, lasting: Option<Result<&'static Lasting, String>>, streams: Streams) -> io::Result<()> {
        let report = match lasting.zip(self.plan.layout.as_ref()) {
            None => self.run(None, streams),
            Some((lasting, layout)) => {
                let abi = self.plan.landlock_abi();
                let entered =
                    lasting.and_then(|it| it.enter_call(layout, abi, self.tag).map_err(|error| error.to_string()));
                if layout.private.is_some() {
                    let ways_out = entered.as_ref().map(|entered| entered.lasting.take_ways_out()).unwrap_or_default();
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
        let lasting = entered.as_ref().map(|entered| entered.lasting);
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
            let report = self.wait(&next, lasting);
            let _ = socket.shutdown(Shutdown::Read);
            report
        });
        report.closed = closed;
        match plan.afterwards {
            Afterwards::End => report.has_ended_others = shared.children.end_call(*tag),
            Afterwards::EndInOrder => {
                shared.children.wind_down();
                shared.children.end_call(*tag);
            }
            Afterwards::SpareDaemons => shared.children.spare_daemons(*tag),
            Afterwards::KeepRunning => {}
        }
        if let Some(lasting) = lasting {
            report.exceeded = lasting.take_exceeded();
            if report.exceeded.is_some() {
                // The limit ends them all, and one that is still dying must not be listed as running.
                lasting.note_open_files(None);
                shared.children.end_all();
            }
            report.running = running::list(&shared.children);
            if report.running.is_empty() {
                lasting.finish_work();
            }
            report.observed = lasting.take_observed();
        }
        report
    }

    fn wait(&self, events: &mpsc::Receiver<Event>, lasting: Option<&Lasting>) -> Report {
        loop {
            match events.recv() {
                Ok(Event::Ended(report)) => return *report,
                Ok(Event::Cancelled) => {
                    self.shared.children.wait_for_spawn();
                    if let Some(lasting) = lasting {
                        lasting.note_open_files(Some(self.tag));
                    }
                    self.shared.children.wind_down();
                    match self.plan.afterwards {
                        Afterwards::SpareDaemons => self.shared.children.spare_daemons(self.tag),
                        Afterwards::End | Afterwards::EndInOrder | Afterwards::KeepRunning => {
                            self.shared.children.end_call(self.tag);
                        }
                    }
                }
                Err(_) => return Report { exits: vec![Exit::NotStarted("it was lost".into())], ..Report::default() },
            }
        }
    }
}

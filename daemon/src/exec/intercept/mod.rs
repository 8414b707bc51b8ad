//! Stops a view's processes at chosen system calls, through ptrace.
//!
//! A seccomp notification would be simpler, but a signal can fail a call that waits for one with EINTR, which no
//! program expects of `rename`. Nor does it tell when the call has returned.
//!
//! Only the thread that traces a process can resume it, and only one thread may wait for children. So that one passes
//! each stop on to the thread of its call, which is in that call's namespaces.

mod arguments;
mod registers;
mod request;
mod rewriter;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    io::{self, Read, Write},
    os::unix::{net::UnixStream, process::CommandExt},
    process::Command,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

pub use arguments::Argument;
use nix::unistd::{getpid, gettid};
use registers::Registers;
use request::Resume;
use rewriter::Rewriter;
use seccompiler::BpfProgram;

use super::system_call::{Reply, SystemCall};
use crate::domain::locked;

pub enum Answer {
    Now(Reply),
    /// The call goes on, and this runs once it has returned or its process has died.
    GoOnAndThen(Box<dyn FnOnce()>),
    /// From a thread of its own, as it may wait for the user.
    Later(Box<dyn FnOnce() -> Reply + Send>),
}

pub trait Handler: Send + 'static {
    /// The arguments that a call is to have if it goes on, each with its position. It may be asked twice.
    fn rewrite(&self, _: &SystemCall) -> Vec<(usize, Argument)> {
        Vec::new()
    }
    fn answer(&mut self, call: SystemCall) -> Answer;
    /// A process has begun to run another program.
    fn executed(&mut self, pid: i32);
    /// The system has refused the tracing of a process, which goes on without.
    fn untraced(&mut self);
}

pub struct Filters {
    /// Stops a process at the chosen calls.
    pub traced: BpfProgram,
    /// For where the system allows no tracing.
    pub untraced: Option<BpfProgram>,
}

enum Message {
    /// A new process gives its id over this, and waits to hear whether it is traced.
    Seize(UnixStream),
    Stopped {
        pid: i32,
        status: i32,
    },
    Ended(i32),
    Answered(i32, Reply),
    /// No more processes will be started.
    Closed,
}

struct Routes {
    /// By the id of the thread that traces.
    tracers: BTreeMap<i32, Sender<Message>>,
    traced: BTreeMap<i32, Sender<Message>>,
}

static ROUTES: Mutex<Routes> = Mutex::new(Routes { tracers: BTreeMap::new(), traced: BTreeMap::new() });

/// Passes on what `wait` has said of a process or a thread, if that is traced.
pub fn deliver(pid: i32, status: i32) {
    let mut routes = locked(&ROUTES);
    if !libc::WIFSTOPPED(status) {
        if let Some(tracer) = routes.traced.remove(&pid) {
            let _ = tracer.send(Message::Ended(pid));
        }
        return;
    }
    // Each begins with such a stop, and its id may have been another's.
    if (status >> 16 == libc::PTRACE_EVENT_STOP || !routes.traced.contains_key(&pid))
        && let Some(tracer) = tracer_of(pid).and_then(|tracer| routes.tracers.get(&tracer)).cloned()
    {
        routes.traced.insert(pid, tracer);
    }
    if let Some(tracer) = routes.traced.get(&pid) {
        let _ = tracer.send(Message::Stopped { pid, status });
    }
}

/// Passes on the stops that are waiting, and reaps nothing.
pub fn deliver_stops() {
    while let Some((pid, status)) = request::next_stop() {
        deliver(pid, status);
    }
}

fn tracer_of(pid: i32) -> Option<i32> {
    status_field(pid, "TracerPid:")
}

/// A number from the kernel's description of a thread.
pub fn status_field(pid: i32, name: &str) -> Option<i32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

/// For the processes of one call. They stay traced after it is dropped.
pub struct Interceptor {
    messages: Sender<Message>,
    filters: Arc<Filters>,
}

impl Interceptor {
    /// The handler runs in this thread's namespaces.
    pub fn start(filters: Filters, handler: impl Handler) -> Self {
        let (messages, received) = mpsc::channel();
        let own = messages.clone();
        thread::spawn(move || {
            locked(&ROUTES).tracers.insert(gettid().as_raw(), own.clone());
            let rewriter = Rewriter::default();
            Tracing { handler, own, rewriter, returning: HashMap::new(), waiting: HashSet::new() }.serve(&received);
            locked(&ROUTES).tracers.remove(&gettid().as_raw());
        });
        Self { messages, filters: filters.into() }
    }

    /// Must come before whatever confines the command.
    #[allow(unsafe_code, reason = "it must be traced before it runs its program")]
    pub fn put_on(&self, command: &mut Command) -> io::Result<()> {
        let (ours, mut theirs) = UnixStream::pair()?;
        self.messages.send(Message::Seize(ours)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        let filters = self.filters.clone();
        let wait_for_tracer = move || {
            let mut is_traced = [0];
            theirs.write_all(&getpid().as_raw().to_ne_bytes())?;
            theirs.read_exact(&mut is_traced)?;
            let filter = if is_traced == [1] { Some(&filters.traced) } else { filters.untraced.as_ref() };
            filter.map_or(Ok(()), |filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
        };
        // SAFETY: it makes only system calls, and takes no lock.
        unsafe { command.pre_exec(wait_for_tracer) };
        Ok(())
    }
}

impl Drop for Interceptor {
    fn drop(&mut self) {
        let _ = self.messages.send(Message::Closed);
    }
}

struct Tracing<H> {
    handler: H,
    own: Sender<Message>,
    rewriter: Rewriter,
    returning: HashMap<i32, Box<dyn FnOnce()>>,
    /// Those whose answer comes later.
    waiting: HashSet<i32>,
}

impl<H: Handler> Tracing<H> {
    /// Until it traces nothing. Its end would kill whatever it does.
    fn serve(&mut self, messages: &Receiver<Message>) {
        let mut is_closed = false;
        for message in messages {
            let may_be_over = matches!(message, Message::Ended(_) | Message::Closed);
            match message {
                Message::Seize(socket) => _ = self.seize(socket),
                Message::Stopped { pid, status } => self.stopped(pid, status),
                Message::Ended(pid) => {
                    self.waiting.remove(&pid);
                    self.rewriter.forget(pid);
                    self.returned(pid);
                }
                Message::Answered(pid, reply) if self.waiting.remove(&pid) => request::reply(pid, reply),
                Message::Answered(..) => {}
                Message::Closed => is_closed = true,
            }
            if is_closed && may_be_over && !request::traces_any() {
                return;
            }
        }
    }

    fn seize(&mut self, mut socket: UnixStream) -> io::Result<()> {
        let mut pid = [0; 4];
        socket.read_exact(&mut pid)?;
        let pid = i32::from_ne_bytes(pid);
        let is_traced = request::seize(pid);
        if is_traced {
            locked(&ROUTES).traced.insert(pid, self.own.clone());
        } else {
            self.handler.untraced();
        }
        socket.write_all(&[is_traced.into()])
    }

    fn returned(&mut self, pid: i32) {
        if let Some(afterwards) = self.returning.remove(&pid) {
            afterwards();
        }
    }

    fn stopped(&mut self, pid: i32, status: i32) {
        const RETURN_OF_A_CALL: i32 = libc::SIGTRAP | 0x80;
        let resume = match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => return self.answer(pid),
            (libc::PTRACE_EVENT_EXEC, _) => {
                self.rewriter.forget(pid);
                self.handler.executed(pid);
                Resume::Plainly
            }
            (libc::PTRACE_EVENT_STOP, libc::SIGSTOP | libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU) => {
                Resume::OnceContinued
            }
            // A new thread, whose id may have been another's.
            (libc::PTRACE_EVENT_STOP, _) => {
                self.rewriter.forget(pid);
                Resume::Plainly
            }
            (0, RETURN_OF_A_CALL) => {
                self.rewriter.returned(pid);
                self.returned(pid);
                Resume::Plainly
            }
            (0, signal) => Resume::WithSignal(signal),
            _ => Resume::Plainly,
        };
        request::resume(pid, resume);
    }

    fn answer(&mut self, pid: i32) {
        // Without it the process has been killed.
        let Some(registers) = Registers::of(pid) else { return };
        let call = registers.system_call();
        let arguments = self.handler.rewrite(&call);
        if !arguments.is_empty() && self.rewriter.make_room(registers, &arguments) {
            return request::resume(pid, Resume::UntilItReturns);
        }
        match self.handler.answer(call) {
            Answer::Now(Reply::GoOn) if !arguments.is_empty() => match self.rewriter.rewrite(registers, &arguments) {
                Some(()) => request::resume(pid, Resume::UntilItReturns),
                None => request::reply(pid, Reply::Fail(libc::EFAULT)),
            },
            Answer::Now(reply) => request::reply(pid, reply),
            Answer::GoOnAndThen(afterwards) => {
                self.returning.insert(pid, afterwards);
                request::resume(pid, Resume::UntilItReturns);
            }
            Answer::Later(work) => {
                let own = self.own.clone();
                match thread::Builder::new().spawn(move || own.send(Message::Answered(pid, work())).is_ok()) {
                    Ok(_) => _ = self.waiting.insert(pid),
                    Err(_) => request::reply(pid, Reply::Fail(libc::EAGAIN)),
                }
            }
        }
    }
}

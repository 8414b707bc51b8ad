//! The daemon's life: take the lock, listen, serve, and leave in good order.

mod detach;
mod memory;
mod recovery;
mod socket;
mod watch;

use std::{
    fs, io,
    os::unix::net::UnixListener,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use ash_shared::{
    VERSION,
    build::Build,
    home::{Home, HomeError},
    lock::Lock,
    token,
};
pub use detach::Launch;
use tokio_util::sync::CancellationToken;

use crate::{
    inbox::Inbox,
    retention::Pruner,
    rpc,
    rpc::{Api, Handover, Program},
    runs::Runs,
    schedule::Scheduler,
    shutdown::Shutdown,
    store::{Store, StoreError},
    turn::Services,
};

/// How long open connections get to close once the last run has ended.
const CLOSING_TIME: Duration = Duration::from_millis(500);
/// A client that checks whether a daemon lives holds its lock for an instant.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);
/// A service manager's socket displaces that of a daemon started on demand, which then finishes its runs and leaves.
const TAKEOVER_PATIENCE: Duration = Duration::from_secs(60);
const MAX_STREAMS_PER_CONNECTION: u32 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("a daemon is already running for {0}. See: ash daemon status")]
    AlreadyRunning(PathBuf),
    #[error("cannot {attempt} {path}: {source}. Check that its folder is writable and its disk is not full")]
    File { attempt: &'static str, path: PathBuf, source: io::Error },
    #[error("{0}")]
    System(#[from] io::Error),
}

fn failed(attempt: &'static str, path: PathBuf) -> impl FnOnce(io::Error) -> StartError {
    move |source| StartError::File { attempt, path, source }
}

pub fn serve(launch: Launch) -> Result<(), StartError> {
    let home = Home::locate()?;
    detach::shed_inheritance(launch)?;
    watch::outlive_file_size_limit()?;
    home.prepare()?;
    let activated = socket::activated(&home.socket())?;
    let running = Program { version: VERSION.into(), build: Build::of_this_process() };
    let handover = Handover { running, is_activated: activated.is_some() };
    let _life = take_life_lock(&home, if activated.is_some() { TAKEOVER_PATIENCE } else { LOCK_PATIENCE })?;
    let _logging = crate::log::start(&home).map_err(failed("open", home.log()))?;
    let store = Store::open(&home.database(), || announce_upgrade(&home));
    let _ = fs::remove_file(home.upgrade_marker());
    let store = store?;
    // The worker only moves bytes between sockets. A second would cost more in wake-ups than it took off the first.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let services = Arc::new(Services::new(home, store));
    // Spawned, so that accepting a connection does not hop between the main thread and a worker.
    let served =
        runtime.block_on(runtime.spawn(listen(services, launch, activated, handover))).map_err(io::Error::other)?;
    runtime.shutdown_background();
    served
}

/// So that clients, and a service manager, wait for as long as it takes.
fn announce_upgrade(home: &Home) {
    log!(info, "store.upgrading");
    let _ = fs::write(home.upgrade_marker(), "");
    let _ = sd_notify::notify(&[sd_notify::NotifyState::ExtendTimeoutUsec(u32::MAX)]);
}

fn take_life_lock(home: &Home, patience: Duration) -> Result<Lock, StartError> {
    let deadline = Instant::now() + patience;
    loop {
        match Lock::try_take(&home.life_lock()).map_err(failed("lock", home.life_lock()))? {
            Some(lock) => return Ok(lock),
            None if Instant::now() > deadline => return Err(StartError::AlreadyRunning(home.root().into())),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

async fn listen(
    services: Arc<Services>,
    launch: Launch,
    activated: Option<UnixListener>,
    handover: Handover,
) -> Result<(), StartError> {
    let (home, shutdown) = (&services.home, Shutdown::default());
    let store = &services.store;
    // The token comes first: whoever can connect must find the right one.
    let authorization = token::issue(home).map_err(failed("write", home.token()))?;
    let inbox = Arc::new(Inbox::new(home.clone(), store.clone()));
    let pruner = Arc::new(Pruner::new(home.clone(), store.clone(), shutdown.clone()));
    let runs = Arc::new(Runs::new(services.clone(), inbox.clone(), pruner.clone(), shutdown.clone()));
    let scheduler = Arc::new(Scheduler::new(store.clone(), services.jobs.clone(), runs.clone(), inbox.clone()));
    let recovered = recovery::start(home, store, inbox.clone(), scheduler.clone()).await;
    tokio::spawn(scheduler.clone().keep_time());
    let api = Api { services: services.clone(), runs, inbox, scheduler, recovered, started: jiff::Timestamp::now() };
    let routes = rpc::routes(api, authorization, handover);
    let (socket, connections) =
        socket::listen(&home.socket(), activated).map_err(failed("listen on", home.socket()))?;
    watch::signals(&shutdown)?;
    watch::own_files(home, store, &shutdown);
    tokio::spawn(memory::return_after_runs(shutdown.clone()));

    let closing = CancellationToken::new();
    let server = tonic::transport::Server::builder()
        .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
        .add_routes(routes)
        .serve_with_incoming_shutdown(connections, closing.clone().cancelled_owned());
    let server = tokio::spawn(server);
    log!(info, "daemon.started", version = VERSION, pid = u64::from(std::process::id()));
    detach::announce_ready(launch)?;
    pruner.start_if_due();

    shutdown.drained().await;
    socket.remove();
    closing.cancel();
    let _ = tokio::join!(tokio::time::timeout(CLOSING_TIME, server), services.mcp.stop_all());
    if let Ok(writes @ 1..) = store.catch_up().await {
        log!(error, "daemon.writes_lost", writes);
    }
    if let Err(error) = store.checkpoint().await {
        log!(warn, "daemon.checkpoint_failed", %error);
    }
    log!(info, "daemon.stopped");
    Ok(())
}

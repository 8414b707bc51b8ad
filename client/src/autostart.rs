//! Starting the daemon on demand. Of many clients that race, one starts it and the rest connect.

use std::{
    env,
    io::{self, BufRead, BufReader, Read},
    os::fd::AsFd,
    path::PathBuf,
    process::{Command, Stdio},
    sync::Once,
    time::{Duration, Instant},
};

use ash_shared::{ON_DEMAND_FLAG, READY_LINE, home::Home, lock::Lock};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::net::UnixStream;

use crate::{dial::dial, error::Error, output};

/// A shorter wait needs no word.
const UNREMARKED: Duration = Duration::from_secs(2);

/// Paces a wait for another process, and says why once if it lasts.
#[derive(Default)]
pub struct Patience {
    since: Option<Instant>,
    explained: bool,
}

impl Patience {
    pub async fn pause(&mut self, home: &Home) {
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        if waited > UNREMARKED && !std::mem::replace(&mut self.explained, true) && !explain_upgrade(home) {
            output::notice("waiting for the previous daemon to finish its runs; 'ash daemon stop' ends them");
        }
        tokio::time::sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(200))).await;
    }
}

/// Whether the daemon is bringing its database up to date. If so the user is told, once.
pub fn explain_upgrade(home: &Home) -> bool {
    static TOLD: Once = Once::new();
    let is_upgrading = home.upgrade_marker().exists();
    if is_upgrading {
        TOLD.call_once(|| {
            output::notice("bringing your history up to date for this version of ash; this happens once")
        });
    }
    is_upgrading
}

/// Returns a connection to the daemon, whoever started it.
pub async fn start(home: &Home, patience: &mut Patience) -> Result<UnixStream, Error> {
    home.prepare()?;
    let take = |path: PathBuf| Lock::try_take(&path).map_err(Error::file("lock", path));
    loop {
        let starting = take(home.start_lock())?;
        if let Some(stream) = dial(home).await? {
            return Ok(stream);
        }
        if starting.is_some() && take(home.life_lock())?.is_some() {
            let launched = launch(home);
            // If a service manager won the race, its daemon is as good as ours.
            return match dial(home).await? {
                Some(stream) => Ok(stream),
                None => Err(launched.err().unwrap_or_else(|| Error::Start("it stopped at once".into()))),
            };
        }
        drop(starting);
        patience.pause(home).await;
    }
}

/// Returns when the daemon is listening, or with what it said as it failed.
fn launch(home: &Home) -> Result<(), Error> {
    let program = daemon_program();
    let failed = |source| Error::Spawn { program: program.clone(), source };
    let (report, reporter) = io::pipe().map_err(failed)?;
    let mut daemon = Command::new(&program)
        .arg(ON_DEMAND_FLAG)
        .env_clear()
        .env("ASH_HOME", home.root())
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(reporter.try_clone().map_err(failed)?)
        .stderr(reporter)
        .spawn()
        .map_err(failed)?;
    let patience = PollTimeout::try_from(UNREMARKED).unwrap_or(PollTimeout::MAX);
    while poll(&mut [PollFd::new(report.as_fd(), PollFlags::POLLIN)], patience) == Ok(0) {
        explain_upgrade(home);
    }
    let (mut report, mut said) = (BufReader::new(report.take(4096)), String::new());
    report.read_line(&mut said).map_err(failed)?;
    if said.trim_end() == READY_LINE {
        return Ok(());
    }
    report.read_to_string(&mut said).map_err(failed)?;
    let status = daemon.wait().map_err(failed)?;
    let said = said.trim().trim_start_matches("ashd: ");
    Err(Error::Start(if said.is_empty() { status.to_string() } else { said.into() }))
}

/// The two programs are installed together, so the `ashd` beside this `ash` has its version.
pub fn daemon_program() -> PathBuf {
    env::current_exe()
        .and_then(|ash| ash.canonicalize())
        .map_or_else(|_| "ashd".into(), |ash| ash.with_file_name("ashd"))
}

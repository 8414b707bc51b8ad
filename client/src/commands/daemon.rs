//! `ash daemon`.

use std::{
    fs, io,
    time::{Duration, Instant},
};

use ash_proto::v1::{DaemonStatus, StatusRequest, StopRequest, daemon_client::DaemonClient};
use ash_shared::home::Home;
use clap::Subcommand;
use nix::{sys::signal::kill, unistd::Pid};

use crate::{connect, error::Error, flags::Format, output, render::listing::local_time};

const STOP_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Subcommand)]
pub enum Daemon {
    /// Start the daemon, unless it is running
    Start,
    /// Stop the daemon, and return once it is gone
    Stop,
    /// Stop the daemon, then start it
    Restart,
    /// Describe the running daemon; exit 1 if there is none
    Status(Format),
    /// Print the end of the daemon's log
    Logs {
        /// How many lines
        #[arg(short = 'n', long, default_value_t = 50)]
        lines: usize,
        #[command(flatten)]
        format: Format,
    },
}

pub async fn execute(command: Daemon) -> Result<(), Error> {
    let home = Home::locate()?;
    match command {
        Daemon::Start => connect::daemon().await.map(drop),
        Daemon::Stop => stop(&home).await,
        Daemon::Restart => {
            stop(&home).await?;
            connect::daemon().await.map(drop)
        }
        Daemon::Status(format) => status(&home, format).await,
        Daemon::Logs { lines, format } => logs(&home, lines, format),
    }
}

async fn status(home: &Home, format: Format) -> Result<(), Error> {
    let status = connect::call_running(home, async |link| DaemonClient::new(link).status(StatusRequest {}).await);
    let status = status.await?.into_inner();
    if format.json {
        return output::json(&status);
    }
    output::line(&format!(
        "ashd {} is running as process {}, since {}\nsocket: {}\nruns in progress: {}",
        status.version,
        status.pid,
        local_time(&status.started),
        status.socket,
        status.runs
    ))?;
    if status.unsaved > 0 {
        output::line(&format!("records waiting to be saved: {}. See: ash doctor", status.unsaved))?;
    }
    Ok(())
}

pub async fn stop(home: &Home) -> Result<(), Error> {
    let DaemonStatus { pid, unsaved, .. } =
        match connect::call_running(home, async |link| DaemonClient::new(link).stop(StopRequest {}).await).await {
            Ok(status) => status.into_inner(),
            Err(Error::NotRunning) => return Ok(()),
            Err(error) => return Err(error),
        };
    if unsaved > 0 {
        output::notice(&format!("the database cannot be written, so records that were waiting are lost: {unsaved}"));
    }
    let deadline = Instant::now() + STOP_TIMEOUT;
    while is_alive(pid) {
        if Instant::now() > deadline {
            return Err(Error::NotStopped(pid));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Ok(())
}

/// A zombie counts as gone: in a container, nothing may ever reap it.
fn is_alive(pid: u32) -> bool {
    let zombie = fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| status.contains("State:\tZ") && status.contains("Threads:\t1\n"));
    !zombie && kill(Pid::from_raw(pid.cast_signed()), None).is_ok()
}

fn logs(home: &Home, count: usize, format: Format) -> Result<(), Error> {
    let mut text = String::new();
    for path in [home.log().with_added_extension("1"), home.log()] {
        match fs::read(&path) {
            Ok(bytes) => text += &String::from_utf8_lossy(&bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::file("read", path)(error)),
        }
    }
    let lines: Vec<_> = text.lines().collect();
    let lines = &lines[lines.len().saturating_sub(count)..];
    if format.json {
        let parse = |line: &&str| serde_json::from_str(line).unwrap_or_else(|_| serde_json::Value::from(*line));
        return output::json(&lines.iter().map(parse).collect::<Vec<_>>());
    }
    if lines.is_empty() {
        output::notice("the log is empty");
    }
    lines.iter().try_for_each(|line| output::line(line))
}

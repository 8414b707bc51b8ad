//! Reaching the daemon: start it if need be, and present the token.

use std::{io, time::Duration};

use ash_proto::{
    BUILD_HEADER, LEAVING_HEADER, VERSION_HEADER,
    v1::{StatusRequest, daemon_client::DaemonClient},
};
use ash_shared::{VERSION, build::Build, home::Home, lock::Lock, service, token};
use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::{
    Code, Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Channel, Endpoint},
};

use crate::{
    autostart::{self, Patience},
    dial::dial,
    error::{Error, is_transport_failure},
};

/// How often a daemon may vanish between connecting and the first reply before that is reported.
const MAX_BROKEN_ATTEMPTS: u32 = 4;
/// A daemon that is stopped or stuck still accepts connections, through the kernel.
const FIRST_REPLY_SECONDS: u32 = 20;

pub type Link = InterceptedService<Channel, Credentials>;

#[derive(Clone)]
pub struct Credentials {
    authorization: AsciiMetadataValue,
    announce_version: bool,
    build: Option<AsciiMetadataValue>,
}

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.authorization.clone());
        if self.announce_version {
            request.metadata_mut().insert(VERSION_HEADER, AsciiMetadataValue::from_static(VERSION));
        }
        if let Some(build) = &self.build {
            request.metadata_mut().insert(BUILD_HEADER, build.clone());
        }
        Ok(request)
    }
}

/// A link to a daemon that is at least as new as this client, started if need be.
pub async fn daemon() -> Result<Link, Error> {
    establish(async |link| DaemonClient::new(link.clone()).status(StatusRequest {}).await.map(|_| link)).await
}

/// Makes the first call on a new link, starting or replacing the daemon if need be.
///
/// `opening` may be repeated, so it must have no effect.
pub async fn establish<T>(opening: impl AsyncFn(Link) -> Result<T, Status>) -> Result<T, Error> {
    let home = Home::locate()?;
    let (mut broken, mut patience) = (0, Patience::default());
    loop {
        let stream = match dial(&home).await? {
            Some(stream) => stream,
            None => autostart::start(&home, &mut patience).await?,
        };
        let status = match first_call(&home, stream, true, &opening).await {
            Ok(opened) => return Ok(opened),
            Err(status) => status,
        };
        if !status.metadata().contains_key(LEAVING_HEADER) {
            broken += 1;
            let replaced = status.code() == Code::Unauthenticated || is_transport_failure(&status);
            if !replaced || broken == MAX_BROKEN_ATTEMPTS {
                return Err(status.into());
            }
        }
        patience.pause(&home).await;
    }
}

/// Calls the daemon that is running now, whatever its version. Starts and replaces nothing.
pub async fn call_running<T>(home: &Home, call: impl AsyncFnOnce(Link) -> Result<T, Status>) -> Result<T, Error> {
    // Connecting to the service manager's socket would start a daemon.
    if service::is_installed(home) && matches!(Lock::try_take(&home.life_lock()), Ok(Some(_))) {
        return Err(Error::NotRunning);
    }
    let stream = dial(home).await?.ok_or(Error::NotRunning)?;
    Ok(first_call(home, stream, false, call).await?)
}

/// A daemon that is silent, or refuses the token, cannot be asked to stop either. So the error says how to end it.
async fn first_call<T>(
    home: &Home,
    stream: UnixStream,
    announce_version: bool,
    call: impl AsyncFnOnce(Link) -> Result<T, Status>,
) -> Result<T, Status> {
    let listener = stream.peer_cred().ok().and_then(|peer| peer.pid());
    let advice = || format!("End {}, then try again", name_process(listener));
    let call = async { call(link(home, stream, announce_version).await?).await };
    let replied = tokio::select! {
        replied = call => replied,
        () = silence(home) => return Err(Status::deadline_exceeded(format!("the daemon does not answer. {}", advice()))),
    };
    match replied {
        Err(status) if status.code() == Code::Unauthenticated => Err(Status::unauthenticated(format!(
            "the daemon's token cannot be read from {}. {}",
            home.token().display(),
            advice()
        ))),
        result => result,
    }
}

/// Returns once the daemon has had its time. Behind a service manager's socket it may be upgrading, which does not count.
async fn silence(home: &Home) {
    let mut seconds = 0;
    while seconds < FIRST_REPLY_SECONDS {
        tokio::time::sleep(Duration::from_secs(1)).await;
        seconds = if autostart::explain_upgrade(home) { 0 } else { seconds + 1 };
    }
}

/// The listener may be a service manager, which nobody must be told to end.
fn name_process(listener: Option<i32>) -> String {
    let is_daemon = |pid: &i32| std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"ashd\n");
    listener.filter(is_daemon).map_or("the ashd process".into(), |pid| format!("the ashd process ({pid})"))
}

async fn link(home: &Home, stream: UnixStream, announce_version: bool) -> Result<Link, Status> {
    // Behind a service manager's socket the daemon may still be starting. It writes its token before it greets.
    // A question does not wait for that, as it is asked again if its token was stale.
    if !announce_version || !home.token().exists() {
        let _ = stream.readable().await;
    }
    let authorization = token::read(home).ok().and_then(|value| value.parse().ok());
    let authorization = authorization.ok_or_else(|| Status::unauthenticated("no token"))?;
    // Only the stream whose peer was checked is ever used: the channel cannot reconnect.
    let mut stream = Some(TokioIo::new(stream));
    let connector = tower::service_fn(move |_| std::future::ready(stream.take().ok_or(io::Error::other("closed"))));
    let channel = Endpoint::from_static("http://localhost").connect_with_connector(connector).await;
    let channel = channel.map_err(|error| {
        let mut status = Status::unavailable(error.to_string());
        status.set_source(std::sync::Arc::new(error));
        status
    })?;
    let build = if announce_version { own_build() } else { None };
    Ok(InterceptedService::new(channel, Credentials { authorization, announce_version, build }))
}

/// `None` if this client has no `ashd` beside it, and so none to offer in place of the one that runs.
fn own_build() -> Option<AsciiMetadataValue> {
    let program = autostart::daemon_program();
    if !program.is_absolute() {
        return None;
    }
    Build::at(&program)?.to_string().parse().ok()
}

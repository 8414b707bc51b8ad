//! Connects to a service of this machine, which a process of the view has tried as its own.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, OwnedFd},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest},
    net::{TcpStream, UnixStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    task::{JoinSet, block_in_place, spawn_blocking},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    Topic,
    dial::{Proxy, Unreached},
    stream::{Duplex, connect},
    tunnel::{self, Side},
};
use crate::{
    domain::service::{MAX_CONNECTIONS, Service, Verdict},
    files::descriptors,
    net::{cause, listeners},
    policy::hosts::{Destination, Target},
};

/// For a service to read what the view had sent when it ended.
const TIME_TO_DRAIN: Duration = Duration::from_secs(3600);

/// Answers a supervisor's requests until it has gone.
pub async fn serve(requests: UnixStream, proxy: Arc<Proxy>) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let view_ended = CancellationToken::new();
    let _ends_with_the_view = view_ended.clone().drop_guard();
    let mut answers = JoinSet::new();
    while let Ok(supervisor) = receive(&requests).await.and_then(unix_stream) {
        answers.spawn(answer(supervisor, proxy.clone(), room.clone().try_acquire_owned().ok(), view_ended.clone()));
        while answers.try_join_next().is_some() {}
    }
}

async fn answer(
    mut supervisor: UnixStream,
    proxy: Arc<Proxy>,
    room: Option<OwnedSemaphorePermit>,
    view_ended: CancellationToken,
) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(&mut supervisor).read_line(&mut line).await?;
    let service: Service = serde_json::from_str(&line)?;
    if room.is_none() {
        return supervisor.write_u8(Verdict::TooMany as u8).await;
    }
    let far = match proxy.reach_service(service.clone()).await {
        Ok(far) => far,
        Err(verdict) => return supervisor.write_u8(verdict as u8).await,
    };
    // It outlives the view, as what a process has sent still arrives once that has exited.
    tokio::spawn(async move {
        let _room = room;
        supervisor.write_u8(Verdict::Reached as u8).await?;
        let near = match (service, receive(&supervisor).await?) {
            (Service::Port(_), near) => side(tcp_stream(near)?),
            (Service::Socket(_), near) => side(unix_stream(near)?),
        };
        drop(supervisor);
        let given_up = async {
            view_ended.cancelled().await;
            sleep(TIME_TO_DRAIN).await;
        };
        tokio::select! {
            () = tunnel::run(near, far, &view_ended) => {}
            () = given_up => {}
        }
        io::Result::Ok(())
    });
    Ok(())
}

async fn receive(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut received = socket.async_io(Interest::READABLE, || descriptors::receive(socket)).await?;
    received.pop().ok_or(io::ErrorKind::UnexpectedEof.into())
}

fn unix_stream(socket: OwnedFd) -> io::Result<UnixStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    UnixStream::from_std(socket.into())
}

fn tcp_stream(socket: OwnedFd) -> io::Result<TcpStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    TcpStream::from_std(socket.into())
}

impl Proxy {
    async fn reach_service(&self, service: Service) -> Result<Side, Verdict> {
        let (target, dialled) = self.dial_service(service).await.ok_or(Verdict::NoService)?;
        let failure = match dialled {
            Ok(far) => return Ok(far),
            Err(Unreached::Refused(_)) => return Err(Verdict::NotReached),
            Err(Unreached::Failed(why)) => Topic::Failure { why, while_connecting: false },
            Err(Unreached::NotConnected(why)) => Topic::Failure { why, while_connecting: true },
        };
        let _ = self.ask(&target, failure).await;
        Err(Verdict::NotReached)
    }

    /// `None` if there is no such service to ask about. The process then fails as it would on the machine.
    async fn dial_service(&self, service: Service) -> Option<(Target, Result<Side, Unreached>)> {
        let (target, service) = spawn_blocking(move || identify(service)).await.ok()??;
        let dial = async {
            let ask = async |topic| self.ask(&target, topic).await.map_err(Unreached::Refused);
            ask(Topic::Request(target.address())).await?;
            ask(Topic::Connection("on this machine".into())).await?;
            let side = match service {
                Service::Port(address) => {
                    side(connect(TcpStream::connect(address)).await.map_err(Unreached::NotConnected)?)
                }
                // The user may have taken long to answer.
                Service::Socket(path)
                    if block_in_place(|| listeners::database_socket(&path)).as_ref() != Some(&path) =>
                {
                    return Err(Unreached::NotConnected("it is no longer that socket".into()));
                }
                Service::Socket(path) => {
                    side(UnixStream::connect(path).await.map_err(|error| Unreached::NotConnected(cause(&error)))?)
                }
            };
            Ok(side)
        };
        let dialled = dial.await;
        Some((target, dialled))
    }
}

fn side(stream: impl Duplex + AsFd + 'static) -> Side {
    Side { socket: stream.as_fd().try_clone_to_owned().ok(), stream: Box::new(stream) }
}

fn identify(service: Service) -> Option<(Target, Service)> {
    match service {
        Service::Port(address) => {
            listeners::serving(address).filter(|_| address.ip().is_loopback())?;
            Some((Target::Host(destination(address)?), service))
        }
        Service::Socket(path) => {
            let socket: PathBuf = listeners::database_socket(&path)?;
            Some((Target::Socket(socket.to_str()?.into()), Service::Socket(socket)))
        }
    }
}

/// A client tries `localhost` in both families, which makes one question.
fn destination(address: SocketAddr) -> Option<Destination> {
    let is_usual = address.ip() == Ipv4Addr::LOCALHOST || address.ip() == Ipv6Addr::LOCALHOST;
    Destination::new(&if is_usual { "localhost".into() } else { address.ip().to_string() }, address.port())
}

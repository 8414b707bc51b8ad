//! Connects to a service of this machine, which a process of the view has tried as its own.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::AsFd,
    path::PathBuf,
};

use tokio::{
    net::{TcpStream, UnixStream},
    task::{block_in_place, spawn_blocking},
};

use super::{
    Topic,
    dial::{Proxy, Unreached},
    stream::{Duplex, connect},
    tunnel::Side,
};
use crate::{
    domain::service::Service,
    net::{cause, listeners},
    policy::hosts::{Destination, Target},
};

impl Proxy {
    /// `None` if there is no such service to ask about. The process then fails as it would on the machine.
    pub(super) async fn dial_service(&self, service: Service) -> Option<(Target, Result<Side, Unreached>)> {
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
            listeners::serving(address)?;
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

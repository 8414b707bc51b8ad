//! The proxy's listener. It is made in the view's own network, and handed to the daemon, which is outside.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, TcpListener},
    os::fd::AsFd,
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use tokio::{io::Interest, net::UnixStream};

/// Above the ports that the kernel hands out, and no server's usual one.
pub const PROXY_PORT: u16 = 63128;

#[cfg(target_os = "linux")]
const NOT_INHERITED: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const NOT_INHERITED: RecvFlags = RecvFlags::empty();

/// Sends one byte over the lifeline, with the listener if the view was entered.
pub fn hand_over(is_entered: bool) -> io::Result<()> {
    let listener = is_entered.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))).transpose()?;
    let (descriptors, mut space) =
        (Vec::from_iter(listener.iter().map(AsFd::as_fd)), [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(sendmsg(io::stdin(), &[IoSlice::new(b"\n")], &mut control, SendFlags::empty()).map(drop)?)
}

pub async fn take_over(lifeline: &UnixStream) -> io::Result<Option<tokio::net::TcpListener>> {
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(lifeline, &mut [IoSliceMut::new(&mut [0])], &mut control, NOT_INHERITED)?;
        Ok(control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        }))
    };
    let listener = lifeline.async_io(Interest::READABLE, receive).await?.map(TcpListener::from);
    listener.map(|listener| listener.set_nonblocking(true).and_then(|()| listener.try_into())).transpose()
}

//! What listens on this machine.
//!
//! A confined `ss -p` or `lsof` cannot tell, since the sandbox hides other processes' descriptors. So the daemon reads
//! `/proc` itself.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufRead, BufReader},
    net::{IpAddr, SocketAddr},
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

use nix::unistd::{Uid, User};

use crate::domain::service::is_named_as_a_database;

/// Each table, with the state that a listening socket has in it.
const TCP: [(&str, &str); 2] = [("tcp", "0A"), ("tcp6", "0A")];
const UDP: [(&str, &str); 2] = [("udp", "07"), ("udp6", "07")];
const ROW_BYTES: usize = 150;
const DATABASES: [&str; 5] = ["postgres", "mysqld", "mariadbd", "redis-server", "valkey-server"];

pub struct Listener {
    pub protocol: &'static str,
    pub address: SocketAddr,
    pub uid: u32,
    pub inode: u64,
}

pub fn all() -> Vec<Listener> {
    TCP.into_iter().chain(UDP).flat_map(in_table).collect()
}

/// Row by row. Those that listen come first, and the kernel takes milliseconds to find the rest.
fn in_table((protocol, listening): (&'static str, &'static str)) -> impl Iterator<Item = Listener> {
    let listener = move |row: String| {
        let [_, local, _, state, _, _, _, uid, _, inode, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let address = address(local).filter(|_| state == listening)?;
        Some(Listener { protocol, address, uid: uid.parse().ok()?, inode: inode.parse().ok()? })
    };
    let table = File::open(format!("/proc/net/{protocol}")).map(|file| BufReader::with_capacity(ROW_BYTES, file));
    table.into_iter().flat_map(|table| table.lines().map_while(Result::ok)).filter_map(listener)
}

/// The one that would take a TCP connection to this address of the machine's.
pub fn serving(target: SocketAddr) -> Option<Listener> {
    let takes = |listener: &Listener| {
        let ip = listener.address.ip().to_canonical();
        let takes_any = ip.is_unspecified() && (ip.is_ipv6() || target.is_ipv4());
        listener.address.port() == target.port() && (takes_any || ip == target.ip())
    };
    TCP.into_iter().flat_map(in_table).find(takes)
}

/// The kernel prints an address as 32-bit words in its own byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word = |at: usize| u32::from_str_radix(words.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
}

/// Where a path leads, if that is the socket of PostgreSQL, MySQL or Redis. A link's name counts for nothing.
pub fn database_socket(path: &Path) -> Option<PathBuf> {
    let socket = path.canonicalize().ok()?;
    socket.metadata().ok().filter(|status| status.file_type().is_socket())?;
    let is_served_by_one = || {
        let owners = Owners::read();
        let programs = inode_of(&socket).and_then(|inode| owners.0.get(&inode));
        programs.is_some_and(|programs| programs.iter().all(|(name, _)| DATABASES.contains(&name.as_str())))
    };
    (is_named_as_a_database(&socket) || is_served_by_one()).then_some(socket)
}

/// The kernel's number for the socket that listens at a canonical path.
fn inode_of(socket: &Path) -> Option<u64> {
    const LISTENING: &str = "00010000";
    let table = fs::read("/proc/net/unix").ok()?;
    String::from_utf8_lossy(&table).lines().find_map(|row| {
        let [_, _, _, LISTENING, _, _, inode, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let path = Path::new(&row[row.find(" /")? + 1..]);
        (path.file_name() == socket.file_name() && path.canonicalize().ok()? == socket).then(|| inode.parse().ok())?
    })
}

/// Such as `postgres (pid 412)`. Of another user's program, only its owner can be told.
pub fn program_at_port(target: SocketAddr) -> Option<String> {
    let listener = serving(target)?;
    Some(Owners::read().first(listener.inode).unwrap_or_else(|| program_of(listener.uid)))
}

pub fn program_at_socket(socket: &Path) -> Option<String> {
    let visible = inode_of(socket).and_then(|inode| Owners::read().first(inode));
    visible.or_else(|| Some(program_of(socket.metadata().ok()?.uid())))
}

fn program_of(uid: u32) -> String {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    format!("a program of the user {}", user.map_or(uid.to_string(), |user| user.name))
}

/// The name and the id of each process that holds a socket, by its inode.
pub struct Owners(HashMap<u64, Vec<(String, u32)>>);

impl Owners {
    pub fn read() -> Self {
        let mut owners = HashMap::<_, Vec<_>>::new();
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(pid) = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else { continue };
            let name = fs::read_to_string(process.path().join("comm")).unwrap_or_default();
            for link in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
                let target = fs::read_link(link.path()).unwrap_or_default();
                let inode = target.to_str().and_then(|it| it.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok());
                if let Some(inode) = inode {
                    owners.entry(inode).or_default().push((name.trim().to_owned(), pid));
                }
            }
        }
        Self(owners)
    }

    pub fn describe(&self, inode: u64) -> Option<String> {
        Some(Vec::from_iter(self.0.get(&inode)?.iter().map(described)).join(", "))
    }

    fn first(&self, inode: u64) -> Option<String> {
        self.0.get(&inode)?.first().map(described)
    }
}

fn described((name, pid): &(String, u32)) -> String {
    format!("{name} (pid {pid})")
}

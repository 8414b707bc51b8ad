//! `ash_list_ports`: who listens on which port.
//!
//! A confined `ss -p` or `lsof` cannot tell, since the sandbox hides other processes' descriptors. So the daemon reads
//! `/proc` itself. The model supplies a number and nothing else.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    net::{IpAddr, SocketAddr},
};

use serde::Deserialize;

use super::{
    Parsed,
    definition::{Tool, integer},
};
use crate::policy::Intent;

/// Each table, with the state that a listening socket has in it.
const TABLES: [(&str, &str); 4] = [("tcp", "0A"), ("tcp6", "0A"), ("udp", "07"), ("udp6", "07")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    port: Option<u16>,
}

pub fn tool() -> Option<Tool> {
    let parse = |Arguments { port }| {
        Ok(Parsed {
            intent: Intent::Ports(port),
            summary: port.map_or("list ports".into(), |port| format!("list port {port}")),
        })
    };
    let description = "List listening ports and their processes.";
    cfg!(target_os = "linux").then(|| Tool::new("ash_list_ports", description, [integer("port?")], parse))
}

pub fn list(wanted: Option<u16>) -> String {
    let (owners, mut lines) = (owners(), BTreeSet::new());
    for (protocol, listening) in TABLES {
        for row in fs::read_to_string(format!("/proc/net/{protocol}")).unwrap_or_default().lines() {
            let [_, local, _, state, _, _, _, uid, _, inode, ..] = row.split_whitespace().collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let Some(address) =
                address(local).filter(|address| state == listening && wanted.is_none_or(|port| port == address.port()))
            else {
                continue;
            };
            let owner = owners
                .get(&format!("socket:[{inode}]"))
                .map_or("a process that only its owner or root can see".into(), |names| names.join(", "));
            lines.insert((address.port(), format!("{protocol} {address} uid {uid}: {owner}\n")));
        }
    }
    if lines.is_empty() {
        "Nothing is listening there.".into()
    } else {
        lines.into_iter().map(|(_, line)| line).collect()
    }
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

/// The processes that hold each socket.
fn owners() -> HashMap<String, Vec<String>> {
    let mut owners = HashMap::<_, Vec<_>>::new();
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else { continue };
        let name = fs::read_to_string(process.path().join("comm")).unwrap_or_default();
        let descriptors = fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten();
        let targets =
            descriptors.filter_map(|link| fs::read_link(link.path()).ok()?.into_os_string().into_string().ok());
        for socket in targets.filter(|target| target.starts_with("socket:")) {
            owners.entry(socket).or_default().push(format!("{} (pid {pid})", name.trim()));
        }
    }
    owners
}

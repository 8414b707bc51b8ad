//! `ash_list_ports`: who listens on which port. The model supplies a number and nothing else.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{
    Parsed,
    definition::{Tool, integer},
};
use crate::{
    net::listeners::{self, Listener, Owners},
    policy::Intent,
};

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
    let owners = Owners::read();
    let mut lines = BTreeSet::new();
    for Listener { protocol, address, uid, inode } in listeners::all() {
        if wanted.is_none_or(|port| port == address.port()) {
            let owner = owners.describe(inode).unwrap_or("a process that only its owner or root can see".into());
            lines.insert((address.port(), format!("{protocol} {address} uid {uid}: {owner}\n")));
        }
    }
    if lines.is_empty() {
        "Nothing is listening there.".into()
    } else {
        lines.into_iter().map(|(_, line)| line).collect()
    }
}

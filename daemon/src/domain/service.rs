//! A service of this machine, and how a view's supervisor asks the daemon for it.
//!
//! For each connection the supervisor passes a socket, writes the [`Service`] to it as a line of JSON, and reads the
//! [`Verdict`] as one byte. If the service is reached, it then passes the other end of its process's connection.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::stored_path;

/// At one time, for one view.
pub const MAX_CONNECTIONS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    /// On loopback.
    Port(SocketAddr),
    Socket(#[serde(with = "stored_path")] PathBuf),
}

#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u8)]
pub enum Verdict {
    Reached,
    /// The machine has none that may be asked about.
    NoService,
    NotReached,
    TooMany,
}

/// Whether a socket has a name that PostgreSQL, MySQL or Redis gives its own.
pub fn is_named_as_a_database(socket: &Path) -> bool {
    let name = socket.file_name().unwrap_or_default().to_string_lossy();
    let is_postgres = name.strip_prefix(".s.PGSQL.").is_some_and(|port| port.parse::<u16>().is_ok());
    let is_other = ["mysql", "mariadb", "redis", "valkey"].iter().any(|start| name.starts_with(start));
    is_postgres || (is_other && (name.ends_with(".sock") || name.ends_with(".socket")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_is_known_by_the_name_of_its_socket() {
        let names = "/tmp/.s.PGSQL.5432 /run/mysqld/mysqld.sock /run/redis/redis-server.sock";
        names.split(' ').for_each(|name| assert!(is_named_as_a_database(name.as_ref()), "{name}"));
        let others = "/run/docker.sock /run/redis/agent /tmp/.s.PGSQL.5432.lock /run/mysql.sock/bus";
        others.split(' ').for_each(|name| assert!(!is_named_as_a_database(name.as_ref()), "{name}"));
    }
}

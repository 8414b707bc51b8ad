//! A service of this machine, and how a view asks the proxy for it.

use std::{
    ffi::OsString,
    net::SocketAddr,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};

/// Of a `CONNECT` request. It holds the address or the path.
pub const HEADER: &str = "ash-service";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Service {
    /// On loopback.
    Port(SocketAddr),
    Socket(PathBuf),
}

impl Service {
    pub fn request(&self) -> String {
        let place = match self {
            Self::Port(address) => address.to_string(),
            Self::Socket(path) => percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC).to_string(),
        };
        format!("CONNECT localhost:0 HTTP/1.1\r\n{HEADER}: {place}\r\n\r\n")
    }

    pub fn from_header(value: &[u8]) -> Option<Self> {
        if let Some(address) = str::from_utf8(value).ok().and_then(|text| text.parse::<SocketAddr>().ok()) {
            return address.ip().is_loopback().then_some(Self::Port(address));
        }
        let path = PathBuf::from(OsString::from_vec(percent_decode(value).collect()));
        path.is_absolute().then_some(Self::Socket(path))
    }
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
    fn only_a_loopback_port_or_a_whole_path_is_a_service() {
        for service in [Service::Port("[::1]:80".parse().unwrap()), Service::Socket("/a b/\r\n%41".into())] {
            let request = service.request();
            let value = request.trim_end().rsplit_once(": ").unwrap().1;
            assert_eq!(Service::from_header(value.as_bytes()), Some(service));
        }
        for value in ["10.0.0.1:80", "0.0.0.0:80", "localhost:80", "a.sock", ""] {
            assert_eq!(Service::from_header(value.as_bytes()), None, "{value}");
        }
    }

    #[test]
    fn a_database_is_known_by_the_name_of_its_socket() {
        let names = "/tmp/.s.PGSQL.5432 /run/mysqld/mysqld.sock /run/redis/redis-server.sock";
        names.split(' ').for_each(|name| assert!(is_named_as_a_database(name.as_ref()), "{name}"));
        let others = "/run/docker.sock /run/redis/agent /tmp/.s.PGSQL.5432.lock /run/mysql.sock/bus";
        others.split(' ').for_each(|name| assert!(!is_named_as_a_database(name.as_ref()), "{name}"));
    }
}

//! Where `fetch_url` may connect: to the public internet, and to the hosts that the user lists.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

use super::table;
use crate::config::{ListedHost, Settings};

pub const FETCH_URL: &str = "fetch_url";

const NOT_PUBLIC_V4: [(Ipv4Addr, u32); 14] = [
    (Ipv4Addr::UNSPECIFIED, 8),
    (Ipv4Addr::new(10, 0, 0, 0), 8),
    (Ipv4Addr::new(100, 64, 0, 0), 10), // carrier-grade NAT, and some VPNs
    (Ipv4Addr::new(127, 0, 0, 0), 8),
    (Ipv4Addr::new(168, 63, 129, 16), 32), // Azure's host agent, which only looks public
    (Ipv4Addr::new(169, 254, 0, 0), 16),
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(192, 0, 0, 0), 24),
    (Ipv4Addr::new(192, 0, 2, 0), 24),
    (Ipv4Addr::new(192, 168, 0, 0), 16),
    (Ipv4Addr::new(198, 18, 0, 0), 15),
    (Ipv4Addr::new(198, 51, 100, 0), 24),
    (Ipv4Addr::new(203, 0, 113, 0), 24),
    (Ipv4Addr::new(224, 0, 0, 0), 3), // multicast, reserved and broadcast
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FetchRefusal {
    #[error("only http and https URLs are fetched")]
    Scheme,
    #[error("a URL may not hold a user name or password")]
    Credentials,
    #[error("{0} is not at a public address; the user can list it under [fetch] allow_hosts in config.toml")]
    NotPublic(String),
}

pub fn may_fetch(settings: &Settings) -> bool {
    settings.tools.allow.as_ref().is_some_and(|names| names.contains(FETCH_URL))
        && !table::is_denied(FETCH_URL, settings)
}

pub fn check_url(url: &Url) -> Result<(), FetchRefusal> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(FetchRefusal::Scheme);
    }
    if url.username().is_empty() && url.password().is_none() { Ok(()) } else { Err(FetchRefusal::Credentials) }
}

/// Whether a request for `url` may connect to `address`.
pub fn check_address(url: &Url, address: IpAddr, listed: &[ListedHost]) -> Result<(), FetchRefusal> {
    if is_public(address) || listed.iter().any(|host| host.covers(url)) {
        return Ok(());
    }
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    Err(FetchRefusal::NotPublic(format!("{host}:{port}")))
}

pub(super) fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            NOT_PUBLIC_V4.iter().all(|(network, bits)| (address.to_bits() ^ network.to_bits()) >> (32 - bits) != 0)
        }
        IpAddr::V6(address) => is_public_v6(address),
    }
}

/// Global unicast, less Teredo, documentation and 6to4. Mapped and NAT64 addresses lie outside it.
fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(url: &str, address: &str, listed: &[&str]) -> bool {
        let listed: Vec<_> = listed.iter().map(|host| ListedHost::try_from((*host).to_owned()).unwrap()).collect();
        check_address(&url.parse().unwrap(), address.parse().unwrap(), &listed).is_ok()
    }

    #[test]
    fn only_public_addresses_are_reached() {
        let refused = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.7 172.16.0.0 \
                       172.31.255.255 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 \
                       ::ffff:127.0.0.1 ::ffff:1.2.3.4 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 \
                       fc00::1 fd00::1 fe80::1 fec0::1 ff02::1";
        for address in refused.split(' ') {
            assert!(!reaches("http://a.test", address, &[]), "{address}");
        }
        for address in "1.2.3.4 100.63.255.255 100.128.0.0 172.32.0.0 223.255.255.255 2001:200::1 2a00::1".split(' ') {
            assert!(reaches("http://a.test", address, &[]), "{address}");
        }
    }

    #[test]
    fn a_listed_host_opens_that_host_and_port_alone() {
        let listed = [" Wiki.Test ", "ci.test:443", "[fd00::1]:81"];
        for url in ["http://wiki.test:9", "https://ci.test", "http://[fd00:0::1]:81"] {
            assert!(reaches(url, "fd00::1", &listed), "{url}");
        }
        for url in ["http://a.wiki.test", "http://wiki.test.a.test", "http://ci.test", "http://[fd00::1]"] {
            assert!(!reaches(url, "fd00::1", &listed), "{url}");
        }
    }
}

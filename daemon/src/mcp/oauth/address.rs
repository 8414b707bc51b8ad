//! The addresses that a login may use. All of them come from the server, which may be hostile.

use rmcp::transport::OAuthAddressPolicy;
use url::{Host, Url};

use super::{LoginError, error::quoted};

/// Only a server on this machine may name this machine, and only that may do without TLS. A literal private address is
/// for a server that has one too. A name that leads to a private host is left to TLS, which that host must then pass.
pub fn checked(address: &str, server: &Url) -> Result<Url, LoginError> {
    let is_allowed = |url: &Url| match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => false,
        "http" | "https" if is_loopback(url) => is_loopback(server),
        "https" => OAuthAddressPolicy::new(server).allows_url(url),
        _ => false,
    };
    Url::parse(address).ok().filter(is_allowed).ok_or_else(|| LoginError::Address(quoted(address)))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_server_can_name_only_public_https_and_a_local_one_this_machine_too() {
        let servers = ["https://mcp.example.com/mcp", "http://127.0.0.1:9/mcp"].map(|url| Url::parse(url).unwrap());
        for (address, expected) in [
            ("https://login.example.org/a?b", [true, true]),
            ("http://127.0.0.1:8/a", [false, true]),
            ("https://LOCALHOST./a", [false, true]),
            ("http://a.localhost/", [false, true]),
            ("https://[::ffff:127.0.0.1]/", [false, true]),
            ("http://login.example.org/", [false, false]),
            ("http://localhost.example.org/", [false, false]),
            ("https://user:word@login.example.org/", [false, false]),
            ("https://10.0.0.1/", [false, false]),
            ("https://169.254.0.7/", [false, false]),
            ("https://0.0.0.0/", [false, false]),
            ("file://localhost/etc/passwd", [false, false]),
            ("javascript:alert(1)", [false, false]),
            ("--help", [false, false]),
        ] {
            assert_eq!(servers.each_ref().map(|server| checked(address, server).is_ok()), expected, "{address}");
        }
    }
}

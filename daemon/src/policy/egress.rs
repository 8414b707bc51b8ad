//! Which hosts the daemon itself may contact. Decided from the URL alone, so a refusal costs no lookup.

use url::{Host, Url};

use crate::config::Settings;

#[derive(Debug, thiserror::Error)]
pub enum EgressRefusal {
    #[error("{0} is not local, and network.allow_external is false in config.toml")]
    External(String),
    #[error(
        "{0} is not local, so it needs https: plain http would show the question and the key to the network. On your own network, give its private address in place of its name"
    )]
    Unencrypted(String),
    #[error("Ollama would send the question on to the host of {0}, and network.allow_external is false in config.toml")]
    Relayed(String),
}

/// `localhost`, loopback, or a literal private address. Never link-local, where cloud metadata services are.
pub fn is_local(url: &Url, strict: bool) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || (!strict && address.is_private()),
        Some(Host::Ipv6(address)) => address.is_loopback() || (!strict && address.is_unique_local()),
        None => false,
    }
}

pub fn check_egress(url: &Url, settings: &Settings) -> Result<(), EgressRefusal> {
    match url.origin() {
        _ if is_local(url, settings.tools.strict) => Ok(()),
        origin if !settings.file.network.allow_external => Err(EgressRefusal::External(origin.ascii_serialization())),
        origin if url.scheme() != "https" => Err(EgressRefusal::Unencrypted(origin.ascii_serialization())),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_literal_private_addresses_are_local() {
        let local =
            |host: &str| [false, true].map(|strict| is_local(&format!("http://{host}/").parse().unwrap(), strict));
        for host in ["localhost", "LOCALHOST:1", "127.0.0.9", "2130706433", "[::1]"] {
            assert_eq!(local(host), [true, true], "{host}");
        }
        for host in ["10.1.2.3", "172.16.0.1", "192.168.1.1", "[fd00::1]"] {
            assert_eq!(local(host), [true, false], "{host}");
        }
        for host in ["169.254.0.7", "[fe80::1]", "0.0.0.0", "172.32.0.1", "localhost.example.com", "printer.local"] {
            assert_eq!(local(host), [false, false], "{host}");
        }
    }
}

//! Which hosts the shell may reach through the proxy. Nothing here looks a name up.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    path::Path,
};

use url::Host;

use super::{Rights, fetch::is_public};
use crate::{
    config::{Access, Allowed, Settings},
    domain::{Consent, Effect},
    paths::Disk,
};

/// Clouds whose metadata service is not at a link-local address.
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];
const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

/// What the shell wants to connect to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Host(Destination),
    /// The canonical path of a database's Unix socket.
    Socket(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// As far as is known. A name counts as this until it is resolved.
    Public,
    /// This machine, or a private network.
    Private,
    LinkLocal,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostRefusal {
    #[error("it is at a link-local or metadata address, which is never reached")]
    LinkLocal,
    #[error("network.allow_external is false")]
    Offline,
    #[error("a sub-agent may only read")]
    ReadOnly,
}

impl Destination {
    /// Each host has one spelling, whatever its letter case, closing dot or form of number.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let host = match Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()? {
            Host::Domain(name)
                if name.len() > MAX_NAME_BYTES || !is_plain(&name) || name.split('.').any(str::is_empty) =>
            {
                return None;
            }
            Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
            host => host,
        };
        Some(Self { host, port })
    }

    /// Where it is, if that is known without a lookup.
    pub fn address(&self) -> Option<IpAddr> {
        match &self.host {
            Host::Ipv4(address) => Some((*address).into()),
            Host::Ipv6(address) => Some((*address).into()),
            Host::Domain(name) => (name.rsplit('.').next() == Some("localhost")).then_some(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// Itself, and for this machine its other usual names.
    fn spellings(&self) -> Vec<Self> {
        let own = ["localhost", "127.0.0.1", "[::1]"].into_iter().filter_map(|host| Self::new(host, self.port));
        Some(Vec::from_iter(own)).filter(|own| own.contains(self)).unwrap_or_else(|| vec![self.clone()])
    }
}

impl Target {
    pub fn address(&self) -> Option<IpAddr> {
        match self {
            Self::Host(destination) => destination.address(),
            Self::Socket(_) => Some(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// What the user agrees to, under each of its names. A private machine's ports are separate services, which often
    /// trust whoever reaches them.
    pub fn subjects(&self, reach: Reach) -> Vec<String> {
        match self {
            Self::Host(destination) if reach == Reach::Public => vec![destination.host.to_string()],
            Self::Host(destination) => destination.spellings().iter().map(Destination::to_string).collect(),
            Self::Socket(path) => vec![path.clone()],
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Host(destination) => destination.fmt(formatter),
            Self::Socket(path) => formatter.write_str(path),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

impl Reach {
    pub fn of(address: IpAddr) -> Self {
        let address = match address {
            // NAT64 leads to the address in the last four bytes.
            IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                Ipv4Addr::from_bits(v6.to_bits() as u32).into()
            }
            address => address.to_canonical(),
        };
        match address {
            IpAddr::V4(v4) if v4.is_link_local() => Self::LinkLocal,
            IpAddr::V6(v6) if v6.is_unicast_link_local() => Self::LinkLocal,
            _ if METADATA.contains(&address) => Self::LinkLocal,
            // No network has services there. VPNs and caches hand such addresses out in place of public ones.
            IpAddr::V4(v4) if v4.is_documentation() || matches!(v4.octets(), [198, 18 | 19, ..]) => Self::Public,
            _ if is_public(address) => Self::Public,
            _ => Self::Private,
        }
    }
}

/// `false` if the user must be asked, in a clean conversation too.
pub fn is_allowed(
    target: &Target,
    reach: Reach,
    settings: &Settings,
    rights: &Rights,
    project: &Path,
    disk: &dyn Disk,
) -> Result<bool, HostRefusal> {
    let network = &settings.file.network;
    let is_local = match target {
        Target::Host(destination) => {
            format!("http://{destination}").parse().is_ok_and(|url| super::is_local(&url, false))
        }
        Target::Socket(_) => true,
    };
    match reach {
        Reach::LinkLocal => return Err(HostRefusal::LinkLocal),
        _ if settings.tools.access == Access::ReadOnly => return Err(HostRefusal::ReadOnly),
        _ if !network.allow_external && !is_local => return Err(HostRefusal::Offline),
        _ => {}
    }
    let is_granted = reach == Reach::Public && rights.consents.contains(&Consent::granted(Effect::Network));
    let is_listed = |listed: &Allowed| match (listed, target) {
        (Allowed::Hosts(hosts), Target::Host(destination)) => {
            destination.spellings().iter().any(|it| hosts.covers(&it.host, it.port))
        }
        (Allowed::Socket(listed), Target::Socket(path)) => {
            disk.resolve(&settings.caller.expand_home(listed)).is_some_and(|listed| listed == Path::new(path))
        }
        _ => false,
    };
    let is_agreed = |subject: &String| rights.consents.iter().any(|consent| consent.reaches(subject, project));
    let is_listed = !rights.asks_about_listed_hosts && network.allow_hosts.iter().any(is_listed);
    Ok(is_granted || is_listed || target.subjects(reach).iter().any(is_agreed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(host: &str) -> Option<Reach> {
        Destination::new(host, 80).unwrap().address().map(Reach::of)
    }

    #[test]
    fn an_address_is_judged_however_it_is_spelt() {
        for host in ["169.254.0.7", "2851995655", "0xa9.254.0.7.", "[::ffff:a9fe:7]", "[64:ff9b::a9fe:7]", "[fe80::1]"]
        {
            assert_eq!(reach(host), Some(Reach::LinkLocal), "{host}");
        }
        for host in ["LOCALHOST.", "a.localhost", "0", "127.1", "[::1]", "10.0.0.1", "[fd00::1]", "100.64.0.1"] {
            assert_eq!(reach(host), Some(Reach::Private), "{host}");
        }
        assert_eq!([reach("1.2.3.4"), reach("notlocalhost")], [Some(Reach::Public), None]);
    }

    #[test]
    fn a_name_has_one_spelling_and_nothing_that_a_prompt_could_mistake() {
        assert_eq!(Destination::new("One.TEST.", 1), Destination::new("one.test", 1));
        for host in ["", "a..b", "a;b", "a b", "a\u{1b}b", "a$(b)", &"a.".repeat(200)] {
            assert_eq!(Destination::new(host, 1), None, "{host}");
        }
    }
}

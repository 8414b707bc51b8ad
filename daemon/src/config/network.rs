//! The `[network]` table.

use serde::Deserialize;
use url::Host;

use super::fetch::ListedHost;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    pub allow_external: bool,
    pub allow_hosts: Vec<Allowed>,
}

impl Default for Network {
    fn default() -> Self {
        Self { allow_external: true, allow_hosts: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub enum Allowed {
    Hosts(HostPattern),
    /// The path of a database's Unix socket, as it is written.
    Socket(String),
}

impl TryFrom<String> for Allowed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_a_path =
            text.trim().starts_with("~/") || (text.trim().starts_with('/') && !text.trim().starts_with("//"));
        if is_a_path { Ok(Self::Socket(text.trim().into())) } else { text.try_into().map(Self::Hosts) }
    }
}

pub struct HostPattern {
    listed: ListedHost,
    /// It then stands for the names beneath this one, and not for this one.
    is_suffix: bool,
}

impl HostPattern {
    pub fn covers(&self, host: &Host, port: u16) -> bool {
        let is_covered = match (&self.listed.host, host) {
            (Host::Domain(listed), Host::Domain(name)) => {
                let start = name.strip_suffix(listed.trim_end_matches('.'));
                start.is_some_and(|start| if self.is_suffix { start.ends_with('.') } else { start.is_empty() })
            }
            (listed, host) => listed == host,
        };
        is_covered && self.listed.port.is_none_or(|listed| listed == port)
    }
}

impl TryFrom<String> for HostPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "each entry must be a host or *.suffix, with :port if you wish and no scheme, and IPv6 in brackets; or the path of a socket";
        let suffix = text.trim().strip_prefix("*.");
        let listed = ListedHost::try_from(suffix.unwrap_or(&text).to_owned()).map_err(|_| FORM)?;
        match (&listed.host, suffix) {
            (Host::Ipv4(_) | Host::Ipv6(_), Some(_)) => Err(FORM),
            _ => Ok(Self { listed, is_suffix: suffix.is_some() }),
        }
    }
}

//! The `[fetch]` table.

use serde::Deserialize;
use url::{Host, Url};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fetch {
    pub allow_hosts: Vec<ListedHost>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct ListedHost {
    pub(super) host: Host,
    /// `None` for every port.
    pub(super) port: Option<u16>,
}

impl ListedHost {
    pub fn covers(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| host.to_owned() == self.host)
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl TryFrom<String> for ListedHost {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "each entry must be host or host:port, with no scheme or wildcard, and IPv6 in brackets";
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| FORM)?)),
            None => (text, None),
        };
        Ok(Self { host: Host::parse(host).ok().filter(|_| !host.contains('*')).ok_or(FORM)?, port })
    }
}

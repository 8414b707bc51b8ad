//! The variables that give a vendor's service another address, such as a gateway's.

use url::{Host, Url};

use super::{
    ConfigError, Kind, PRESETS, Preset, Settings, Target,
    layer::Layer,
    value::{self, Expected},
};

pub(super) const AZURE: &str = "AZURE_OPENAI_ENDPOINT";
const OLLAMA_PORT: u16 = 11434;

pub fn address_variables() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().filter_map(Preset::address_variable).chain([AZURE])
}

impl Settings {
    /// The variable's value, as it would be without the layers above `top`.
    pub(super) fn address_in(&self, name: &str, top: Layer) -> Result<Option<Url>, ConfigError> {
        let parser = if name == "OLLAMA_HOST" { ollama_host } else { value::endpoint };
        self.variables.get_up_to(top, name).map(|setting| setting.parse(name, parser)).transpose()
    }

    /// Whichever of Ollama's formats is spoken to it.
    pub fn is_ollama(&self, target: &Target) -> bool {
        let is_at_host = || {
            let host = self.address_in("OLLAMA_HOST", Layer::Environment).ok().flatten();
            host.is_some_and(|host| host.origin() == target.endpoint.origin())
                || Preset::at(&target.endpoint).is_some_and(|preset| preset.kind == Kind::Ollama)
        };
        target.kind == Kind::Ollama || target.preset == Some("ollama") || is_at_host()
    }

    /// Where its variable points, else its own endpoint.
    pub(super) fn address_of(&self, preset: &Preset, top: Layer) -> Result<Url, ConfigError> {
        let moved = preset.address_variable().map_or(Ok(None), |name| self.address_in(name, top))?;
        moved.or_else(|| preset.endpoint.parse().ok()).ok_or_else(|| ConfigError::NoEndpoint(preset.name.into()))
    }
}

/// As Ollama reads it: the scheme, the host and the port are each optional. The server's own "every address" is this
/// machine to a client.
fn ollama_host(text: &str) -> Result<Url, Expected> {
    let text = text.trim_matches(['"', '\'']);
    let mut url = match text {
        _ if text.contains("://") => value::endpoint(text),
        _ if text.parse::<std::net::Ipv6Addr>().is_ok() => value::endpoint(&format!("http://[{text}]:{OLLAMA_PORT}")),
        _ => {
            let (address, path) = text.split_once('/').unwrap_or((text, ""));
            let has_port = address.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
            let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
            let port = if has_port { String::new() } else { format!(":{OLLAMA_PORT}") };
            value::endpoint(&format!("http://{host}{address}{port}/{path}"))
        }
    }
    .map_err(|_| "a host, host:port or URL, such as 127.0.0.1:11434")?;
    if matches!(url.host(), Some(Host::Ipv4(address)) if address.is_unspecified())
        || matches!(url.host(), Some(Host::Ipv6(address)) if address.is_unspecified())
    {
        let _ = url.set_host(Some("127.0.0.1"));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ollama_host_may_be_written_in_each_way_that_ollama_takes() {
        for (given, expected) in [
            ("0.0.0.0", "http://127.0.0.1:11434/"),
            ("0.0.0.0:1", "http://127.0.0.1:1/"),
            (":1", "http://127.0.0.1:1/"),
            ("::", "http://127.0.0.1:11434/"),
            ("[::1]", "http://[::1]:11434/"),
            ("10.0.0.2:80/ollama", "http://10.0.0.2/ollama"),
            ("\"localhost\"", "http://localhost:11434/"),
            ("https://example.com", "https://example.com/"),
        ] {
            assert_eq!(super::ollama_host(given).unwrap().as_str(), expected, "{given}");
        }
        assert!(super::ollama_host("a b:c").is_err());
    }
}

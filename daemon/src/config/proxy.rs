//! The user's proxy, as the usual variables name it.

use super::Variables;

// Of two spellings the lower-case one wins, as with curl.
const HTTP: [&str; 2] = ["http_proxy", "HTTP_PROXY"];
const HTTPS: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const ALL: [&str; 2] = ["all_proxy", "ALL_PROXY"];

#[derive(Debug, PartialEq, Eq)]
pub struct Proxies<'a> {
    /// For plain requests. It may hold a password, as may the next.
    pub http: Option<&'a str>,
    pub https: Option<&'a str>,
    /// The hosts that are reached directly.
    pub bypass: &'a str,
}

impl<'a> Proxies<'a> {
    /// The variables that hold a proxy's address.
    pub const ADDRESS_VARIABLES: [&'static str; 6] = [HTTP[0], HTTP[1], HTTPS[0], HTTPS[1], ALL[0], ALL[1]];
    pub const BYPASS_VARIABLES: [&'static str; 2] = ["no_proxy", "NO_PROXY"];

    pub fn of(variables: &'a Variables) -> Self {
        Self::resolve(|name| Some(variables.get(name)?.value.as_str()))
    }

    fn resolve(value_of: impl Fn(&str) -> Option<&'a str>) -> Self {
        let first = |names: [&str; 2]| names.into_iter().find_map(&value_of);
        Self {
            http: first(HTTP).or(first(ALL)),
            https: first(HTTPS).or(first(ALL)),
            bypass: first(Self::BYPASS_VARIABLES).unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schemes_own_variable_beats_all_proxy_and_lower_case_beats_upper() {
        for (set, http, https, bypass) in [
            ("", None, None, ""),
            ("HTTP_PROXY", Some("HTTP_PROXY"), None, ""),
            ("ALL_PROXY NO_PROXY", Some("ALL_PROXY"), Some("ALL_PROXY"), "NO_PROXY"),
            ("ALL_PROXY all_proxy HTTPS_PROXY", Some("all_proxy"), Some("HTTPS_PROXY"), ""),
            ("HTTPS_PROXY https_proxy NO_PROXY no_proxy", None, Some("https_proxy"), "no_proxy"),
        ] {
            // Each variable holds its own name.
            let found = Proxies::resolve(|name| set.split(' ').find(|given| *given == name));
            assert_eq!(found, Proxies { http, https, bypass }, "{set}");
        }
    }
}

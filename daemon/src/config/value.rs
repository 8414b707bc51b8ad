//! The kinds of value that a setting takes.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use crate::domain::{Effect, Effects};

/// What the value should have been, to follow "must be".
#[derive(Debug)]
pub struct Expected(pub String);

impl From<&str> for Expected {
    fn from(expected: &str) -> Self {
        Self(expected.into())
    }
}

/// Longer than anything worth waiting for, and short enough to add to any clock.
const MAX_DURATION: Duration = Duration::from_secs(100 * 366 * 86_400);

pub fn boolean(text: &str) -> Result<bool, Expected> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "y" | "on" => Ok(true),
        "0" | "false" | "no" | "n" | "off" => Ok(false),
        _ => Err("on or off (or 1, true, yes, y and their opposites)".into()),
    }
}

pub fn duration(text: &str) -> Result<Duration, Expected> {
    ash_shared::duration(text)
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or("a duration with its unit, such as 250ms, 15s or 1h30m".into())
}

pub fn positive_duration(text: &str) -> Result<Duration, Expected> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or("longer than zero".into())
}

pub fn count(text: &str) -> Result<usize, Expected> {
    text.parse::<u32>().map(|count| count as usize).map_err(|_| "a whole number, such as 16".into())
}

pub fn positive_count(text: &str) -> Result<usize, Expected> {
    Some(count(text)?).filter(|count| *count > 0).ok_or("at least 1".into())
}

pub fn endpoint(text: &str) -> Result<Url, Expected> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    let url = url.ok_or("an http or https URL, such as http://127.0.0.1:8080/v1")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("a URL without a user name or password. Put the key in AI_AUTH_TOKEN".into());
    }
    Ok(url)
}

/// Reads a string in `config.toml` with the parser of the matching variable.
pub fn from_toml<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parser: impl Fn(&str) -> Result<T, Expected>,
) -> Result<T, D::Error> {
    parser(&String::deserialize(deserializer)?)
        .map_err(|Expected(expected)| D::Error::custom(format!("this must be {expected}")))
}

pub fn toml_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    from_toml(deserializer, duration).map(Some)
}

pub fn toml_dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let given = f64::deserialize(deserializer).ok().filter(|dollars| dollars.is_finite() && *dollars >= 0.0);
    given
        .map(Some)
        .ok_or_else(|| D::Error::custom("this must be a number of dollars, such as 2.5, with no quotes or $"))
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct DeclaredEffects(pub Effects);

impl TryFrom<Vec<String>> for DeclaredEffects {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let effects = names.iter().map(|name| Effect::grantable(name)).collect::<Option<_>>();
        effects.map(Self).ok_or_else(|| format!("each effect must be {}", Effect::GRANTABLE))
    }
}

/// A relative folder would mean something else in each project.
pub(super) fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let folders = Vec::<String>::deserialize(deserializer)?;
    let anchored = folders.iter().all(|folder| folder.starts_with('/') || folder == "~" || folder.starts_with("~/"));
    if anchored { Ok(folders) } else { Err(D::Error::custom("each folder must start with / or ~/")) }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

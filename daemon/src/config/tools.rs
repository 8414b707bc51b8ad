//! What the model may run, and for how long.

use std::time::Duration;

use super::{
    ConfigError, Variables,
    names::{self, Names},
    user_file::{Reader, Sensitivity},
    value,
};

pub struct ToolSettings {
    /// `None` means the built-in list.
    pub allow: Option<Names>,
    pub deny: Names,
    pub timeout: Duration,
    pub output_max: usize,
    pub max_rounds: usize,
}

impl ToolSettings {
    pub(super) fn load(variables: &Variables, reader: &mut Reader) -> Result<Self, ConfigError> {
        let mut list = |name| reader.read(name, Sensitivity::Policy)?.as_ref().map(names::parse_file).transpose();
        let mut allow = variables.parse("ASH_ALLOW", names::parse)?;
        for name in [".ash_allow", ".ash_tools"] {
            if allow.is_none() {
                allow = list(name)?;
            }
        }
        // Denials add up: no layer can lift another's.
        let mut deny = list(".ash_deny")?.unwrap_or_default();
        for setting in variables.all("ASH_DENY") {
            deny.extend(setting.parse("ASH_DENY", names::parse)?);
        }
        Ok(Self {
            allow,
            deny,
            timeout: variables.parse("ASH_TOOL_TIMEOUT", value::positive_duration)?.unwrap_or(Duration::from_secs(15)),
            output_max: variables.parse("ASH_TOOL_OUTPUT_MAX", value::positive_count)?.unwrap_or(8192),
            max_rounds: variables.parse("ASH_MAX_TOOL_ITERS", value::positive_count)?.unwrap_or(16),
        })
    }
}

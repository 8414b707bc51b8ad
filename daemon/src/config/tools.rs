//! What the model may run, and for how long.

use std::time::Duration;

use super::{
    ConfigError, Variables,
    names::{List, Names},
    user_file::Reader,
    value,
    variables::Setting,
};

/// For one list.
const MAX_WARNINGS: usize = 10;

pub struct ToolSettings {
    /// `None` means the built-in list.
    pub allow: Option<Names>,
    pub deny: Names,
    pub timeout: Duration,
    pub output_max: usize,
    pub max_rounds: usize,
    /// How often one call may be made in a run.
    pub repeat_limit: usize,
    pub strict: bool,
    pub max_agents: usize,
    /// A sub-agent's rights.
    pub read_only: bool,
}

impl ToolSettings {
    pub(super) fn load(variables: &Variables, reader: &mut Reader) -> Result<Self, ConfigError> {
        let allow = match variables.get("ASH_ALLOW") {
            Some(setting) => Some(from_variable(List::Allow, "ASH_ALLOW", setting, reader)?),
            None => from_file(List::Allow, reader)?,
        };
        // Denials add up: no layer can lift another's.
        let mut deny = from_file(List::Deny, reader)?.unwrap_or_default();
        for setting in variables.all("ASH_DENY") {
            deny.extend(from_variable(List::Deny, "ASH_DENY", setting, reader)?);
        }
        Ok(Self {
            allow,
            max_agents: variables.parse("ASH_MAX_AGENTS", value::count)?.unwrap_or(6),
            read_only: variables
                .parse("ASH_CHILD_AGENT", |text| (text == "1").then_some(()).ok_or("1, or unset".into()))?
                .is_some(),
            deny,
            timeout: variables.parse("ASH_TOOL_TIMEOUT", value::positive_duration)?.unwrap_or(Duration::from_secs(15)),
            output_max: variables.parse("ASH_TOOL_OUTPUT_MAX", value::positive_count)?.unwrap_or(8192),
            max_rounds: variables.parse("ASH_MAX_TOOL_ITERS", value::positive_count)?.unwrap_or(16),
            repeat_limit: variables.parse("ASH_TOOL_REPEAT_LIMIT", value::positive_count)?.unwrap_or(2),
            strict: variables
                .parse(
                    "ASH_STRICT",
                    |text| if text.eq_ignore_ascii_case("strict") { Ok(true) } else { value::boolean(text) },
                )?
                .unwrap_or(false),
        })
    }
}

fn from_file(list: List, reader: &mut Reader) -> Result<Option<Names>, ConfigError> {
    let Some(file) = list.read(reader)? else { return Ok(None) };
    reader.warn(file.lines().filter_map(|(place, line)| list.warning(line, &place)).take(MAX_WARNINGS));
    list.parse_file(&file).map(Some)
}

fn from_variable(list: List, name: &str, setting: &Setting, reader: &mut Reader) -> Result<Names, ConfigError> {
    reader.warn(list.warning(&setting.value, &setting.place).map(|warning| format!("{name}: {warning}")));
    setting.parse(name, |text| list.parse(text))
}

//! What the model may run, and for how long.

use std::time::Duration;

use ash_shared::home::Home;

use super::{
    Caller, ConfigError, Variables,
    layer::Setting,
    names::{List, Names},
    user_file::Reader,
    value,
};

/// For one list.
const MAX_WARNINGS: usize = 10;

pub struct ToolSettings {
    /// `None` means the built-in list.
    pub allow: Option<Names>,
    pub deny: Names,
    pub timeout: Duration,
    /// For one run of the user's check.
    pub check_timeout: Duration,
    pub output_max: usize,
    pub max_rounds: usize,
    /// How often one call may be made in a run.
    pub repeat_limit: usize,
    pub strict: bool,
    pub max_agents: usize,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Full,
    /// A sub-agent's rights.
    ReadOnly,
}

impl Access {
    /// It reads no other setting, so that a mistake in one does not keep the user from removing a job.
    pub fn of(home: &Home, caller: &Caller) -> Result<Self, ConfigError> {
        Self::given(&Variables::load(caller, &mut Reader::new(home))?)
    }

    fn given(variables: &Variables) -> Result<Self, ConfigError> {
        let read_only = |text: &str| (text == "1").then_some(Self::ReadOnly).ok_or("1, or unset".into());
        Ok(variables.parse("ASH_CHILD_AGENT", read_only)?.unwrap_or(Self::Full))
    }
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
            access: Access::given(variables)?,
            deny,
            timeout: variables.parse("ASH_TOOL_TIMEOUT", value::positive_duration)?.unwrap_or(Duration::from_secs(15)),
            check_timeout: variables
                .parse("ASH_CHECK_TIMEOUT", value::positive_duration)?
                .unwrap_or(Duration::from_mins(30)),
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

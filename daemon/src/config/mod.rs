//! Settings. They are read afresh for each request, so an edit applies to the next one and no caller's leak to another.

mod address;
mod changes;
mod choice;
mod edit;
mod env_file;
mod error;
mod fetch;
mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod key;
mod limits;
mod mcp;
pub mod mcp_import;
mod model_table;
mod names;
mod network;
mod pin;
mod presets;
mod provider_table;
mod retention;
mod setup_choice;
mod target;
mod token_shape;
mod tools;
mod user_file;
mod value;
mod variables;

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    time::Duration,
};

pub use address::address_variables;
use ash_shared::home::Home;
pub use changes::ChangeLimits;
pub use choice::Choice;
pub use edit::{ProviderEdit, choose_provider};
pub use error::ConfigError;
pub use fetch::ListedHost;
use jiff::tz::TimeZone;
pub use limits::Limits;
pub use mcp::{McpServer, add_mcp_server, remove_mcp_server};
pub use model_table::ModelSettings;
pub use names::{BUILT_IN, List, ListEdit, OWN_FOLDERS, check_name, edit_list};
pub use pin::Pin;
pub use presets::{PRESETS, Preset};
pub use retention::Retention;
pub use setup_choice::SetupChoice;
pub use target::{AwsCredentials, Kind, Target};
use tokio::task::block_in_place;
pub use tools::{Access, ToolSettings};
use user_file::{Reader, Sensitivity};
pub use value::{boolean, duration as parse_duration, endpoint as parse_endpoint};
pub use variables::Variables;

pub const DEFAULT_UMASK: u32 = 0o022;

/// The process that is asking.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub cwd: PathBuf,
    pub env: HashMap<String, String>,
    /// The true values of those variables that are not UTF-8.
    pub raw_env: HashMap<String, OsString>,
    pub time_zone: String,
    pub umask: Option<u32>,
    /// Present for a job and its sub-agents.
    pub pin: Option<Pin>,
}

impl Caller {
    pub fn umask(&self) -> u32 {
        self.umask.unwrap_or(DEFAULT_UMASK) & 0o777
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// For a variable that holds paths.
    pub fn os_var(&self, name: &str) -> Option<&OsStr> {
        self.raw_env.get(name).map(OsString::as_os_str).or_else(|| self.var(name).map(OsStr::new))
    }

    /// The bytes behind `value`, if that is this variable's value as text.
    pub fn exact(&self, name: &str, value: String) -> OsString {
        self.raw_env.get(name).filter(|raw| raw.to_string_lossy() == value).cloned().unwrap_or_else(|| value.into())
    }

    /// As with the C library, a `TZ` that names no zone means UTC.
    pub fn zone(&self) -> TimeZone {
        let named = Some(self.time_zone.as_bytes()).filter(|name| !name.is_empty());
        block_in_place(|| TimeZone::try_system_with_tz_env(named)).unwrap_or(TimeZone::UTC)
    }

    /// A leading `~` stands for `HOME`.
    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (path.strip_prefix("~"), self.os_var("HOME")) {
            (Ok(rest), Some(home)) => PathBuf::from(home).join(rest),
            _ => path.into(),
        }
    }

    /// The absolute entries of `PATH`. A relative one would let a project folder supply programs.
    pub fn search_path(&self) -> Vec<PathBuf> {
        std::env::split_paths(self.os_var("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".as_ref()))
            .filter(|folder| folder.is_absolute())
            .collect()
    }
}

/// An immutable snapshot of everything that one request depends on.
pub struct Settings {
    pub home: Home,
    pub caller: Caller,
    pub variables: Variables,
    pub file: file::ConfigFile,
    /// The text of `.ash_system`.
    pub system: Option<String>,
    pub tools: ToolSettings,
    /// How long a provider may stay silent.
    pub timeout: Duration,
    pub stream: bool,
    pub cache: bool,
    pub retry: Retry,
    pub attachment_max: usize,
    pub history_max: usize,
    pub log: LogSettings,
    /// For the user: things that work but should be put right.
    pub warnings: Vec<String>,
}

pub struct Retry {
    /// The first try included.
    pub attempts: u32,
    pub base_delay: Duration,
    pub max_delay: Duration,
}

pub struct LogSettings {
    pub verbose: bool,
    pub file: Option<PathBuf>,
    pub max_bytes: u64,
}

impl Settings {
    pub fn load(home: &Home, caller: Caller) -> Result<Self, ConfigError> {
        if !caller.cwd.is_absolute() || !caller.cwd.is_dir() {
            return Err(ConfigError::Cwd(caller.cwd));
        }
        let mut reader = Reader::new(home);
        reader.check_privacy("ash.db");
        let file = reader.read("config.toml", Sensitivity::Private)?.as_ref().map(file::parse).transpose()?;
        let variables = Variables::load(&caller, &mut reader)?;
        Ok(Self {
            home: home.clone(),
            system: reader.read(".ash_system", Sensitivity::Policy)?.map(|file| file.text),
            tools: ToolSettings::load(&variables, &mut reader)?,
            timeout: variables.parse("AI_TIMEOUT", value::positive_duration)?.unwrap_or(Duration::from_secs(180)),
            stream: variables.parse("ASH_STREAM", boolean)?.unwrap_or(true),
            cache: variables.parse("AI_CACHE", boolean)?.unwrap_or(true),
            retry: Retry {
                attempts: variables
                    .parse("ASH_RETRY_MAX_ATTEMPTS", value::positive_count)?
                    .map_or(3, |attempts| attempts as u32),
                base_delay: variables
                    .parse("ASH_RETRY_BASE_DELAY", value::duration)?
                    .unwrap_or(Duration::from_millis(250)),
                max_delay: variables.parse("ASH_RETRY_MAX_DELAY", value::duration)?.unwrap_or(Duration::from_secs(2)),
            },
            attachment_max: variables.parse("ASH_ATTACHMENT_MAX_BYTES", value::positive_count)?.unwrap_or(10 << 20),
            history_max: variables.parse("ASH_HISTORY_MAX", value::count)?.unwrap_or(1000),
            log: LogSettings {
                verbose: variables.parse("ASH_VERBOSE", boolean)?.unwrap_or(false),
                file: variables.get("ASH_LOG_FILE").map(|setting| caller.cwd.join(&setting.value)),
                max_bytes: variables
                    .parse("ASH_LOG_MAX_BYTES", value::positive_count)?
                    .map_or(crate::log::DEFAULT_MAX_BYTES, |bytes| bytes as u64),
            },
            warnings: reader.into_warnings(),
            file: file.unwrap_or_default(),
            variables,
            caller,
        })
    }

    pub fn session(&self) -> Option<&str> {
        self.variables.get("ASH_SESSION_ID").map(|setting| setting.value.as_str())
    }

    /// Where to look for a model server when none is configured, in place of the local presets. Here an empty value means nowhere.
    pub fn local_servers(&self) -> Result<Option<Vec<url::Url>>, ConfigError> {
        const NAME: &str = "ASH_LOCAL_SERVERS";
        let urls = |list: &str| list.split(',').filter(|url| !url.trim().is_empty()).map(value::endpoint).collect();
        self.variables.all(NAME).next().map(|setting| setting.parse(NAME, urls)).transpose()
    }

    /// Whether this variable holds, or by its name may hold, a key.
    pub fn is_key_variable(&self, name: &str) -> bool {
        let upper = name.to_uppercase();
        upper.split('_').any(|word| ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"].contains(&word))
            || self.file.providers.values().any(|provider| provider.api_key_env.as_deref() == Some(name))
            || self.is_bearer_variable(name)
    }

    pub fn is_bearer_variable(&self, name: &str) -> bool {
        self.file.mcp.values().any(|server| server.bearer_env.as_deref() == Some(name))
    }
}

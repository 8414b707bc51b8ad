//! All the settings of one request, from the caller's environment and the user's files.

use std::{path::PathBuf, time::Duration};

use ash_shared::home::Home;

use super::{
    Caller, ConfigError, ModelSettings, Target, ToolSettings, Variables, file,
    user_file::{Reader, Sensitivity},
    value::{self, boolean},
};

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
    /// How long one run of a job waits, in all, for a provider that cannot be reached.
    pub job_wait: Duration,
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
                job_wait: variables.parse("ASH_JOB_NETWORK_WAIT", value::duration)?.unwrap_or(Duration::from_secs(120)),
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

    /// Key by key, `[models."PROVIDER/MODEL"]` beats `[models.MODEL]`, which beats the provider's table.
    pub fn for_model(&self, target: &Target, model: &str) -> ModelSettings {
        let plain = |name: &str| name.trim().trim_end_matches(":latest").to_lowercase();
        let mut found = target.model_defaults.clone();
        // A provider with no table or preset, such as Azure, is called by its format.
        let is_named = target.preset.is_some() || self.file.providers.contains_key(&target.name);
        let provider = if is_named { &target.name } else { target.kind.name() };
        for wanted in [plain(model), plain(&format!("{provider}/{model}"))] {
            for (_, table) in self.file.models.iter().filter(|(name, _)| plain(name) == wanted) {
                table.apply_to(&mut found);
            }
        }
        found
    }
}

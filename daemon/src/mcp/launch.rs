//! How one server is reached, for one caller.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt, path::PathBuf, sync::Arc};

use ash_shared::sha256;
use url::Url;

use super::{
    http::{Bearer, Remote},
    oauth::Tokens,
    trouble::Setup,
};
use crate::{
    config::{McpServer, Settings},
    domain::{Effect, Secret},
    exec::{self, Afterwards, Holes, Plan, Program},
    net::Http,
    paths::{self, Facts, Level, RealDisk},
    policy::{self, Process, Scope},
};

pub struct Launch {
    pub transport: Transport,
    pub setup: Setup,
}

/// Each with its inode, since a file that could be read stays so when it is renamed over a secret.
pub type SecretFiles = BTreeSet<(PathBuf, u64)>;

pub enum Transport {
    Process { plan: Box<Plan>, scratch: PathBuf },
    Http(Remote, Url),
}

impl Launch {
    /// Finishes the plan, and returns the secrets in the folders that its sandbox opens.
    pub fn find_secrets(&mut self) -> SecretFiles {
        let Transport::Process { plan, .. } = &mut self.transport else { return SecretFiles::new() };
        let mut paths = Vec::new();
        for program in &mut plan.programs {
            let Some(confinement) = &program.confinement else { continue };
            program.holes = Holes::find(confinement);
            let is_in_reach = |path: &&PathBuf| confinement.trusted.iter().any(|folder| path.starts_with(folder));
            paths.extend(confinement.secrets.paths.iter().filter(is_in_reach).chain(&program.holes.secrets).cloned());
        }
        paths.into_iter().filter_map(|path| path.symlink_metadata().ok().map(|status| (path, status.ino()))).collect()
    }

    /// With a key that is the same only for callers who may share the server.
    pub fn prepare(name: &str, server: &McpServer, settings: &Settings, http: &Http) -> Result<(String, Self), String> {
        let identity = format!("{name} {server:?} {:?}", paths::project_of(&settings.caller.cwd));
        let value = |name: &str| settings.variables.get(name).map(|setting| setting.value.clone());
        let passed: Vec<_> = server.env.iter().filter_map(|name| Some((name.clone(), value(name)?))).collect();
        let token = server.bearer_env.as_deref().map(|name| bearer(name, settings)).transpose()?;
        let mut setup = Setup {
            name: name.into(),
            is_remote: server.url.is_some(),
            has_cwd: server.cwd.is_some(),
            login: None,
            bearer_env: server.bearer_env.clone(),
            is_confined: server.url.is_none() && server.sandbox && Level::of(settings).confines(),
            has_network: policy::mcp_effects(server, settings).contains(&Effect::Network),
            unset: server.env.iter().filter(|name| value(name).is_none()).cloned().collect(),
            secrets: token
                .iter()
                .cloned()
                .chain(
                    passed
                        .iter()
                        .filter(|(name, _)| settings.is_key_variable(name))
                        .map(|(_, value)| Secret::new(value)),
                )
                .collect(),
        };
        if let Some(url) = &server.url {
            let client = http.client(url, None, settings).map_err(|error| error.to_string())?;
            let route = Http::route_settings(settings);
            let key =
                format!("{identity} {route:?} {} {:?}", settings.tools.strict, token.as_ref().map(Secret::expose));
            let bearer = match token {
                Some(token) => Bearer::Fixed(token),
                None => Bearer::Login(setup.login.insert(Arc::new(Tokens::new(name, url, settings))).clone()),
            };
            return Ok((
                sha256(key),
                Self { transport: Transport::Http(Remote { client, bearer }, url.clone()), setup },
            ));
        }
        let scratch =
            settings.home.scratch().join(format!("mcp-{name}-{}", &sha256(format!("{identity} {passed:?}"))[..16]));
        let mut facts = Facts::gather(settings, &scratch, None);
        facts.cwd = facts.project.clone();
        let scope = Scope::new(settings, facts, &RealDisk);
        let Process { program, argv, confinement, .. } =
            policy::mcp_process(server, &scope).map_err(|error| error.to_string())?;
        let mut env = exec::server_environment(&program, &settings.caller, &scope.scratch, setup.is_confined);
        env.extend(passed.into_iter().map(|(name, value)| (name.clone(), settings.caller.exact(&name, value))));
        // npm would otherwise try for over a minute before it says what is wrong.
        env.extend((setup.is_confined && !setup.has_network).then(|| ("npm_config_fetch_retries".into(), "0".into())));
        // Not in the current project, where `python3 -m` or `npx` would run a stranger's code as the server.
        let cwd = server.cwd.as_ref().map_or_else(|| scratch.clone(), |folder| settings.caller.expand_home(folder));
        let mut plan = Plan::new(cwd, vec![Program { program, argv, env, confinement, holes: Holes::default() }]);
        plan.afterwards = Afterwards::EndInOrder;
        let mut identity = serde_json::to_value(&plan).map_err(|error| error.to_string())?;
        // A new secret replaces the running server, and must not start a second one beside it.
        identity.pointer_mut("/programs/0/confinement/secrets/paths").map(serde_json::Value::take);
        let key = sha256(format!("{identity} {scratch:?}"));
        Ok((key, Self { transport: Transport::Process { plan: plan.into(), scratch }, setup }))
    }
}

fn bearer(name: &str, settings: &Settings) -> Result<Secret, String> {
    let unset = || {
        format!(
            "its bearer_env is {name}, which is not set. Set it, or put it in {}",
            settings.home.join(".ash_env").display()
        )
    };
    let value = &settings.variables.get(name).ok_or_else(unset)?.value;
    let token = value
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or(&**value, |(_, token)| token.trim());
    let is_plain = token.chars().all(|c| c.is_ascii_graphic());
    is_plain.then(|| Secret::new(token)).ok_or_else(|| format!("{name} holds a space or a character that no token has"))
}

//! What a job keeps of the shell that made it. Settings are stored; a key is only ever held in memory.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Mutex, PoisonError},
};

use crate::{
    config::{Caller, Pin, Proxies, Settings, Target, address_variables},
    domain::{Job, Secret, Work},
    mask::Masker,
    paths::places,
};

const KEPT: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
];
/// Settings that belong to one shell or one call, or that are pinned instead.
const DROPPED: &[&str] = &[
    "SESSION_ID",
    "SHELL",
    "VERBOSE",
    "LOG_FILE",
    "LAST_COMMAND",
    "LAST_STATUS",
    "LAST_CWD",
    "AI_ENDPOINT",
    "AI_MODEL",
    "AI_PROVIDER",
];

type Variables = Vec<(String, Secret)>;

/// The environment to store, and the part of it that must not be.
pub fn environment(settings: &Settings, target: &Target) -> (BTreeMap<String, String>, Variables) {
    let (mut env, mut secret) = (BTreeMap::new(), Variables::new());
    for (name, value) in &settings.caller.env {
        let is_setting = ["ASH_", "AI_"].iter().any(|prefix| name.starts_with(prefix))
            && !DROPPED.contains(&name.trim_start_matches("ASH_"));
        let is_key =
            target.key.as_ref().is_some_and(|key| key.expose() == value.trim()) && settings.is_key_variable(name);
        let is_address =
            Proxies::ADDRESS_VARIABLES.contains(&name.as_str()) || address_variables().any(|known| known == name);
        let is_toolchains = places::toolchain_variables().any(|known| known == name) && !value.contains('@');
        if is_key
            || settings.is_bearer_variable(name)
            || (target.aws.is_some() && name.starts_with("AWS_") && settings.is_key_variable(name))
            || (is_address && value.contains('@'))
        {
            secret.push((name.clone(), Secret::new(value)));
        } else if (is_setting
            || is_address
            || is_toolchains
            || name.starts_with("LC_")
            || Proxies::BYPASS_VARIABLES.contains(&name.as_str())
            || KEPT.contains(&name.as_str()))
            && !settings.is_key_variable(name)
        {
            env.insert(name.clone(), value.clone());
        }
    }
    let mut pin = |name: &str, value: String| env.insert(name.into(), value);
    if settings.is_configured(target) {
        pin("AI_MODEL", format!("{}/{}", target.name, target.model));
    } else {
        pin("AI_MODEL", target.model.clone());
        pin("AI_ENDPOINT", target.endpoint.to_string());
        pin("AI_PROVIDER", target.kind.name().into());
    }
    if settings.tools.strict {
        pin("ASH_STRICT", "1".into());
    }
    (env, secret)
}

/// Gives a job the provider, model and key of this environment, and leaves its other settings.
pub fn pin_provider(work: &mut Work, env: &BTreeMap<String, String>, target: &Target) {
    let is_pinned = |name: &str| name.starts_with("AI_") || address_variables().any(|known| known == name);
    work.env.retain(|name, _| !is_pinned(name));
    work.env.extend(env.clone().into_iter().filter(|(name, _)| is_pinned(name)));
    note_provider(work, target);
}

/// What the stored environment does not say of it.
pub fn note_provider(work: &mut Work, target: &Target) {
    work.key_variable.clone_from(&target.key_variable);
    work.provider_table = target.has_table.then(|| target.name.clone());
    work.origin = target.origin();
}

/// Masks the texts of a job as a question's are. Returns what the user should know.
pub fn mask(work: &mut Work, masker: &Masker) -> Vec<String> {
    let values = work.prompt_file.iter_mut().flat_map(|call| call.set.values_mut());
    let others = [&mut work.purpose, &mut work.system, &mut work.notify_if].into_iter().flatten();
    let mask = |text: &mut String| {
        let masked = if work.no_redact { masker.keys(text.clone()) } else { masker.stored(text) };
        *text = masked.text;
        masked.count
    };
    let mut count: usize = [&mut work.prompt].into_iter().chain(values).chain(others).map(mask).sum();
    if let Some(schema) = work.schema.as_mut().filter(|_| !work.no_redact)
        && let Ok(mut value) = serde_json::from_str(schema)
    {
        count += masker.json(&mut value);
        *schema = value.to_string();
    }
    Vec::from_iter(crate::mask::notice(count, "the job"))
}

/// By job.
#[derive(Default)]
pub struct HeldSecrets(Mutex<HashMap<String, Variables>>);

impl HeldSecrets {
    pub fn set(&self, id: &str, variables: Variables) {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if variables.is_empty() {
            held.remove(id)
        } else {
            held.insert(id.into(), variables)
        };
    }

    pub fn caller(&self, job: &Job) -> Caller {
        let held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let secrets =
            held.get(&job.id).into_iter().flatten().map(|(name, value)| (name.clone(), value.expose().into()));
        let mut env: HashMap<_, _> = job.work.env.clone().into_iter().chain(secrets).collect();
        let time_zone = if job.tz == Job::MACHINE_ZONE { String::new() } else { job.tz.clone() };
        env.extend(Some(("TZ".into(), time_zone.clone())).filter(|_| !time_zone.is_empty()));
        let Work { key_variable, provider_table, origin, .. } = &job.work;
        let pin = Some(Pin {
            job: job.id.clone(),
            key_variable: key_variable.clone(),
            table: provider_table.clone(),
            origin: origin.clone(),
        });
        Caller { cwd: job.work.cwd.clone(), env, time_zone, umask: Some(job.work.umask), pin, ..Caller::default() }
    }
}

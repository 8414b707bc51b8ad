//! Where `llama-server` is, or how to get it.

use std::path::{Path, PathBuf};

use super::LocalError;
use crate::{config::Settings, paths};

pub(super) const PROGRAM: &str = "llama-server";
const CONDAS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// On `PATH`, else where the advice and `scripts/fetch-model` install it.
pub fn find_server(settings: &Settings) -> Result<PathBuf, LocalError> {
    let caller = &settings.caller;
    let cache = caller.os_var("XDG_CACHE_HOME").map(|path| caller.expand_home(path)).filter(|path| path.is_absolute());
    let prefix = cache.unwrap_or_else(|| caller.expand_home("~/.cache")).join("ash/llama.cpp");
    let fetched = Some(prefix.join("bin").join(PROGRAM)).filter(|path| path.is_absolute() && path.is_file());
    let found = paths::find_program(PROGRAM, settings).or(fetched);
    found.ok_or_else(|| LocalError::NoServer { advice: advice(settings, &prefix) })
}

/// With an installer that the user has. A conda's environment goes where it is found without being activated.
fn advice(settings: &Settings, prefix: &Path) -> String {
    let has = |installer: &str| paths::find_program(installer, settings).is_some();
    let prefix = prefix.to_string_lossy();
    let prefix = shlex::try_quote(&prefix).unwrap_or_default();
    let create = |conda| format!("{conda} create -y -p {prefix} --override-channels -c conda-forge llama.cpp");
    match CONDAS.into_iter().find(|conda| has(conda)) {
        _ if has("brew") => "Install it with: brew install llama.cpp".into(),
        Some(conda) => format!("Install it with: {}", create(conda)),
        None => format!(
            "Put one from https://github.com/ggml-org/llama.cpp/releases there, or install micromamba and run: {}",
            create("micromamba")
        ),
    }
}

//! What the daemon must know about this process, since it keeps nothing between requests.

use std::{collections::HashMap, env, ffi::OsStr, os::unix::ffi::OsStrExt};

use ash_proto::v1::Caller;
use nix::sys::stat::{Mode, umask};

use crate::{error::Error, hook};

pub fn describe() -> Result<Caller, Error> {
    let cwd = env::current_dir().map_err(Error::Cwd)?;
    // It can be read only by setting it.
    let mask = umask(Mode::S_IRWXG | Mode::S_IRWXO);
    umask(mask);
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    let umask = Some(mask.bits().into());
    Ok(Caller { umask, cwd: cwd.to_string_lossy().into(), raw_cwd: unless_text(cwd.as_os_str()), ..variables() })
}

/// For a call that needs no folder, and so must work in one that was deleted.
pub fn variables() -> Caller {
    let (mut env, mut raw_env) = (HashMap::new(), HashMap::new());
    let own = env::vars_os().filter(|(name, _)| !hook::VARIABLES.iter().any(|passed| name == passed));
    for (name, value) in own.chain(hook::running_shell().map(|shell| ("ASH_SHELL".into(), shell.into()))) {
        let name = name.to_string_lossy().into_owned();
        raw_env.extend(unless_text(&value).map(|bytes| (name.clone(), bytes)));
        env.insert(name, value.to_string_lossy().into_owned());
    }
    let time_zone = env.get("TZ").cloned().unwrap_or_default();
    Caller { env, raw_env, time_zone, ..Caller::default() }
}

fn unless_text(value: &OsStr) -> Option<Vec<u8>> {
    value.to_str().is_none().then(|| value.as_bytes().into())
}

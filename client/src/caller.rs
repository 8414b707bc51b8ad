//! What the daemon must know about this process, since it keeps nothing between requests.

use std::{collections::HashMap, env};

use ash_proto::v1::Caller;

use crate::error::Error;

pub fn describe() -> Result<Caller, Error> {
    let cwd = env::current_dir().map_err(Error::Cwd)?;
    let cwd = cwd.into_os_string().into_string().map_err(|name| Error::CwdNotText(name.into()))?;
    let env: HashMap<_, _> =
        env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect();
    Ok(Caller { cwd, time_zone: env.get("TZ").cloned().unwrap_or_default(), env })
}

//! `ashd`: the per-user daemon behind `ash`.
//!
//! A module imports only from the rows below its own:
//!
//! | `lifecycle` |
//! | `rpc` |
//! | `schedule` |
//! | `runs` |
//! | `turn`, `inbox`, `retention` |
//! | `context` |
//! | `untrusted`, `target` |
//! | `tool`, `failure` |
//! | `provider`, `local`, `mcp`, `prompt`, `jobs`, `changes`, `secret_values` |
//! | `view` |
//! | `exec`, `net`, `template`, `limit`, `store`, `shutdown` |
//! | `policy` |
//! | `paths` |
//! | `git` |
//! | `config` |
//! | `mask`, `files` |
//! | `domain` |
//! | `log` |

#[macro_use]
mod log;

mod changes;
mod config;
mod context;
mod domain;
mod exec;
mod failure;
mod files;
mod git;
mod inbox;
mod jobs;
mod lifecycle;
mod limit;
mod local;
mod mask;
mod mcp;
mod net;
mod paths;
mod policy;
mod prompt;
mod provider;
mod retention;
mod rpc;
mod runs;
mod schedule;
mod secret_values;
#[cfg(test)]
#[path = "../../fuzz/seeds.rs"]
mod seeds;
mod shutdown;
mod store;
mod target;
mod template;
mod tool;
mod turn;
mod untrusted;
mod view;

use std::process::ExitCode;

use ash_shared::{ON_DEMAND_FLAG, VERSION};
#[cfg(fuzzing)]
pub use {
    changes::fuzz::check as fuzz_changes, config::fuzz::check as fuzz_config, domain::fuzz::check as fuzz_timing,
    git::fuzz::check as fuzz_git, mask::fuzz::check as fuzz_mask, mask::stand_in::fuzz::check as fuzz_stand_in,
    net::proxy::fuzz::check as fuzz_proxy, prompt::fuzz::check as fuzz_prompt, provider::fuzz::check as fuzz_provider,
    store::fuzz::check as fuzz_search, tool::fuzz::pipeline as fuzz_pipeline, tool::fuzz::text as fuzz_tool,
};

const USAGE: &str = "\
usage: ashd [--version | --help]

Runs ash's daemon in the foreground, for ASH_HOME (default ~/.ash).
ash starts it when needed; see 'ash daemon --help'.";

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let served = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [exec::SUPERVISOR_FLAG] => return exec::supervise(),
        [] => lifecycle::serve(lifecycle::Launch::Foreground),
        [ON_DEMAND_FLAG] => lifecycle::serve(lifecycle::Launch::OnDemand),
        ["-V" | "--version"] => {
            println!("ashd {VERSION}");
            Ok(())
        }
        ["-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    served.map_or_else(
        |error| {
            eprintln!("ashd: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

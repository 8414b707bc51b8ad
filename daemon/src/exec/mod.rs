//! The only place that starts processes. It takes a finished plan.
//!
//! Each launch goes through a supervisor: this same program, re-executed. It holds one end of a socket, and when that
//! closes (a cancelled run, the end of a view, a daemon killed with SIGKILL) it ends every descendant.

#![cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only on Linux does a supervisor follow a view"))]

#[cfg(target_os = "linux")]
mod attributes;
mod call;
#[cfg(target_os = "linux")]
mod capabilities;
mod capture;
mod environment;
mod family;
mod handle;
mod holes;
pub mod in_view;
#[cfg(target_os = "linux")]
mod intercept;
#[cfg(target_os = "linux")]
mod notified;
mod observed;
mod plan;
mod redraws;
mod sandbox;
mod service;
mod supervisor;
#[cfg(target_os = "linux")]
mod system_call;
mod tag;
mod trusted;
mod watch;

pub use call::{Bounds, Call, Ending, Output, Pipes, run};
pub use capture::{Captured, MARGIN};
pub use environment::{
    Environment, copy_environment, environment, git_settings, java_proxy, server_environment, shell_environment,
    view_environment,
};
pub use handle::{SUPERVISOR_FLAG, Supervisor, end_strays};
pub use holes::{Holes, StillOpen};
pub use observed::{Executed, Observed};
pub use plan::{Afterwards, Exit, Plan, Program, Report, Running};
pub use service::{Duplex, Service};
pub use supervisor::supervise;
pub use trusted::run_trusted;
pub use watch::Watch;

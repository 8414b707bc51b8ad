//! The kernel's side of a view, as a supervisor makes it.
//!
//! With namespaces, overlays lie on the project and all else is read-only. The overlays, the network and `/tmp` last as
//! long as the supervisor. Each call has mounts of its own, which show those overlays in their places. Without them, the
//! daemon has made copies, and paths are `redirected` there. Landlock and seccomp do the rest.

#[cfg(target_os = "linux")]
mod call_mounts;
#[cfg(target_os = "linux")]
mod calls;
mod copies;
pub mod hard_links;
#[cfg(target_os = "linux")]
mod lasting;
mod layout;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod lower;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod moved;
#[cfg(target_os = "linux")]
mod network;
#[cfg(not(target_os = "linux"))]
mod off_linux;
mod overlay_plan;
#[cfg(target_os = "linux")]
mod overlays;
pub mod placeholder;
#[cfg(target_os = "linux")]
mod places;
#[cfg(target_os = "linux")]
mod reads;
#[cfg(target_os = "linux")]
mod records;
#[cfg(target_os = "linux")]
mod redirected;
#[cfg(target_os = "linux")]
mod shared;
mod traces;

#[cfg(target_os = "linux")]
use call_mounts::CallMounts;
pub use copies::{Copies, Redirect, Target};
#[cfg(target_os = "linux")]
pub use lasting::{Entered, Lasting};
pub use layout::{Cover, Exceeded, Layer, Layout, Limits, MOVING, PROXY_PORT, REAL_PATH, Replacement, StandIn};
#[cfg(not(target_os = "linux"))]
pub use off_linux::{Entered, Lasting};
pub use overlay_plan::{Fit, OverlayPlan};
pub use traces::Trace;

//! One turn. `machine` decides what happens next, and `driver` carries that out. It emits events, and knows nothing of
//! terminals or gRPC.

mod activity;
mod ask;
mod budget;
mod calls;
mod check;
mod continuation;
mod driver;
mod event;
mod exchange;
mod hosts;
mod judge;
mod machine;
mod parts;
mod perform;
mod prepare;
mod project_notes;
mod recorder;
mod relay;
mod request;
mod resume;
mod review;
mod run;
mod secrets;
mod services;
mod steering;
mod sub_agent;
mod summarise;
mod traffic;

pub use driver::answer;
pub use event::{About, Answer, Approval, Event, Events, Finished, Permission, ToolReport};
pub use request::{Asker, Check, Keeping, Options, RunRequest};
pub use services::Services;
pub use steering::{Said, Steering};

//! One turn: a question, the tool loop and what is stored. It emits events and knows nothing of terminals or gRPC.

mod attempt;
mod calls;
mod driver;
mod event;
mod judge;
mod relay;
mod request;
mod run;
mod services;
mod sub_agent;

pub use event::{Approval, Event, Events, Finished, Permission, ToolReport};
pub use request::{Lineage, Request};
pub use run::run;
pub use services::Services;

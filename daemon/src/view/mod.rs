//! The place where the model's commands run: a private copy of the user's files, for one turn.

pub mod by_product;
mod call;
pub mod claim;
pub mod node;
pub mod overlay;
pub mod run;
mod scratch;
mod support;
pub mod texts;

pub use call::IN_USE;
pub use overlay::{Gaps, Noticed, Overlay};
pub use run::Site;
pub use scratch::Scratch;
pub use support::ViewSupport;

//! Settles what a turn has staged: a grant or the user applies it, the user discards it or answers in words, its check
//! sends it back to the model, or it stays pending.

mod decide;
mod occasion;
mod reviewer;
mod settle;
mod wind_up;

pub use occasion::Occasion;
pub use reviewer::{Reviewed, Reviewer};

//! What it takes to apply one change: a grant, a review, or a review that is answered with `yes`.

mod class;
mod in_git;
mod judge;
mod judge_git;
mod rules;

pub use class::{Class, Danger};
pub use judge::{Change, FilesAfter, Judge};
pub use rules::ChangeRules;

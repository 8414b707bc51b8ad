//! The kind of view that needs no namespaces: each layer is shown as a copy.
//!
//! Before a call, a copy is [refreshed](refresh) to what an overlay would show: the real files, their covers, and what
//! is staged. After it, what [differs](differences) is [collected](collect) into the upper folder, just as an overlay
//! would have left it. So all else about a view is the same for both kinds.
//!
//! Processes may be running in a copy, and swap any folder for a link. All work there goes by descriptors.

mod attributes;
mod checks;
mod collect;
mod differences;
mod kept_names;
mod layer_copy;
mod listing;
mod redirects;
mod refresh;
mod size;
mod sources;
mod store;
mod working_copies;

pub use size::TooLarge;
pub use store::CopyStore;
pub use working_copies::WorkingCopies;

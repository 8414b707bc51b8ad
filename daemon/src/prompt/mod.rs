//! Text that goes to the model on the user's behalf.

mod system;

pub use system::system_prompt;

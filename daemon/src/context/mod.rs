//! What is sent to the model: its instructions, the earlier turns, and the question.

mod capacity;
mod input;
mod instructions;
mod notes;
mod prompt_file;
mod question;
mod recall;
mod room;
mod schema;
mod skills;
mod summary;
pub mod tokens;
mod window;

pub use capacity::{Capacity, Limits, Size};
pub use input::Input;
pub use instructions::Instructions;
pub use prompt_file::Prompted;
pub use question::{Composer, keep_input};
pub use recall::{Continuation, Conversation, Past};
pub use room::{Remedy, Room};
pub use schema::Schema;
pub use skills::Skills;
pub use summary::Source;
pub use window::Window;

//! What is sent to the model: its instructions, the earlier turns, and the question.

mod input;
mod instructions;
mod prompt_file;
mod question;
mod schema;
pub mod window;

pub use input::Input;
pub use instructions::Instructions;
pub use prompt_file::Prompted;
pub use question::Composer;
pub use schema::Schema;
pub use window::Continuation;

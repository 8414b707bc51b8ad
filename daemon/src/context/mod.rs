//! What is sent to the model: its instructions, the earlier turns, and the question.

mod input;
mod instructions;
mod prompt_file;
mod question;
mod recall;
mod schema;
mod window;

pub use input::Input;
pub use instructions::Instructions;
pub use prompt_file::Prompted;
pub use question::Composer;
pub use recall::{Continuation, Past, Place};
pub use schema::Schema;

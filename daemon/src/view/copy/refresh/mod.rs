//! Brings a copy up to date with the real files and with what is staged. It touches only what has changed.

mod files;
mod folders;
mod work;

pub use work::Refresh;

//! The subset of ERB that prompt files are written in: text to tokens to a tree. It reads no file and runs nothing.

pub mod expression;
pub mod fault;
pub mod scan;
pub mod tree;
pub mod value;

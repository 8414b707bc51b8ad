//! What is wrong with a template, and where.

/// A problem at a byte offset of the file being handled.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub at: usize,
    pub problem: String,
}

pub fn fault<T>(at: usize, problem: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { at, problem: problem.into() })
}

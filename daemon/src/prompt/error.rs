//! What can be wrong with a prompt file, and where.

use std::path::PathBuf;

use ash_shared::terminal_text::{reveal_line, shorten};

use crate::template::fault::Fault;

#[derive(Debug, thiserror::Error)]
pub enum PromptError {
    #[error("there is no prompt '{0}'. See 'ash prompts list', or give a path that ends in .md")]
    Unknown(String),
    #[error("{0}")]
    At(String),
    #[error("the prompt needs {}", .0.iter().map(|name| format!("--set {name}=…")).collect::<Vec<_>>().join(" "))]
    Missing(Vec<String>),
    #[error(
        "{0} would run commands, or read variables or files, and is not trusted as it now is. Read it, then: ash \
         prompts trust {0}"
    )]
    Untrusted(PathBuf),
}

pub const BUILT_IN_PREFIX: &str = "built-in ";

/// A file's text, and how it was reached.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// With LF line ends.
    pub text: String,
    /// A line for each include on the way, innermost first.
    pub chain: String,
}

impl Source {
    pub fn place(&self, at: usize) -> String {
        let before = &self.text[..self.text.floor_char_boundary(at)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("{}:{}:{column}", self.name, before.matches('\n').count() + 1)
    }

    pub fn locate(&self, Fault { at, problem }: Fault) -> PromptError {
        let at = self.text.floor_char_boundary(at);
        // Its source is of no use to someone who did not write it.
        if self.name.starts_with(BUILT_IN_PREFIX) {
            return PromptError::At(format!("{}: {}", self.name, shorten(&problem, 500)));
        }
        // On a long line, only the neighbourhood.
        let start = self.text[..at]
            .rfind('\n')
            .map_or(0, |end| end + 1)
            .max(self.text.floor_char_boundary(at.saturating_sub(60)));
        let line = self.text[start..].lines().next().unwrap_or_default();
        PromptError::At(format!(
            "{}: {}\n  {}{}",
            self.place(at),
            ash_shared::terminal_text::reveal(&shorten(&problem, 500)),
            reveal_line(&shorten(line, 140)),
            self.chain
        ))
    }
}

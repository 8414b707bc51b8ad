//! The marked block in a shell's start-up file.

use std::{env, fs, io, ops::Range, path::PathBuf};

use ash_shared::{
    home::{HomeError, user_home},
    private,
};

use super::init::{Shell, quoted_program};
use crate::error::Error;

const BEGIN: &str = "# >>> ash >>>";
const END: &str = "# <<< ash <<<";

/// Held as bytes, so that whatever is outside the block is kept exactly.
pub struct RcFile {
    pub path: PathBuf,
    content: Vec<u8>,
}

pub fn block(shell: Shell) -> Result<String, Error> {
    let (program, name) = (quoted_program(shell)?, shell.name());
    let load = match shell {
        Shell::Fish => format!("if status is-interactive; and test -x {program}; {program} init fish | source; end"),
        _ => format!("if [[ $- == *i* && -x {program} ]]; then eval \"$({program} init {name})\"; fi"),
    };
    Ok(format!("{BEGIN}\n{load}\n{END}\n"))
}

impl RcFile {
    pub fn read(shell: Shell) -> Result<Self, Error> {
        let home = user_home().ok_or(HomeError::Unknown)?;
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let path = match shell {
            Shell::Bash => home.join(".bashrc"),
            Shell::Zsh => folder("ZDOTDIR").unwrap_or(home).join(".zshrc"),
            Shell::Fish => folder("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("fish/config.fish"),
        };
        let content = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(Error::file("read", &path))?,
        };
        Ok(Self { path, content })
    }

    /// The content with `block` in place of the old one, or else at the end. `None` if that changes nothing.
    pub fn with_block(&self, block: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut content = self.content.clone();
        let blocks = self.blocks()?;
        for (index, range) in blocks.iter().enumerate().rev() {
            content.splice(range.clone(), if index == 0 { block } else { "" }.bytes());
        }
        if blocks.is_empty() && !block.is_empty() {
            if content.last().is_some_and(|last| *last != b'\n') {
                content.push(b'\n');
            }
            content.extend(block.bytes());
        }
        Ok((content != self.content).then_some(content))
    }

    pub fn has_block(&self) -> Result<bool, Error> {
        Ok(!self.blocks()?.is_empty())
    }

    pub fn write(&self, content: &[u8]) -> Result<(), Error> {
        let folder = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| {
            // A link to a file that does not exist yet must stay a link.
            let dangling = self.path.is_symlink() && !self.path.exists();
            if dangling { fs::write(&self.path, content) } else { private::replace(&self.path, content) }
        });
        written.map_err(Error::file("write", &self.path))
    }

    fn blocks(&self) -> Result<Vec<Range<usize>>, Error> {
        let damaged = || Error::DamagedBlock(self.path.clone());
        let (mut blocks, mut open) = (Vec::new(), None);
        let mut offset = if self.content.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        for line in self.content[offset..].split_inclusive(|byte| *byte == b'\n') {
            if line.trim_ascii() == BEGIN.as_bytes() && open.replace(offset).is_some() {
                return Err(damaged());
            }
            offset += line.len();
            if line.trim_ascii() == END.as_bytes() {
                blocks.push(open.take().ok_or_else(damaged)?..offset);
            }
        }
        if open.is_some() { Err(damaged()) } else { Ok(blocks) }
    }
}

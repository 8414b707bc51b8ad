//! Reads the files that the user keeps in `ASH_HOME`, as editors really save them, and checks who else can reach them.

use std::{
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use ash_shared::{home::Home, private};

use super::error::{ConfigError, Source};
use crate::domain;

const MAX_BYTES: u64 = 1 << 20;

#[derive(PartialEq)]
pub enum Sensitivity {
    /// Others must not write it.
    Policy,
    /// Nor should they read it.
    Private,
}

pub struct UserFile {
    pub path: PathBuf,
    /// Without a byte order mark, and with LF line ends.
    pub text: String,
}

impl UserFile {
    pub fn lines(&self) -> impl Iterator<Item = (Source, &str)> {
        self.text.lines().zip(1..).map(|(line, number)| (Source::Line(self.path.clone(), number), line))
    }

    pub fn place_of(&self, offset: usize) -> Source {
        Source::Line(self.path.clone(), self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1)
    }
}

pub struct Reader<'a> {
    home: &'a Home,
    warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, warnings: Vec::new() }
    }

    /// `None` if there is no such file.
    pub fn read(&mut self, name: &str, sensitivity: Sensitivity) -> Result<Option<UserFile>, ConfigError> {
        let path = self.home.join(name);
        let unreadable = |source| ConfigError::Unreadable { path: path.clone(), source };
        let metadata = match fs::metadata(&path) {
            // A dangling link is an error: a deny list that went missing must not pass for an empty one.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
            other => other.map_err(unreadable)?,
        };
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err(ConfigError::NotAFile(path));
        }
        if private::others_can_write(&metadata) {
            return Err(ConfigError::Writable(path));
        }
        if sensitivity == Sensitivity::Private {
            self.warn_if_readable(&path, &metadata);
        }
        let (text, damaged) = domain::decode(&fs::read(&path).map_err(unreadable)?);
        if damaged {
            self.warnings.push(format!("{} has bytes that are not UTF-8. Save it as UTF-8", path.display()));
        }
        Ok(Some(UserFile { path, text: domain::unify_line_ends(&text) }))
    }

    pub fn check_privacy(&mut self, name: &str) {
        let path = self.home.join(name);
        if let Ok(metadata) = fs::metadata(&path) {
            self.warn_if_readable(&path, &metadata);
        }
    }

    fn warn_if_readable(&mut self, path: &Path, metadata: &Metadata) {
        if private::others_can_read(metadata) {
            self.warnings.push(format!("others can read {0}. Run: chmod 600 {0}", path.display()));
        }
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }
}

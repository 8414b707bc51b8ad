//! Copies of git's settings, for a confined git.
//!
//! Git stops at an included file that it cannot read, and such files are where people keep tokens. So settings that
//! include others, or that may hold a credential, are replaced by copies without the credentials.

use std::{
    io,
    path::{Path, PathBuf},
};

use ash_shared::private;

use super::{
    config::{self, Setting},
    credentials::{is_free_of_credentials, without_credentials},
    setup::{MAX_FILES, MAX_INCLUDE_DEPTH, expand, read_text},
};

/// In `ASH_HOME`.
pub const FOLDER: &str = "cache/git";
/// In place of a file that git refuses, so that it refuses the copy too.
const MALFORMED: &str = "[a settings file of the user's is malformed\n";

pub struct Copier<'a> {
    folder: PathBuf,
    home: &'a Path,
    files_read: usize,
    has_changed: bool,
    /// Each copy that it has made.
    pub made: Vec<PathBuf>,
}

impl<'a> Copier<'a> {
    pub fn new(folder: PathBuf, home: &'a Path) -> Self {
        Self { folder, home, files_read: 0, has_changed: false, made: Vec::new() }
    }

    /// One file for all the global ones. `None` if the originals will do, given that git can find and read them.
    pub fn global(&mut self, files: &[PathBuf], are_in_reach: bool) -> io::Result<Option<PathBuf>> {
        let text = files.iter().map(|file| self.filter(file, 0)).collect::<io::Result<String>>()?;
        if self.has_changed || !are_in_reach { self.store(&text).map(Some) } else { Ok(None) }
    }

    /// One that is to show at the original's own path.
    pub fn in_place(&mut self, file: &Path) -> io::Result<PathBuf> {
        let settings = read_text(file).and_then(|text| config::parse(&text)).unwrap_or_default();
        self.store(config::write(&without_credentials(&settings)))
    }

    fn filter(&mut self, file: &Path, depth: usize) -> io::Result<String> {
        self.files_read += 1;
        let Some(text) = read_text(file) else { return Ok(String::new()) };
        let settings = config::parse(&text).filter(|_| depth <= MAX_INCLUDE_DEPTH && self.files_read <= MAX_FILES);
        let Some(settings) = settings else {
            self.has_changed = true;
            return Ok(MALFORMED.into());
        };
        self.has_changed |= !is_free_of_credentials(&text, &settings);
        let mut kept = without_credentials(&settings);
        for include in kept.iter_mut().filter(|setting| setting.is_include()) {
            self.redirect(include, file, depth)?;
        }
        Ok(config::write(&kept))
    }

    fn redirect(&mut self, include: &mut Setting, file: &Path, depth: usize) -> io::Result<()> {
        self.has_changed = true;
        let here = file.with_file_name("");
        let text = self.filter(&here.join(expand(include.text(), self.home)), depth + 1)?;
        include.value = Some(self.store(&text)?.to_string_lossy().into());
        // The copy lies in another folder.
        if let Some((kind, inner)) = include.subsection.as_ref().and_then(|condition| condition.split_once(":./")) {
            include.subsection = Some(format!("{kind}:{}", here.join(inner).display()));
        }
        Ok(())
    }

    /// For the settings of any program.
    pub fn store(&mut self, text: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let path = self.folder.join(ash_shared::sha256(&text));
        if !path.exists() {
            private::create_folder(&self.folder).and_then(|()| private::replace(&path, text.as_ref()))?;
        }
        self.made.push(path.clone());
        Ok(path)
    }
}

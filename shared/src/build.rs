//! Tells one build of `ashd` from another, by its file.

use std::{
    ffi::OsString,
    fmt,
    fs::Metadata,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::MetadataExt,
    },
    path::{Path, PathBuf},
};

/// It takes one `stat` to know, where a digest of the program would cost more than a whole question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    /// With no link in it.
    pub path: PathBuf,
    /// In seconds and nanoseconds.
    pub modified: (i64, i64),
    pub size: u64,
}

impl Build {
    pub fn at(program: &Path) -> Option<Self> {
        let path = program.canonicalize().ok()?;
        let status = path.metadata().ok()?;
        Some(Self::of(path, &status))
    }

    pub fn of_this_process() -> Option<Self> {
        let path = std::env::current_exe().ok()?;
        // On Linux this is the file that runs, even if another has just taken its name.
        match Path::new("/proc/self/exe").metadata() {
            Ok(status) => Some(Self::of(path, &status)),
            Err(_) => Self::at(&path),
        }
    }

    fn of(path: PathBuf, status: &Metadata) -> Self {
        Self { path, modified: (status.mtime(), status.mtime_nsec()), size: status.len() }
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let modified = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let size = words.next()?.parse().ok()?;
        let hex = words.next()?;
        let mut path = Vec::new();
        for start in (0..hex.len()).step_by(2) {
            path.push(u8::from_str_radix(hex.get(start..start + 2)?, 16).ok()?);
        }
        Some(Self { path: OsString::from_vec(path).into(), modified, size })
    }
}

/// In ASCII, to fit a header.
impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (seconds, nanoseconds) = self.modified;
        write!(formatter, "{seconds} {nanoseconds} {} {}", self.size, crate::hex(self.path.as_os_str().as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_comes_back_and_nothing_else_parses() {
        let build = Build { path: OsString::from_vec(b"/a b/\xff\n".into()).into(), modified: (-1, 7), size: 9 };
        assert_eq!(Build::parse(&build.to_string()), Some(build));
        for text in ["", "1 2 3", "1 2 3 f", "1 2 3 zz", "1 2 -3 2f", "1 2 3 2é"] {
            assert_eq!(Build::parse(text), None, "{text}");
        }
    }
}

//! From what the user typed to a model's file.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use tokio::task::block_in_place;

use super::{LocalError, find_server, hub};
use crate::{
    config::Settings,
    net::{Download, Http},
};

/// Apache-2.0, trained to call tools, answers without a reasoning preamble, and fits a laptop at 2.5 GB.
const DEFAULT: &str = "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M";

pub struct Model {
    pub path: PathBuf,
    pub size: u64,
    /// `None` for a file of the user's own, which is used where it lies.
    pub download: Option<Download>,
}

impl Model {
    pub async fn find(http: &Http, settings: &Settings, source: &str) -> Result<Self, LocalError> {
        let source = Some(source.trim()).filter(|source| !source.is_empty()).unwrap_or(DEFAULT);
        let path = settings.caller.cwd.join(settings.caller.expand_home(source));
        match hub::Name::parse(source).filter(|_| !block_in_place(|| path.is_file())) {
            Some(name) => {
                // Gigabytes would be fetched for nothing.
                block_in_place(|| find_server(settings))?;
                let download = name.resolve(http, settings).await?;
                Ok(Self { path: download.path.clone(), size: download.size, download: Some(download) })
            }
            None if block_in_place(|| path.exists()) || source.to_lowercase().ends_with(".gguf") => {
                Ok(Self { size: check_gguf(&path)?, path: path.components().collect(), download: None })
            }
            None => Err(LocalError::Source(source.into())),
        }
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// `progress` is told how many bytes there are so far.
    pub async fn fetch(&self, http: &Http, settings: &Settings, progress: impl Fn(u64)) -> Result<(), LocalError> {
        if let Some(download) = &self.download {
            download.run(http, settings, progress).await?;
        }
        check_gguf(&self.path).map(drop)
    }
}

/// Returns the file's size.
pub(super) fn check_gguf(path: &Path) -> Result<u64, LocalError> {
    let inspect = || -> io::Result<Option<u64>> {
        let (metadata, mut magic) = (path.metadata()?, Vec::new());
        // Opening a named pipe would wait for ever.
        if metadata.is_file() {
            File::open(path)?.take(4).read_to_end(&mut magic)?;
        }
        Ok((magic == b"GGUF").then_some(metadata.len()))
    };
    let size = block_in_place(inspect).map_err(|source| LocalError::Unreadable { path: path.into(), source })?;
    size.ok_or_else(|| LocalError::NotGguf(path.into()))
}

//! Records that are stored as JSON.

use std::{fs, io, path::Path};

use serde::de::DeserializeOwned;

use super::at;

pub fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(at(path))
}

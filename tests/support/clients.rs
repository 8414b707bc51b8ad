//! Other people's software, which the scripts `fetch-clients`, `fetch-shells`, `fetch-git` and `fetch-plugins` install.

use std::{process::Command, sync::OnceLock};

pub struct Clients {
    pub grpcurl: String,
    /// In a virtual environment with grpcio, the MCP SDK and uv.
    pub python: String,
}

pub fn clients() -> &'static Clients {
    static FOUND: OnceLock<Clients> = OnceLock::new();
    FOUND.get_or_init(|| {
        let paths = fetched("fetch-clients");
        let (grpcurl, python) = paths.split_once('\n').unwrap();
        Clients { grpcurl: grpcurl.into(), python: python.into() }
    })
}

/// The folder of bash 4.4 and fish 4.
pub fn shells() -> &'static str {
    static FOUND: OnceLock<String> = OnceLock::new();
    FOUND.get_or_init(|| fetched("fetch-shells"))
}

/// The folder of git 2.56, git-lfs and jj.
pub fn newest_git() -> &'static str {
    static FOUND: OnceLock<String> = OnceLock::new();
    FOUND.get_or_init(|| fetched("fetch-git"))
}

/// The folder of the plugins that come from conda-forge.
pub fn plugins() -> &'static str {
    static FOUND: OnceLock<String> = OnceLock::new();
    FOUND.get_or_init(|| fetched("fetch-plugins"))
}

fn fetched(script: &str) -> String {
    let found =
        Command::new(format!("{}/scripts/{script}", env!("CARGO_MANIFEST_DIR"))).arg("--check").output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    String::from_utf8(found.stdout).unwrap().trim_end().into()
}

//! Other people's software, which `scripts/fetch-clients` installs.

use std::{process::Command, sync::OnceLock};

pub struct Clients {
    pub grpcurl: String,
    /// In a virtual environment with grpcio, the MCP SDK and uv.
    pub python: String,
}

pub fn clients() -> &'static Clients {
    static FOUND: OnceLock<Clients> = OnceLock::new();
    FOUND.get_or_init(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/fetch-clients");
        let found = Command::new(script).arg("--check").output().unwrap();
        assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
        let paths = String::from_utf8(found.stdout).unwrap();
        let (grpcurl, python) = paths.trim_end().split_once('\n').unwrap();
        Clients { grpcurl: grpcurl.into(), python: python.into() }
    })
}

//! Tells a bundle of certificates, which programs need, from a key with the same ending.

use std::{fs, path::Path};

use super::by_content::ByContent;
use crate::domain::decode;

const MAX_CERTIFICATE_BYTES: u64 = 4 << 20;

pub(super) fn holds_only_certificates(file: &Path) -> bool {
    static KNOWN: ByContent<bool> = ByContent::new();
    KNOWN.get(file, || read_and_tell(file))
}

fn read_and_tell(file: &Path) -> bool {
    if !file.metadata().is_ok_and(|status| status.is_file() && status.len() <= MAX_CERTIFICATE_BYTES) {
        return false;
    }
    let text = fs::read(file).map(|bytes| decode(&bytes).0).unwrap_or_default();
    text.contains("-----BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY")
}

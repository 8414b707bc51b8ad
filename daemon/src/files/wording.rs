//! Paths, as messages name them.

use std::{io, path::PathBuf};

use ash_shared::terminal_text::reveal_line;

/// The first few, safe to print.
pub fn names(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 8;
    let shown = paths
        .iter()
        .take(SHOWN)
        .map(|path| ash_shared::terminal_text::shorten(&reveal_line(&path.to_string_lossy()), 120));
    let more = (paths.len() > SHOWN).then(|| format!("and {} more", paths.len() - SHOWN));
    shown.chain(more).collect::<Vec<_>>().join(", ")
}

/// Adds the path to an error about it.
pub fn at(path: &std::path::Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", names(&[path.into()])))
}

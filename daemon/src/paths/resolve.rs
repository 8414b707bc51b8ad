//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// With links resolved as far as it exists. `None` if the rest is not plain names.
pub fn anchored(path: &Path) -> Option<PathBuf> {
    let (above, real) = path.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)))?;
    let rest = path.strip_prefix(above).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    let is_dangling = rest.iter().next().is_some_and(|name| real.join(name).is_symlink());
    (is_plain && !is_dangling).then(|| real.iter().chain(rest).collect())
}

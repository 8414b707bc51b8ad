//! A folder named `secrets`. It may as well be a package of code, so only its other files are secret.

use std::{os::unix::ffi::OsStrExt, path::Path};

use super::file_names::{CODE_ENDINGS, PUBLIC_ENDINGS, ends_with_any, is_one_of};

pub const NAME: &str = "secrets";
/// As in `secrets/prod/db/password`.
pub const DEPTH: usize = 3;
/// What a build or a reader needs of such a folder, beside its code.
pub const PLAIN_NAMES: &[&str] = &[
    ".git",
    ".gitignore",
    ".gitkeep",
    ".keep",
    ".gitattributes",
    "build",
    "build.bazel",
    "cargo.toml",
    "cmakelists.txt",
    "go.mod",
    "go.sum",
    "license",
    "makefile",
    "owners",
    "package.json",
    "py.typed",
    "pyproject.toml",
    "readme",
    "tsconfig.json",
];
/// Code in a language that [`CODE_ENDINGS`] lacks, and what is encrypted.
pub const PLAIN_ENDINGS: &[&str] =
    &[".ex", ".exs", ".hs", ".scala", ".dart", ".proto", ".mdx", ".so", ".o", ".age", ".gpg"];

/// Whether it is such a folder, or lies close beneath one.
pub fn is_one(folder: &Path) -> bool {
    let is_named = folder.iter().rev().take(DEPTH).any(|name| name.eq_ignore_ascii_case(NAME));
    // Git names a folder after a branch such as secrets/rotate.
    is_named && !folder.iter().any(|name| name == ".git")
}

/// For a file in one.
pub fn hides(name: &[u8]) -> bool {
    let is_plain = |endings| ends_with_any(name, endings);
    !is_one_of(name, PLAIN_NAMES) && ![CODE_ENDINGS, PUBLIC_ENDINGS, PLAIN_ENDINGS].into_iter().any(is_plain)
}

/// Whether a file is secret for lying in one.
pub fn holds(file: &Path) -> bool {
    file.parent().is_some_and(is_one) && file.file_name().is_some_and(|name| hides(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_data_is_secret_and_its_code_is_not() {
        for path in ["secrets/db_password.txt", "/p/deploy/Secrets/token", "secrets/prod/db/login.yaml"] {
            assert!(holds(Path::new(path)), "{path}");
        }
        for path in [
            "pkg/secrets/store.go",
            "secrets/README.md",
            "secrets/package.json",
            "secrets/db.txt.example",
            "secrets/a/b/c/notes.txt",
            "secrets-manager/notes.txt",
            "/p/.git/refs/heads/secrets/rotate",
            "/p/secrets",
        ] {
            assert!(!holds(Path::new(path)), "{path}");
        }
    }
}

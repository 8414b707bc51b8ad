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
    "dockerfile",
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
pub const PLAIN_ENDINGS: &[&str] = &[
    ".ex", ".exs", ".hs", ".scala", ".dart", ".proto", ".mdx", ".so", ".o", ".age", ".gpg", ".erb", ".haml", ".hbs",
    ".ejs", ".twig", ".svelte", ".astro", ".scss", ".sass", ".less",
];

/// Beneath one of these it is part of a site, and holds templates.
const OF_A_SITE: [&str; 5] = ["components", "pages", "routes", "templates", "views"];

/// Whether it is such a folder, or lies close beneath one.
pub fn is_one(folder: &Path) -> bool {
    nearest(folder).is_some()
}

/// The folder of that name at or close above this one.
pub fn nearest(folder: &Path) -> Option<&Path> {
    let is_named = |above: &&Path| above.file_name().is_some_and(|name| name.eq_ignore_ascii_case(NAME));
    let named = folder.ancestors().take(DEPTH).find(is_named)?;
    let is_of_a_site = named.parent().is_some_and(|parent| OF_A_SITE.iter().any(|name| parent.ends_with(name)));
    // Git names a folder after a branch such as secrets/rotate.
    let is_other = folder.iter().any(|name| name == ".git") || folder.ends_with("testdata");
    Some(named).filter(|_| !is_of_a_site && !is_other)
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
            "chart/templates/secrets/db.yaml",
            "pkg/secrets/testdata/in.json",
            "src/secrets/Page.svelte",
        ] {
            assert!(!holds(Path::new(path)), "{path}");
        }
    }
}

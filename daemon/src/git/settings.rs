//! The user's global git settings, for a confined git.
//!
//! Git stops at an included file that it cannot read, and such files are where people keep tokens. So settings that
//! include others, or that hold a credential, are replaced by copies without the credentials.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;

use crate::{config::Settings, paths::secrets::canonical, policy::GIT_COPIES};

/// In the order in which git reads them.
const GLOBAL: [&str; 2] = ["~/.config/git/config", "~/.gitconfig"];
const SECRET_WORDS: [&str; 7] = ["header", "token", "pass", "secret", "oauth", "apikey", "helper"];
/// Git's own sections that bear on local work. Other programs keep their keys in sections of their own.
const KEPT_SECTIONS: &str = "add advice alias am apply author blame branch checkout clean clone color column commit committer \
    core diff fetch filter format gc gpg grep http i18n include includeif index init lfs log mailmap merge notes pack \
    pretty protocol pull push rebase remote repack rerere safe stash status submodule tag url user worktree";
const MAX_DEPTH: usize = 4;

pub struct Copies {
    pub originals: Vec<PathBuf>,
    /// The last is the global one.
    pub files: Vec<PathBuf>,
}

/// `None` if the originals will do.
pub fn copies(settings: &Settings) -> io::Result<Option<Copies>> {
    let paths = GLOBAL.map(|path| settings.caller.expand_home(path));
    let mut copier = Copier { settings, files: Vec::new(), has_changed: false };
    let text = paths.iter().map(|path| copier.filter(path, 0)).collect::<io::Result<String>>()?;
    if !copier.has_changed {
        return Ok(None);
    }
    copier.store(&text)?;
    Ok(Some(Copies { originals: canonical(paths), files: copier.files }))
}

struct Copier<'a> {
    settings: &'a Settings,
    files: Vec<PathBuf>,
    has_changed: bool,
}

impl Copier<'_> {
    fn filter(&mut self, path: &Path, depth: usize) -> io::Result<String> {
        let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        let mut kept = String::new();
        let mut section = String::new();
        let mut is_kept_section = false;
        for statement in statements(&crate::domain::decode(&bytes).0) {
            if let Some(header) = statement.strip_prefix('[') {
                section = header.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
                is_kept_section = KEPT_SECTIONS.split(' ').any(|kept| kept == section) && !has_login(header);
                // The copy lies in another folder.
                let here = format!("{}/", quoted(path.parent().unwrap_or(path)));
                let statement = ["gitdir:", "gitdir/i:"].into_iter().fold(statement, |statement, condition| {
                    statement.replace(&format!("\"{condition}./"), &format!("\"{condition}{here}"))
                });
                if is_kept_section {
                    kept += &(statement + "\n");
                }
                continue;
            }
            let (key, value) = statement.split_once('=').unwrap_or((&statement, ""));
            let key = key.trim().to_lowercase();
            let has_secret_name = section != "alias" && SECRET_WORDS.iter().any(|word| key.contains(word));
            if !is_kept_section || has_secret_name || has_login(value) || key == "proxy" {
                self.has_changed = true;
            } else if section.starts_with("include") && key == "path" {
                let included =
                    path.with_file_name("").join(self.settings.caller.expand_home(value.trim().trim_matches('"')));
                let text = if depth < MAX_DEPTH { self.filter(&included, depth + 1)? } else { String::new() };
                kept += &format!("path = \"{}\"\n", quoted(&self.store(&text)?));
                self.has_changed = true;
            } else {
                kept += &format!("{statement}\n");
            }
        }
        Ok(kept)
    }

    fn store(&mut self, text: &str) -> io::Result<PathBuf> {
        let folder = self.settings.home.join(GIT_COPIES);
        let path = folder.join(ash_shared::sha256(text));
        if !path.exists() {
            private::create_folder(&folder).and_then(|()| private::replace(&path, text.as_bytes()))?;
        }
        self.files.push(path.clone());
        Ok(path)
    }
}

/// Each section header and each setting, with continued lines joined and without comments.
pub fn statements(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    let mut statement = String::new();
    let mut in_quotes = false;
    let mut characters = text.chars().filter(|&c| c != '\r').chain(['\n']).peekable();
    while let Some(c) = characters.next() {
        match c {
            '\\' => match characters.next() {
                None | Some('\n') => {}
                // Once it is trimmed, a backslash before it would join the next line to this one.
                Some(space) if space.is_whitespace() => statement.push(space),
                Some(next) => statement.extend([c, next]),
            },
            '#' | ';' if !in_quotes => while characters.next_if(|&next| next != '\n').is_some() {},
            _ => {
                in_quotes = c != '\n' && in_quotes != (c == '"');
                statement.push(c);
                if c == '\n' || (c == ']' && !in_quotes && statement.trim_start().starts_with('[')) {
                    all.extend(Some(std::mem::take(&mut statement).trim().to_owned()).filter(|it| !it.is_empty()));
                }
            }
        }
    }
    all
}

/// To stand between double quotes.
fn quoted(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"")
}

/// As in `https://token@host`.
fn has_login(text: &str) -> bool {
    text.split("://").zip(text.split("://").skip(1)).any(|(scheme, rest)| {
        !scheme.ends_with("ssh") && rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@'))
    })
}

//! The user's global git settings, for a confined git.
//!
//! Git stops at an included file that it cannot read, and such files are where people keep tokens. So settings that
//! include others, or that hold a credential, are replaced by copies without the credentials.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ash_shared::private;

use crate::{config::Settings, policy::secrets::canonical};

/// In the order in which git reads them.
const GLOBAL: [&str; 2] = ["~/.config/git/config", "~/.gitconfig"];
const SECRET_WORDS: [&str; 7] = ["header", "token", "pass", "secret", "oauth", "apikey", "helper"];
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
        let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
        let text = crate::domain::decode(&bytes).0.replace("\\\r\n", "").replace("\\\n", "");
        let (mut kept, mut section, mut is_secret_section) = (String::new(), String::new(), false);
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
            let mut setting = line;
            if let Some(end) = line
                .starts_with('[')
                .then(|| line.find("\"]").map(|at| at + 2).or(line.find(']').map(|at| at + 1)))
                .flatten()
            {
                (section, is_secret_section, setting) =
                    (line[..end].to_lowercase(), has_login(&line[..end]), line[end..].trim());
                kept.extend((!is_secret_section).then(|| format!("{}\n", &line[..end])));
            }
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let key = key.trim().to_lowercase();
            if is_secret_section || has_login(value) || SECRET_WORDS.iter().any(|word| key.contains(word)) {
                self.has_changed = true;
            } else if section.starts_with("[include") && key == "path" {
                let included =
                    path.with_file_name("").join(self.settings.caller.expand_home(value.trim().trim_matches('"')));
                let text = if depth < MAX_DEPTH { self.filter(&included, depth + 1)? } else { String::new() };
                let copy = self.store(&text)?.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
                kept += &format!("path = \"{copy}\"\n");
                self.has_changed = true;
            } else {
                kept += &format!("{setting}\n");
            }
        }
        Ok(kept)
    }

    fn store(&mut self, text: &str) -> io::Result<PathBuf> {
        let folder = self.settings.home.join("cache/git");
        let path = folder.join(ash_shared::sha256(text));
        if !path.exists() {
            private::create_folder(&folder).and_then(|()| private::replace(&path, text.as_bytes()))?;
        }
        self.files.push(path.clone());
        Ok(path)
    }
}

/// As in `https://token@host`.
fn has_login(text: &str) -> bool {
    text.split("://").zip(text.split("://").skip(1)).any(|(scheme, rest)| {
        !scheme.ends_with("ssh") && rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@'))
    })
}

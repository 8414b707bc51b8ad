//! The logins in a repository's own settings.
//!
//! Git rewrites that file, and keeps each line that it does not change. So the model's git gets it with a placeholder
//! for each login, and the real lines are put back in what it has made of that.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::bytes::{Captures, Regex};

use super::{
    credentials::{holds_login_beside_urls, is_known_section, is_login_value, is_secret_login},
    folder,
};
use crate::files::content;

pub const PLACEHOLDER: &str = "hidden-by-ash";
const FILES: [&str; 2] = ["config", "config.worktree"];
const MAX_BYTES: u64 = 1 << 20;

#[allow(clippy::expect_used, reason = "the patterns are constants that tests compile, and hiding must not fail open")]
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s-u){text}")).expect("a fixed pattern")
}

/// With those that a backslash joins to it.
static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\\\r\n|\\.|\\|[^\\\n])+\n?|\n"));
static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*\[([\w.-]+)(?:\s+"(?:\\.|[^"\\])*")?\]"#));
/// It may be commented out.
static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\s#;]*([\w-]+)[ \t]*=[ \t]*)(.*?)(\s*)$"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\s*[#;][ \t]*)(.*?)(\s*)$"));
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^/\s]+)@"));

pub struct Logins {
    lines: Vec<HiddenLine>,
}

struct HiddenLine {
    /// That of its section, as it is shown.
    header: Vec<u8>,
    real: Vec<u8>,
    shown: Vec<u8>,
}

type Form = fn(&HiddenLine) -> &[u8];

/// The files of settings that git reads in this git folder and its repository's. They need not exist.
pub fn files_of(git_folder: &Path) -> [PathBuf; 2] {
    [folder::common(git_folder).join(FILES[0]), git_folder.join(FILES[1])]
}

pub fn is_settings_file(path: &Path) -> bool {
    FILES.iter().any(|name| path.ends_with(name)) && path.parent().is_some_and(folder::is_git_folder)
}

pub fn read(file: &Path) -> Option<Vec<u8>> {
    content::read(file, MAX_BYTES)
}

impl Logins {
    /// `None` unless it is a real repository's file of settings, and holds a login.
    pub fn in_file(file: &Path) -> Option<Self> {
        let text = read(file).filter(|_| is_settings_file(file))?;
        Some(Self::of(&text)).filter(|logins| !logins.lines.is_empty())
    }

    pub fn of(text: &[u8]) -> Self {
        let logins = Self::find(text, false);
        // A filter may read it, as transcrypt does, and would then encrypt with the placeholder.
        let is_another_programs =
            |line: &HiddenLine| !COMMENT.is_match(&line.real) && !is_known_section(&section_of(&line.header));
        if logins.lines.iter().any(is_another_programs) { Self::find(text, true) } else { logins }
    }

    fn find(text: &[u8], breaks_filters: bool) -> Self {
        let mut logins = Self { lines: Vec::new() };
        let mut header = Vec::new();
        for real in lines(text) {
            let own_header = HEADER.find(real).map_or(&[][..], |found| found.as_bytes());
            let shown_header = without_url_logins(own_header);
            if !own_header.is_empty() {
                header = shown_header.trim_ascii().to_vec();
            }
            let breaks_filter = breaks_filters && header != br#"[filter "lfs"]"#;
            let rest = without_login(&real[own_header.len()..], &section_of(&header), breaks_filter);
            let shown = [shown_header, rest].concat();
            if shown != real {
                let (real, shown) = (real.trim_ascii().to_vec(), shown.trim_ascii().to_vec());
                logins.lines.push(HiddenLine { header: header.clone(), real, shown });
            }
        }
        logins
    }

    /// Any other login in the text is one that the model has written.
    pub fn hide(&self, text: &[u8]) -> Vec<u8> {
        self.replace_lines(text, |line| &line.real, |line| &line.shown)
    }

    /// A line that has been changed keeps its placeholder, so that no login goes to another host.
    pub fn restore(&self, text: &[u8]) -> Vec<u8> {
        self.replace_lines(text, |line| &line.shown, |line| &line.real)
    }

    fn replace_lines(&self, text: &[u8], old: Form, new: Form) -> Vec<u8> {
        let mut unused: Vec<_> = self.lines.iter().collect();
        let mut header = Vec::new();
        let mut replaced = Vec::new();
        for line in lines(text) {
            if let Some(found) = HEADER.find(line) {
                header = without_url_logins(found.as_bytes().trim_ascii());
            }
            let is_same = |known: &HiddenLine| old(known) == line.trim_ascii();
            let in_place = unused.iter().position(|known| is_same(known) && known.header == header);
            // As when a remote is renamed. Its address is in the line.
            let elsewhere = || unused.iter().position(|known| is_same(known) && URL_LOGIN.is_match(&known.shown));
            match in_place.or_else(elsewhere) {
                Some(at) => replaced.extend(with_content(line, new(unused.remove(at)))),
                None => replaced.extend(line),
            }
        }
        replaced
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    LINE.find_iter(text).map(|line| line.as_bytes())
}

/// It keeps the line's indentation and its end.
fn with_content(line: &[u8], content: &[u8]) -> Vec<u8> {
    let start = line.len() - line.trim_ascii_start().len();
    [&line[..start], content, &line[line.trim_ascii_end().len()..]].concat()
}

fn section_of(header: &[u8]) -> String {
    HEADER.captures(header).map(|header| String::from_utf8_lossy(&header[1]).to_lowercase()).unwrap_or_default()
}

fn without_login(line: &[u8], section: &str, breaks_filter: bool) -> Vec<u8> {
    let text = String::from_utf8_lossy;
    let line = without_url_logins(line);
    let hidden = |before: &[u8], after: &[u8]| [before, PLACEHOLDER.as_bytes(), after].concat();
    if let Some(setting) = SETTING.captures(&line) {
        let key = text(&setting[2]).to_lowercase();
        let is_filter = section == "filter" && key != "required";
        if (is_filter && breaks_filter) || is_login_value(section, &key, &text(&setting[3])) {
            return hidden(&setting[1], &setting[4]);
        }
    } else if let Some(comment) = COMMENT.captures(&line).filter(|it| holds_login_beside_urls(&text(&it[2]))) {
        return hidden(&comment[1], &comment[3]);
    }
    line
}

fn without_url_logins(text: &[u8]) -> Vec<u8> {
    let replace = |url: &Captures| match is_secret_login(&String::from_utf8_lossy(&url[1])) {
        true => format!("://{PLACEHOLDER}@").into_bytes(),
        false => url[0].to_vec(),
    };
    URL_LOGIN.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(text: &str) -> String {
        String::from_utf8(Logins::of(text.as_bytes()).hide(text.as_bytes())).unwrap().replace(PLACEHOLDER, "X")
    }

    #[test]
    fn each_login_is_hidden_and_comes_back() {
        for (real, shown) in [
            (
                "[remote \"a\"]\r\n\turl = https://bob:otter@host/a\r\n",
                "[remote \"a\"]\r\n\turl = https://X@host/a\r\n",
            ),
            ("[url \"https://plumottertoken7731@host/\"] insteadOf = h:", "[url \"https://X@host/\"] insteadOf = h:"),
            (
                "[http \"https://host\"] extraHeader = \"A: Bearer \\\notter\"\n",
                "[http \"https://host\"] extraHeader = X\n",
            ),
            ("[http]\nproxy = me:otter@proxy:80\n", "[http]\nproxy = X\n"),
            ("[GitHub]\n# Token=otter\n; was https://a:otter@host\n", "[GitHub]\n# Token=X\n; was https://X@host\n"),
            ("[credential]\nhelper = \"!f() { echo password=otter; }; f\"\n", "[credential]\nhelper = X\n"),
            (
                "[crypt]\npassword = otter\n[filter \"a\"]\nclean = b\nrequired = true\n",
                "[crypt]\npassword = X\n[filter \"a\"]\nclean = X\nrequired = true\n",
            ),
            (
                "[http]\nextraHeader = otter\n[filter \"a\"]\nclean = b\n",
                "[http]\nextraHeader = X\n[filter \"a\"]\nclean = b\n",
            ),
            ("# ghp_aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5\n", "# X\n"),
        ] {
            assert_eq!(hidden(real), shown);
            let restored = Logins::of(real.as_bytes()).restore(shown.replace('X', PLACEHOLDER).as_bytes());
            assert_eq!(String::from_utf8(restored).unwrap(), real);
        }
    }

    #[test]
    fn usual_settings_hold_no_login() {
        let text = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://acme@host/a\n\turl = ssh://git@host:22/a
            [credential]\nhelper = store\n[alias]\nbypass = commit -n\n[hooks]\nsecretscan = true\n[http]\nproxy = proxy:80
            [branch \"fix-token\"]\nmerge = refs/heads/fix-token\n# The key = a note\n\\";
        assert_eq!(hidden(text), text);
    }

    #[test]
    fn no_login_comes_back_for_another_host() {
        let real = "[http \"https://one\"]\nextraHeader = first\n[http \"https://two\"]\nextraHeader = second
            [remote \"a\"]\nurl = https://bob:third@one/a\n";
        for (staged, restored) in [
            ("[http \"https://two\"]\nextraHeader = X\n", "[http \"https://two\"]\nextraHeader = second\n"),
            ("[http \"https://new\"]\nextraHeader = X\n", "[http \"https://new\"]\nextraHeader = X\n"),
            ("[remote \"b\"]\n\turl = https://X@one/a\n", "[remote \"b\"]\n\turl = https://bob:third@one/a\n"),
            ("[remote \"a\"]\nurl = https://X@new/a\n", "[remote \"a\"]\nurl = https://X@new/a\n"),
        ] {
            let text = Logins::of(real.as_bytes()).restore(staged.replace('X', PLACEHOLDER).as_bytes());
            assert_eq!(String::from_utf8(text).unwrap().replace(PLACEHOLDER, "X"), restored);
        }
    }
}

//! The logins in a repository's own settings.
//!
//! Git rewrites that file, so the model's git gets it with a numbered placeholder for each login. The logins are put back
//! in what it has made of that.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::{
    credentials::{holds_login_beside_urls, is_known_section, is_login_value, secret_url_logins},
    folder,
};
use crate::files::content;

pub const PLACEHOLDER: &str = "hidden-by-ash";
const FILES: [&str; 2] = ["config", "config.worktree"];
const MAX_BYTES: u64 = 1 << 20;
/// Of one repository, with those of its worktrees and submodules.
const MAX_FOLDERS: usize = 2000;
/// Without it, git goes on when a filter fails.
const REQUIRED: &str = "required = true ; hidden-by-ash\n";

#[allow(clippy::expect_used, reason = "the patterns are constants that tests compile, and hiding must not fail open")]
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s-u){text}")).expect("a valid pattern")
}

/// With those that a backslash joins to it.
static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\\\r\n|\\.|\\|[^\\\n])+\n?|\n"));
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:\xEF\xBB\xBF)?\s*\[([\w.-]+)(?:\s+"(?:\\.|[^"\\])*")?\]"#));
/// It may be commented out.
static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\s#;]*([\w-]+)[ \t]*=[ \t]*)(.*?)(\s*)$"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\s*[#;][ \t]*)(.*?)(\s*)$"));
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^/\s]+)@"));
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{PLACEHOLDER}-(\d+)")));
static ADDED_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(REQUIRED));

/// What has been hidden. The first is number 1.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logins(Vec<Vec<u8>>);

struct Line<'a> {
    /// Empty unless the line begins a section.
    header: &'a [u8],
    rest: &'a [u8],
    /// In lower case.
    section: String,
    is_for_lfs: bool,
}

/// The files of settings in a repository's folder, its worktrees' and its submodules'. They need not exist.
pub fn files_of(git_folder: &Path) -> Vec<PathBuf> {
    let inner = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
    };
    let mut files = Vec::new();
    let mut waiting = vec![folder::common(git_folder).to_owned()];
    for _ in 0..MAX_FOLDERS {
        let Some(next) = waiting.pop() else { break };
        if folder::is_git_folder(&next) {
            files.extend(FILES.map(|name| next.join(name)));
            waiting.extend(inner(&next.join("worktrees")).chain(inner(&next.join("modules"))));
        } else if next.ancestors().any(|above| above.ends_with("modules")) {
            // A submodule's name may have slashes.
            waiting.extend(inner(&next));
        }
    }
    files
}

/// `name` is a path within a git folder.
pub fn is_settings_name(name: &Path) -> bool {
    FILES.iter().any(|file| name == Path::new(file))
}

/// Whether it is a real repository's file of settings.
pub fn is_settings_file(file: &Path) -> bool {
    file.file_name().is_some_and(|name| is_settings_name(name.as_ref()))
        && file.parent().is_some_and(folder::is_git_folder)
}

pub fn read(file: &Path) -> Option<Vec<u8>> {
    content::read(file, MAX_BYTES)
}

pub fn are_in(file: &Path) -> bool {
    is_settings_file(file) && read(file).is_some_and(|text| Logins::default().hide(&text) != text)
}

impl Logins {
    pub fn hide(&mut self, text: &[u8]) -> Vec<u8> {
        let lines = lines(text);
        // A filter may read it, as transcrypt does, and would then encrypt with the placeholder.
        let breaks_filters = lines.iter().any(Line::has_another_programs_password);
        let mut shown = Vec::new();
        for line in &lines {
            shown.extend(self.hide_in_urls(line.header));
            let rest = self.hide_in(line, breaks_filters && !line.is_for_lfs);
            if rest != line.rest && line.is_filter_command() {
                shown.extend(REQUIRED.bytes());
            }
            shown.extend(rest);
        }
        shown
    }

    /// `None` if a login would stand where it is not taken for one, and so could be read afterwards.
    pub fn restore(&self, text: &[u8]) -> Option<Vec<u8>> {
        let text = ADDED_LINE.replace_all(text, &[][..]);
        let login = |found: &Captures| self.login(found).unwrap_or(&found[0]).to_vec();
        let restored = NUMBERED.replace_all(&text, login).into_owned();
        let wanted = self.named_in(&text);
        let hidden = self.named_in(&self.clone().hide(&restored));
        let count = |all: &[&[u8]], login: &[u8]| all.iter().filter(|other| **other == login).count();
        let is_hidden_again = wanted.iter().all(|login| count(&hidden, login) >= count(&wanted, login));
        // A placeholder that is pieced together from others would be counted as hidden, and too large a file is not read.
        (is_hidden_again && self.named_in(&restored).is_empty() && restored.len() as u64 <= MAX_BYTES)
            .then_some(restored)
    }

    /// Whether `staged` has a login in a line that `shown` does not have.
    pub fn is_one_reused(&self, shown: &[u8], staged: &[u8]) -> bool {
        let has_one = |line: &&[u8]| !self.named_in(line).is_empty();
        let mut holding = LINE.find_iter(staged).map(|line| line.as_bytes()).filter(has_one);
        holding.any(|line| !LINE.find_iter(shown).any(|old| old.as_bytes().trim_ascii() == line.trim_ascii()))
    }

    /// The login of each placeholder.
    fn named_in(&self, text: &[u8]) -> Vec<&[u8]> {
        NUMBERED.captures_iter(text).filter_map(|found| self.login(&found)).collect()
    }

    fn login(&self, placeholder: &Captures) -> Option<&[u8]> {
        let number: usize = str::from_utf8(&placeholder[1]).ok()?.parse().ok()?;
        self.0.get(number.checked_sub(1)?).map(Vec::as_slice)
    }

    fn placeholder(&mut self, login: &[u8]) -> Vec<u8> {
        let at = self.0.iter().position(|known| known == login).unwrap_or_else(|| {
            self.0.push(login.into());
            self.0.len() - 1
        });
        format!("{PLACEHOLDER}-{}", at + 1).into_bytes()
    }

    fn hide_in(&mut self, line: &Line, breaks_filter: bool) -> Vec<u8> {
        let without_urls = |part: &[u8]| text_of(&Self::default().hide_in_urls(part));
        // Some repositories have hundreds, and one can have a login only in the address of its remote.
        if line.section == "branch" && !COMMENT.is_match(line.rest) {
            return self.hide_in_urls(line.rest);
        }
        if let Some(setting) = SETTING.captures(line.rest) {
            let is_login = is_login_value(&line.section, &line.key(), &without_urls(&setting[3]));
            if is_login || (breaks_filter && line.is_filter_command()) {
                return [&setting[1], &self.placeholder(&setting[3]), &setting[4]].concat();
            }
        } else if let Some(comment) = COMMENT.captures(line.rest)
            && holds_login_beside_urls(&without_urls(&comment[2]))
        {
            return [&comment[1], &self.placeholder(&comment[2]), &comment[3]].concat();
        }
        self.hide_in_urls(line.rest)
    }

    fn hide_in_urls(&mut self, part: &[u8]) -> Vec<u8> {
        if !part.contains(&b'@') {
            return part.into();
        }
        let text = text_of(part);
        let secret: Vec<_> = secret_url_logins(&text).collect();
        let replace = |url: &Captures| match secret.contains(&&*text_of(&url[1])) {
            true => [b"://", &self.placeholder(&url[1])[..], b"@"].concat(),
            false => url[0].to_vec(),
        };
        URL_LOGIN.replace_all(part, replace).into_owned()
    }
}

impl Line<'_> {
    /// In lower case. Empty if it sets nothing.
    fn key(&self) -> String {
        SETTING.captures(self.rest).map(|setting| text_of(&setting[2]).to_lowercase()).unwrap_or_default()
    }

    fn is_filter_command(&self) -> bool {
        self.section == "filter"
            && !COMMENT.is_match(self.rest)
            && ["clean", "smudge", "process"].contains(&&*self.key())
    }

    fn has_another_programs_password(&self) -> bool {
        let is_password = |key: String| ["password", "passphrase"].iter().any(|word| key.ends_with(word));
        !is_known_section(&self.section) && !COMMENT.is_match(self.rest) && is_password(self.key())
    }
}

fn lines(text: &[u8]) -> Vec<Line<'_>> {
    let mut section = String::new();
    let mut is_for_lfs = false;
    let mut lines = Vec::new();
    for line in LINE.find_iter(text).map(|line| line.as_bytes()) {
        let mut header_length = 0;
        if let Some(header) = HEADER.captures(line) {
            section = text_of(&header[1]).to_lowercase();
            is_for_lfs = header[0].ends_with(b"\"lfs\"]");
            header_length = header[0].len();
        }
        let (header, rest) = line.split_at(header_length);
        lines.push(Line { header, rest, section: section.clone(), is_for_lfs });
    }
    lines
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With `X` for the placeholder's words.
    fn hide(logins: &mut Logins, text: &str) -> String {
        text_of(&logins.hide(text.as_bytes())).replace(REQUIRED, "+").replace("hidden-by-ash-", "X")
    }

    fn restore(logins: &Logins, text: &str) -> Option<String> {
        logins.restore(text.replace('X', "hidden-by-ash-").replace('+', REQUIRED).as_bytes()).map(|it| text_of(&it))
    }

    #[test]
    fn each_login_is_hidden_and_comes_back() {
        for (real, shown) in [
            (
                "[remote \"a\"]\r\n\turl = https://bob:otter@host/a\r\n",
                "[remote \"a\"]\r\n\turl = https://X1@host/a\r\n",
            ),
            ("[url \"https://plumottertoken7731@host/\"] insteadOf = h:", "[url \"https://X1@host/\"] insteadOf = h:"),
            ("[http] extraHeader = \"A: Bearer \\\notter\"\n", "[http] extraHeader = X1\n"),
            ("\u{feff}[http] extraHeader = otter\n", "\u{feff}[http] extraHeader = X1\n"),
            ("[http]\nproxy = me:otter@proxy:80\n", "[http]\nproxy = X1\n"),
            ("[GitHub]\n# Token=otter\n; was https://a:otter@host\n", "[GitHub]\n# Token=X1\n; was https://X2@host\n"),
            ("[credential]\nhelper = \"!f() { echo password=otter; }; f\"\n", "[credential]\nhelper = X1\n"),
            ("# ghp_aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5\n", "# X1\n"),
            ("[filter \"a\"]\nclean = up https://a:otter@host", "[filter \"a\"]\n+clean = up https://X1@host"),
            (
                "[crypt]\npassword = otter\n[filter \"a\"]\nclean = b",
                "[crypt]\npassword = X1\n[filter \"a\"]\n+clean = X2",
            ),
            ("[github]\ntoken = otter\n[filter \"a\"]\nclean = b", "[github]\ntoken = X1\n[filter \"a\"]\nclean = b"),
        ] {
            let mut logins = Logins::default();
            assert_eq!(hide(&mut logins, real), shown);
            assert_eq!(restore(&logins, shown).as_deref(), Some(real));
        }
    }

    #[test]
    fn usual_settings_hold_no_login() {
        let text = "[remote \"origin\"]\n\turl = https://acme@host/a\n\turl = ssh://firstname.lastname2@host:29418/a
            url = https://contoso-engineering2@dev.azure.test/contoso-engineering2/p/_git/r
            [core]\naskPass = /usr/bin/ssh-askpass\n[gitlab]\ntokenCommand = pass show gitlab
            [credential]\nhelper = store\n[alias]\nbypass = commit -n\n[hooks]\nsecretscan = true
            [http]\nproxy = proxy:80\nsslCert = /home/a/cert.pem
            [secrets]\npatterns = password=.+\nallowed = AKIAIOSFODNN7EXAMPLE
            [branch \"fix-token\"]\ndescription = When password=empty\n# The key = a note\n\\";
        assert_eq!(hide(&mut Logins::default(), text), text);
    }

    #[test]
    fn no_login_is_put_back_in_a_file_that_it_makes_too_large_to_be_hidden_again() {
        let mut logins = Logins::default();
        let mut staged = logins.hide(b"[github]\ntoken = longer-than-its-placeholder\n");
        staged.resize(MAX_BYTES as usize, b' ');
        assert!(logins.restore(&staged).is_none());
    }

    #[test]
    fn a_login_follows_its_placeholder_only_to_where_it_will_be_hidden_again() {
        let mut logins = Logins::default();
        let shown =
            logins.hide(b"[remote \"a\"]\nurl = https://bot:one@host/a\n[remote \"b\"]\nurl = https://me:two@host/a\n");
        for (staged, restored, is_reused) in [
            ("[remote \"a\"]\nurl = https://X2@host/a", Some("[remote \"a\"]\nurl = https://me:two@host/a"), false),
            ("[remote \"a\"]\nurl = https://X1@new/a", Some("[remote \"a\"]\nurl = https://bot:one@new/a"), true),
            ("[branch \"a\"]\nmerge = refs/heads/X1", None, true),
            ("[user]\nname = X3", Some("[user]\nname = hidden-by-ash-3"), false),
        ] {
            assert_eq!(restore(&logins, staged).as_deref(), restored);
            assert_eq!(logins.is_one_reused(&shown, staged.replace('X', "hidden-by-ash-").as_bytes()), is_reused);
        }
        logins.hide(b"[a]\ntoken = -ash");
        assert_eq!(restore(&logins, "[a]\ntoken = -ash\n[branch \"a\"]\nmerge = X1\nremote = hidden-byX3-1"), None);
    }
}

//! Which of git's settings the model may see.

use super::config::{self, Setting};
use crate::mask::{Masker, known::values};

/// Those of `git help --config` in git 2.56, less `credential*` and `imap`, which are about logins, and `trace2`, which
/// writes where no tool may.
const OWN_SECTIONS: &str = "add advice alias am apply attr author bitmappseudomerge blame branch browser bundle checkout \
    clean clone color column commit commitgraph committer completion core diff difftool extensions fastimport feature fetch \
    filter format fsck fsmonitor gc gitcvs gitweb gpg grep gui guitool help hook http i18n include includeif index init \
    instaweb interactive log lsrefs mailinfo mailmap maintenance man merge mergetool notes pack pager pretty promisor \
    protocol pull push rebase receive reftable remote remotes repack replay rerere revert safe sendemail sequence showbranch \
    sideband sparse splitindex ssh stash status submodule tag tar trailer transfer uploadarchive uploadpack \
    uploadpackfilter url user versionsort web worktree";
/// Of LFS, git-flow and git-secrets, and of the hooks that come with git.
const KNOWN_SECTIONS: [&str; 4] = ["lfs", "gitflow", "secrets", "hooks"];
/// Many other programs have a section of that name.
const USER_KEYS: [&str; 3] = ["name", "email", "signingkey"];
const LOGIN_SECTIONS: [&str; 5] = ["credential", "credentialcache", "credentialstore", "imap", "trace2"];
const LOGIN_KEYS: [&str; 6] = ["extraheader", "proxy", "cookiefile", "sslcert", "sslkey", "serveroption"];
const LOGIN_WORDS: [&str; 6] = ["token", "pass", "secret", "oauth", "apikey", "helper"];
/// Without one of these, git would go on and do something else than the user has asked for.
const GUARDS: [&str; 4] = ["hook.command", "filter.clean", "filter.smudge", "filter.process"];
const FAILING_GUARD: &str = "echo 'This command holds a login, so it cannot run here. Use offer_command.' >&2; false";

/// What the model gets in their place.
pub fn without_credentials(settings: &[Setting]) -> Vec<Setting> {
    let mut shown = Vec::from_iter(settings.iter().filter_map(without_credential));
    // Git goes on when a filter fails, unless that is required.
    let broken = shown.iter().filter(|setting| setting.section == "filter" && setting.text() == FAILING_GUARD);
    let required = |filter: &Setting| Setting { key: "required".into(), value: None, ..filter.clone() };
    shown.extend(Vec::from_iter(broken.map(required)));
    shown
}

fn without_credential(setting: &Setting) -> Option<Setting> {
    let section = setting.section.as_str();
    let is_known = is_known_section(section) && (section != "user" || USER_KEYS.contains(&setting.key.as_str()));
    // Other programs keep their keys in sections of their own, and their switches too.
    let is_switch = ["true", "false"].contains(&setting.text());
    if LOGIN_SECTIONS.contains(&section) || !(is_switch || (is_known && !is_named_as_login(section, &setting.key))) {
        return None;
    }
    // A condition may have the address of a remote, with the name of its user.
    let is_condition = |text: &&String| section == "includeif" && secret_url_logins(text).next().is_none();
    let subsection = setting.subsection.iter().filter(|subsection| !is_condition(subsection));
    if is_pattern(section, &setting.key) || !subsection.chain(&setting.value).any(|text| holds_login(text)) {
        return Some(setting.clone());
    }
    let is_guard = GUARDS.contains(&setting.name().as_str());
    is_guard.then(|| Setting { value: Some(FAILING_GUARD.into()), ..setting.clone() })
}

pub(super) fn is_known_section(section: &str) -> bool {
    OWN_SECTIONS.split_whitespace().chain(KNOWN_SECTIONS).chain(LOGIN_SECTIONS).any(|known| known == section)
}

/// Whether a file can be shown as it is. People comment out the login that they are not using.
pub fn is_free_of_credentials(text: &str, settings: &[Setting]) -> bool {
    let mut comments = text.lines().filter_map(|line| Some(line.split_once(['#', ';'])?.1));
    settings.iter().all(|setting| without_credential(setting).as_ref() == Some(setting))
        && comments.all(|comment| !holds_login(comment) && values::in_comment(comment).is_empty())
}

/// The passwords and tokens in a file of settings.
pub fn logins_in(text: &str) -> Vec<String> {
    let mut logins = Vec::new();
    for setting in config::parse(text).unwrap_or_default() {
        let is_proxy = setting.key == "proxy" && !setting.text().contains("://");
        let value = if is_proxy { format!("http://{}", setting.text()) } else { setting.text().into() };
        let in_urls = setting.subsection.iter().chain([&value]).flat_map(|text| secret_url_logins(text));
        logins.extend(in_urls.filter_map(|login| login.rsplit(':').next()).map(String::from));
        // As in `Authorization: Bearer TOKEN`.
        if is_named_as_login(&setting.section, &setting.key) && !names_a_source(&setting.key) {
            logins.extend(value.split_whitespace().last().map(String::from));
        }
    }
    logins
}

/// Whether all of a value must be hidden in a repository's own settings, once its URLs are without their logins.
pub(super) fn is_login_value(section: &str, key: &str, value: &str) -> bool {
    let is_named = if key == "proxy" {
        value.contains('@') && !value.contains("://")
    } else {
        is_named_as_login(section, key)
            && !names_a_source(key)
            && value.len() >= 4
            && !["true", "false"].contains(&value)
    };
    is_named || (!is_pattern(section, key) && holds_login_beside_urls(value))
}

/// Whether it tells where a login comes from or goes to, and is none itself.
fn names_a_source(key: &str) -> bool {
    ["proxy", "helper", "askpass", "sslcert", "sslkey", "command", "cmd", "file"]
        .iter()
        .any(|ending| key.ends_with(ending))
}

/// What a hook searches for looks like a login. Without it, the hook would let a real one through.
fn is_pattern(section: &str, key: &str) -> bool {
    section == "secrets" && ["patterns", "allowed"].contains(&key)
}

fn is_named_as_login(section: &str, key: &str) -> bool {
    section != "alias" && (LOGIN_KEYS.contains(&key) || LOGIN_WORDS.iter().any(|word| key.contains(word)))
}

/// What comes before the `@`, as in `https://token@host`.
fn url_logins(text: &str) -> impl Iterator<Item = &str> {
    let urls = text.split("://").zip(text.split("://").skip(1)).filter(|(scheme, _)| !scheme.ends_with("ssh"));
    urls.filter_map(|(_, rest)| Some(rest.split(['/', ' ']).next()?.rsplit_once('@')?.0))
}

/// Those that are more than the name of a user. Azure has the organisation there, and again in the path.
pub(super) fn secret_url_logins(text: &str) -> impl Iterator<Item = &str> {
    let is_token = |login: &str| login.len() >= 16 && login.contains(|character: char| character.is_ascii_digit());
    url_logins(text)
        .filter(move |login| login.contains(':') || (is_token(login) && !text.contains(&format!("/{login}/"))))
}

fn holds_login(text: &str) -> bool {
    url_logins(text).next().is_some() || holds_login_beside_urls(text)
}

pub(super) fn holds_login_beside_urls(text: &str) -> bool {
    let sets_a_key = text.split_whitespace().filter_map(|word| word.split_once('=')).any(|(name, value)| {
        let name = name.trim_start_matches('!');
        (values::names_a_secret(name) || name.ends_with("_KEY")) && !value.is_empty() && !value.contains('$')
    });
    sets_a_key || (text.len() > 12 && Masker::default().stored(text).count > 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::config::parse;

    fn shown(text: &str) -> Option<String> {
        without_credential(&parse(text).unwrap()[0]).map(|setting| setting.text().into())
    }

    #[test]
    fn only_what_may_be_a_login_is_left_out() {
        for text in [
            "[hook \"a\"] command = lint",
            "[trailer \"a\"] key = Acked-by",
            "[color \"diff\"] header = red",
            "[format] headers = X-Team: a",
            "[alias] bypass = commit -n",
            "[user] signingkey = ~/.ssh/id.pub",
            "[url \"ssh://git@host/\"] insteadOf = https://host/",
            "[gitleaks] enabled = true",
            "[secrets] patterns = password=.+",
            "[hooks] secretscan = true",
            "[includeIf \"hasconfig:remote.*.url:https://acme@host/**\"] path = work",
        ] {
            assert_eq!(shown(text).as_deref(), text.split(" = ").nth(1), "{text}");
        }
        for text in [
            "[github] token = a",
            "[ai] key = 4821",
            "[credential] username = a",
            "[http \"https://host\"] extraHeader = a",
            "[sendemail] smtpPass = a",
            "[alias] j = !JIRA_KEY=plum-otter-6 jira",
            "[url \"https://token@host/\"] insteadOf = https://host/",
            "[alias] up = !curl -u bob:plum-otter-7731 https://host",
        ] {
            assert_eq!(shown(text), None, "{text}");
        }
    }

    #[test]
    fn the_logins_of_a_file_are_its_passwords_and_no_users_name() {
        let text = "[remote \"a\"] url = https://bob:one@host/a\n[remote \"b\"] url = https://acme@host/b
            [remote \"c\"] url = https://plumottertoken7731@host\n[http] proxy = me:two@proxy:80
            [http] extraHeader = Authorization: Bearer three\n[github] token = four\n[credential] helper = store";
        assert_eq!(logins_in(text), ["one", "plumottertoken7731", "two", "three", "four"]);
    }

    #[test]
    fn a_guard_with_a_login_fails_and_is_not_passed_over() {
        assert_eq!(shown("[hook \"a\"] command = scan https://token@host").as_deref(), Some(FAILING_GUARD));
        let filter = without_credentials(&parse("[filter \"a\"] clean = seal https://token@host").unwrap());
        assert_eq!(Vec::from_iter(filter.iter().map(Setting::full_name)), ["filter.a.clean", "filter.a.required"]);
    }
}

//! Which of git's settings the model may see.

use super::config::Setting;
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
const LOGIN_SECTIONS: [&str; 5] = ["credential", "credentialcache", "credentialstore", "imap", "trace2"];
const LOGIN_KEYS: [&str; 6] = ["extraheader", "proxy", "cookiefile", "sslcert", "sslkey", "serveroption"];
const LOGIN_WORDS: [&str; 6] = ["token", "pass", "secret", "oauth", "apikey", "helper"];
/// Without one of these, git would go on and do something else than the user has asked for.
const GUARDS: [&str; 4] = ["hook.command", "filter.clean", "filter.smudge", "filter.process"];
const FAILING_GUARD: &str = "echo 'This command holds a login, so it cannot run here. Use offer_command.' >&2; false";

/// What the model gets in its place, if anything.
pub fn without_credential(setting: &Setting) -> Option<Setting> {
    let section = setting.section.as_str();
    let is_known = OWN_SECTIONS.split_whitespace().chain(KNOWN_SECTIONS).any(|known| known == section);
    let is_named_as_login = section != "alias"
        && (LOGIN_KEYS.contains(&setting.key.as_str()) || LOGIN_WORDS.iter().any(|word| setting.key.contains(word)));
    // Other programs keep their keys in sections of their own, and their switches too.
    let is_switch = ["true", "false"].contains(&setting.text());
    if LOGIN_SECTIONS.contains(&section) || is_named_as_login || !(is_known || is_switch) {
        return None;
    }
    if !setting.subsection.iter().chain(&setting.value).any(|text| holds_login(text)) {
        return Some(setting.clone());
    }
    let is_guard = GUARDS.contains(&setting.name().as_str());
    is_guard.then(|| Setting { value: Some(FAILING_GUARD.into()), ..setting.clone() })
}

/// Whether a file can be shown as it is. People comment out the login that they are not using.
pub fn is_free_of_credentials(text: &str, settings: &[Setting]) -> bool {
    let mut comments = text.lines().filter_map(|line| Some(line.split_once(['#', ';'])?.1));
    settings.iter().all(|setting| without_credential(setting).as_ref() == Some(setting))
        && comments.all(|comment| !holds_login(comment) && values::in_comment(comment).is_empty())
}

fn holds_login(text: &str) -> bool {
    // As in `https://token@host`.
    let in_url = text.split("://").zip(text.split("://").skip(1)).any(|(scheme, rest)| {
        !scheme.ends_with("ssh") && rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@'))
    });
    in_url || (text.len() > 12 && Masker::default().stored(text).count > 0)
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
        ] {
            assert_eq!(shown(text).as_deref(), text.split(" = ").nth(1), "{text}");
        }
        for text in [
            "[github] token = a",
            "[ai] key = 4821",
            "[credential] username = a",
            "[http \"https://host\"] extraHeader = a",
            "[sendemail] smtpPass = a",
            "[url \"https://token@host/\"] insteadOf = https://host/",
            "[alias] up = !curl -u bob:plum-otter-7731 https://host",
        ] {
            assert_eq!(shown(text), None, "{text}");
        }
    }

    #[test]
    fn a_guard_with_a_login_fails_and_is_not_passed_over() {
        assert_eq!(shown("[hook \"a\"] command = scan https://token@host").as_deref(), Some(FAILING_GUARD));
    }
}

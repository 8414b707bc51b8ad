//! The names of files and folders that hold secrets, and of backups of them.
//!
//! They are listed in lower case, and match in any. A build cannot read a hidden file, so one that mostly holds other
//! settings, such as `database.yml`, is not listed: masks cover it.

pub const SECRET_NAMES: &[&str] = &[
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".docker",
    ".dockercfg",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".terraformrc",
    ".git-credentials",
    ".vault-token",
    ".secrets",
    ".ash",
    ".ash_env",
    // Named for what they hold
    ".secret",
    ".credentials",
    ".password",
    ".passwd",
    "vault_pass",
    "vault-pass",
    "vault_password",
    "vault-password",
    // Logins to databases, clouds and shares
    ".mylogin.cnf",
    ".pg_service.conf",
    "pgpass.conf",
    "cwallet.sso",
    ".erlang.cookie",
    ".renviron",
    ".boto",
    ".passwd-s3fs",
    ".databrickscfg",
    ".sentryclirc",
    ".tugboat",
    "terraform.rc",
    "rclone.conf",
    ".rclone.conf",
    ".smbcredentials",
    ".htdigest",
    "token.pickle",
    // Logins to mail and file servers
    ".authinfo",
    ".msmtprc",
    ".esmtprc",
    ".fetchmailrc",
    ".ftpconfig",
    "proftpdpasswd",
    // Key stores
    "key3.db",
    "key4.db",
    "secring.gpg",
    "otr.private_key",
    "wallet.dat",
    // Histories, which hold the passwords that were typed
    ".bash_history",
    ".zsh_history",
    ".sh_history",
    ".mysql_history",
    ".psql_history",
    ".rediscli_history",
    ".irb_history",
    ".python_history",
];
/// Stems and their extension, since a copy may be marked between the two. Each may also begin with a dot.
pub const SECRET_DOCUMENTS: &[(&[&str], &str)] = &[
    (
        &[
            "credentials",
            "secrets",
            "client_secret",
            "client_secrets",
            "service-account",
            "service_account",
            "service-account-key",
            "serviceaccountkey",
            "application_default_credentials",
            "credentials.tfrc",
            "sftp",
            "sftp-config",
            "remote-sync",
            "robomongo",
        ],
        ".json",
    ),
    (&["credentials", "secrets"], ".yaml"),
    (&["credentials", "secrets"], ".yml"),
    (&["credentials", "secrets"], ".toml"),
    (&["credentials", "filezilla", "recentservers", "sitemanager"], ".xml"),
    (&["credentials", "secrets", "password", "vault_pass", "vault-pass", "vault_password", "vault-password"], ".txt"),
    (&["credentials", "accesskeys", "rootkey"], ".csv"),
];
pub const SECRET_ENDINGS: &[&str] = &[
    ".key",
    ".pem",
    ".p8",
    ".p12",
    ".pfx",
    ".jks",
    ".keystore",
    ".keytab",
    ".kdbx",
    ".ppk",
    ".ovpn",
    ".env",
    ".tfstate",
    ".tfvars",
    ".tfvars.json",
    ".htpasswd",
    ".pk8",
    ".pkcs8",
    ".pkcs12",
    ".jceks",
    ".kdb",
    ".psafe3",
    ".kwallet",
    ".keychain-db",
    ".agilekeychain",
    ".tblk",
    ".publishsettings",
    // As Google and AWS name the keys that they let you download
    ".apps.googleusercontent.com.json",
    "_accesskeys.csv",
];
pub const SECRET_BEGINNINGS: &[&str] = &[
    ".env",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "ssh_host_",
    ".dev.vars",
    ".vault_pass",
    ".vault-pass",
    ".vaultpass",
];
pub const KUBECONFIG: &str = "kubeconfig";
/// A file of one of these kinds is about a secret, and is no copy of one: `kubeconfig.go`, `vite.env.d.ts`.
pub const CODE_ENDINGS: &[&str] = &[
    ".c", ".cc", ".cpp", ".h", ".hpp", ".cs", ".go", ".rs", ".java", ".kt", ".swift", ".py", ".pyc", ".pyi", ".rb",
    ".php", ".pl", ".lua", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".map", ".vue", ".sh", ".ps1", ".tf", ".j2",
    ".tpl", ".tmpl", ".in", ".md", ".rst", ".html", ".css", ".svg", ".png", ".class", ".jar", ".dll",
];
/// Nor is `tsconfig.env.json` one.
pub const DATA_ENDINGS: &[&str] = &[".json", ".yaml", ".yml", ".toml", ".xml"];
pub const PUBLIC_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist", ".pub"];
/// Bundles of certificates, and the defaults that Go needs.
pub const PUBLIC_NAMES: &[&str] =
    &["cacert.pem", "ca.pem", "ca-bundle.pem", "ca-certificates.pem", "tls-ca-bundle.pem", "roots.pem", "go.env"];

/// What people, editors and package managers add to the name of a copy, after one of [`SEPARATORS`].
pub const BACKUP_WORDS: &[&str] = &[
    "bak", "backup", "bk", "bkp", "copy", "old", "new", "orig", "original", "prev", "save", "saved", "swp", "swo",
    "tmp", "rej", "dpkg", "rpmnew", "rpmsave", "tar", "gz", "bz", "xz", "zst", "zip",
];
pub const SEPARATORS: &str = "._ -";
/// As in `name~`, `#name#`, `name (2)` and a date, beside the digits.
pub const BACKUP_SIGNS: &str = "~#():";
pub const BACKUP_BEGINNINGS: &[&str] = &["#", "copy of "];

/// For a file or a folder.
pub fn is_secret_name(name: &[u8]) -> bool {
    let mark = BACKUP_BEGINNINGS.iter().find(|mark| begins_with_any(name, &[mark]));
    originals(&name[mark.map_or(0, |mark| mark.len())..]).any(is_original_secret)
}

/// More names count for a file than for a folder, which may be a project's or a package's: `pkg/kubeconfig`.
pub fn is_secret_file(name: &[u8]) -> bool {
    let is_kubeconfig = name.windows(KUBECONFIG.len()).any(|part| part.eq_ignore_ascii_case(KUBECONFIG.as_bytes()));
    // As in prod.env.before-upgrade.
    let mut dots = name.iter().enumerate().filter(|(_, byte)| **byte == b'.');
    let is_variant =
        dots.any(|(at, _)| ends_with_any(&name[..at], SECRET_ENDINGS)) && !ends_with_any(name, DATA_ENDINGS);
    let is_public = |name| ends_with_any(name, CODE_ENDINGS) || ends_with_any(name, PUBLIC_ENDINGS);
    is_secret_name(name) || (is_kubeconfig || is_variant) && !is_public(name)
}

fn is_original_secret(name: &[u8]) -> bool {
    // id_work is a key, and id_generator.rs is not.
    let is_key = begins_with_any(name, &["id_"]) && !name.contains(&b'.');
    let is_secret = is_key
        || begins_with_any(name, SECRET_BEGINNINGS)
        || ends_with_any(name, SECRET_ENDINGS)
        || is_one_of(name, SECRET_NAMES)
        || is_secret_document(name.strip_prefix(b".").unwrap_or(name));
    is_secret && !ends_with_any(name, PUBLIC_ENDINGS) && !is_one_of(name, PUBLIC_NAMES)
}

fn is_secret_document(name: &[u8]) -> bool {
    SECRET_DOCUMENTS.iter().any(|&(stems, extension)| {
        without_ending(name, extension).is_some_and(|rest| originals(rest).any(|rest| is_one_of(rest, stems)))
    })
}

/// The name, and each name of which it may be a copy.
fn originals(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(name), |name| {
        let (last, rest) = name.split_last()?;
        if last.is_ascii_digit() || SEPARATORS.as_bytes().contains(last) || BACKUP_SIGNS.as_bytes().contains(last) {
            return Some(rest);
        }
        let word = name.iter().rposition(|byte| SEPARATORS.as_bytes().contains(byte))?;
        is_one_of(&name[word + 1..], BACKUP_WORDS).then(|| &name[..word])
    })
}

pub fn is_one_of(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

fn begins_with_any(name: &[u8], beginnings: &[&str]) -> bool {
    // A walk tests every name in a tree, and one letter rules out nearly all.
    let first = name.first().map(u8::to_ascii_lowercase);
    beginnings
        .iter()
        .filter(|known| known.bytes().next() == first)
        .any(|known| name.get(..known.len()).is_some_and(|start| start.eq_ignore_ascii_case(known.as_bytes())))
}

pub fn ends_with_any(name: &[u8], endings: &[&str]) -> bool {
    let last = name.last().map(u8::to_ascii_lowercase);
    endings.iter().any(|ending| ending.bytes().next_back() == last && without_ending(name, ending).is_some())
}

fn without_ending<'a>(name: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    let (rest, end) = name.split_at(name.len().checked_sub(ending.len())?);
    end.eq_ignore_ascii_case(ending.as_bytes()).then_some(rest)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const SECRET: &str = "terraform.tfvars|prod.auto.TFVARS|a.tfvars.json|kubeconfig|prod.kubeconfig|kubeconfig.yaml|\
        kubeconfig-prod|k3s-kubeconfig.yml|prod.env.bak|prod.env~|#prod.env#|#.env#|.prod.env.swp|tls.key.old|tls.key.1|\
        a.p12.1|prod.env.bak2|prod.env.2026-01-02|prod.env copy|prod.env_backup|id_work.bak|.netrc.orig|\
        terraform.tfstate.1700000000.backup|secrets.yaml.bak|secrets.old.yaml|credentials (1).json|secrets copy 2.json|\
        .secrets.toml.swp|kubeconfig.bak|tls.key.tar.gz|tls.key.bz2|a.pem.dpkg-old|\
        prod.env.local|prod.env.2026-01-02T10-00-00|tls.key.bak-jan|kubeconfig.prod|a.tfvars.prod|Copy of secrets.json|\
        .vault_pass|.vault_pass.txt|.vault-password|vault_pass.txt|.dev.vars|.dev.vars.staging|.Renviron|.bash_history|\
        client_secret.json|client_secret_1-a.apps.googleusercontent.com.json|serviceAccountKey.json|credentials.yml|\
        bob_accessKeys.csv|.remote-sync.json|site.htpasswd|.htpasswd|a.jceks|rclone.conf.bak|password (1).txt";
    pub const PLAIN: &str = "kubeconfig.go|kubeconfig_test.go|vite.env.d.ts|terraform.tfvars.example|main.tf|notes.bak|\
        id_pool.rs.orig|secrets.py|secrets_test.json|monkey|a.key.rs|kubeconfig.yaml.sample|.dockerignore|2026|~|\
        tsconfig.env.json|.dev.vars.example|.secrets.baseline|credentials.yml.enc|client_secret_credential.py|\
        service-account.yaml|secret.yaml|settings.py|database.yml|config.json|auth.json|token.json|htpasswd|\
        vault.yml";

    #[test]
    fn secrets_and_their_copies_are_told_from_their_neighbours() {
        SECRET.split('|').for_each(|name| assert!(is_secret_file(name.as_bytes()), "{name}"));
        PLAIN.split('|').for_each(|name| assert!(!is_secret_file(name.as_bytes()), "{name}"));
    }
}

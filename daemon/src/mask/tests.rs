//! Every secret here is made up. In a row of a table, «this» is what must be masked, ¤ is a token and ¶ a line end.

use base64::prelude::*;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use sha2::{Digest, Sha384};

use super::*;

fn masked(text: &str) -> String {
    Masker::default().all(text.into()).text
}

#[track_caller]
pub(super) fn assert_rows(rows: &str) {
    let token = "a1B2c3D4e5F6".repeat(3);
    for row in rows.lines().map(|row| row.trim_start().replace("¤", &token).replace('¶', "\n")) {
        let expected = pattern("«[^»]*»").replace_all(&row, MASK);
        assert_eq!(masked(&row.replace(['«', '»'], "")), expected);
        assert_eq!(masked(&expected), expected, "masked twice");
    }
}

fn key_lines() -> Vec<String> {
    let full = (0..25_u8).map(|line| BASE64_STANDARD.encode(Sha384::digest([line])));
    full.chain(["Xq7ZkW2p9A==".into()]).collect()
}

fn pem(kind: &str) -> Vec<String> {
    [vec![format!("-----BEGIN {kind}-----")], key_lines(), vec![format!("-----END {kind}-----")]].concat()
}

#[track_caller]
fn assert_no_part_of_the_key(text: &str) {
    let shown = masked(text);
    for line in key_lines() {
        assert!(!shown.contains(&line[1..9]) && !shown.contains(&line[line.len() - 8..]), "{shown}");
    }
    assert_eq!(shown.lines().count(), text.lines().count());
}

#[test]
fn a_token_is_known_by_its_form() {
    assert_rows(
        r#"t=«ghp_¤»;
        "log": "line\n«ghp_¤»"
        jwt «eyJ¤.eyJ¤.¤»
        id «AKIAABCDABCDABCDABCD» here
        curl -H 'Authorization: Bearer «¤»' x
        {"authorization": "Basic «¤»"}
        postgres://app:«p@ss»@db/x
        redis://:«hunter2»@cache:6379
        https://«¤»@github.com/a/b.git
        https://«¤:x-oauth-basic»@github.com/a/b.git
        https://«0123456789abcdef0123456789abcdef»@sentry.example/4
        https://oauth2:«¤»@gitlab.example
        postgres://app:«ab"c<d\e`f...9»@db/x amqp://app:«p{a}ss99»@mq redis://app:«1234?abcd»@cache
        mssql://CORP\bob:«hunter2»@db/x
        Authorization: Bearer «ABCD_1234_EFGH_5678_IJKL»
        curl -s -u bob:«hunter2» https://acme.example; mysql -u root -p«hunter2» shop
        CREATE USER app WITH PASSWORD '«hunter2»';
        machine acme.example login bob password «hunter2»
        {"auths":{"acme.example":{"auth": "«Ym9iOmh1bnRlcjIyMjI=»"}}}
        STRIPE_KEY=«¤» GITHUB_TOKEN_RO=«¤» APP_KEY=«base64:¤=»
        {"url":"https:\/\/bob:«hunter2»@acme.example\/"}"#,
    );
}

#[test]
fn the_literal_value_of_a_secret_setting_is_masked() {
    assert_rows(
        r#"POSTGRES_PASSWORD: «kT9vQ2mXw7Lp»
        - MYSQL_ROOT_PASSWORD=«example»
        -export DB_PASS='«two words»'
        app.ini:3:password = «hunter»
        +  password: «s3cr3t!» # rotate
        spring.datasource.password=«Tr0ub4dor&3»
        {"user":"bob","password":"«a\"b c»","port":5}
        "{\"password\":\"«hunter2»\"}"
        SECRET_KEY = '«django-insecure-k3$x(9»'
        const apiKey = "«¤»";
        aws_secret_access_key = «¤»
        client_secret: «¤»
        token: «¤»
        //registry.example/:_authToken=«¤»
        connect(host="db", password="«hunter2»")
        'password' => '«hunter2»',
        define('DB_PASSWORD', '«hunter2»');
        <password>«hunter2»</password>
        - name: DB_PASSWORD¶  value: «hunter2»
        ENV API_TOKEN «abcd1234»
        mysql --password=«hunter2» -u root
        Server=db;User Id=sa;Password=«hunter2»;Encrypt=true
        GET /a?access_token=«¤»&page=2 HTTP/1.1
        aws_secret_access_key  : «¤»
        level=info password=«kT9vQ2mXw7Lp», user=bob
        {user: bob, password: «kT9vQ2mXw7Lp»}
        password: «my_db_pass_2024»¶password: «Tr0ub4dor.3»¶password: «Sunshine»
        DB_PASSWORD=«kT9v(Q2mXw7Lp»¶DB_PASSWORD="«Correct horse battery staple»"
        PASSWORD_ADMIN=«hunter2»¶DB_PASSWORD ?= «hunter2»¶${DB_PASSWORD:-«hunter2»}
        {"name":"DB_PASSWORD","value":"«hunter2»"} <add key="DbPassword" value="«hunter2»"/>
        password=«hunter2»&next=home"#,
    );
}

#[test]
fn data_references_and_code_are_left_alone() {
    assert_rows(
        r#"{"website":"https://acme.example","email":"bob@acme.example"}
        https://acme.example:8080,bob@acme.example
        ('https://acme.example','bob@acme.example')
        https://acme.example|mailto:bob@acme.example
        ssh://git@github.com/a/b http://host:80/a@b https://u:${PASS}@h https://user:password@host
        task-runner-with-a-very-long-descriptive-name-indeed sk-learn 3f786850e387550fdab836ed7e6dc881de23001b
        REDIS_PASSWORD: ${FROM_ENV}
        PASSWORD=$DB_PASSWORD TOKEN="$(vault read)" SECRET=%SECRET% password: "{{ vault_password }}"
        token: ${{ secrets.GITHUB_TOKEN }}
        password_file: /run/secrets/db¶DB_PASSWORD=/run/secrets/db¶PWD=/home/bob¶max_tokens: 4096
        password = read_password()
        password = os.environ["DB_PASSWORD"]
        self.password = password
        password = input("Password: ") + input("Again: ")
        url = "?password=" + quote(password) + "&a=b"
        def login(user, password: str, token=None):
        let secret = self¶    .derive();
        pub password: Option<String>,
        token: OAuth2Token
        token = "identifier"
        if password == "" || token != "eof" {
        "password": "Enter your password", "secret": "Secret"
        "NextToken": "¤"
        "generate-password": "^1.7.1"¶rpassword = "7.3.1"¶MAX_TOKEN=4096¶{"showPassword": "Show"}
        existingSecret: postgres-auth¶imagePullSecret: regcred¶docker://alpine:3.19@sha256:¤
        self.password = password2¶password: db_password¶password: SecretStr¶password = b64decode(x509Pw)
        {"db":"https://acme.example:8080","email":"bob@acme.example"} "https://acme.example\nto:bob@acme.example"
        ${DB_PASSWORD:-} ${DB_PASSWORD:-$OTHER} ${DB_PASSWORD:?missing} GPG_KEY=¤ mysql -p shop
        /etc/passwd:root:x:0:0
        PasswordAuthentication no¶password: required¶PASSWORD=¶password: ********
        const BEGIN = "-----BEGIN RSA PRIVATE KEY-----";¶const END = "-----END RSA PRIVATE KEY-----";"#,
    );
    let certificate = pem("CERTIFICATE").join("\n");
    assert_eq!(masked(&certificate), certificate);
    assert!(masked(&format!("{}\n{certificate}", pem("PRIVATE KEY").join("\n"))).ends_with(&certificate));
}

#[test]
fn a_private_key_is_masked_whatever_stands_around_its_lines() {
    let forms = [
        "LINE",
        "-LINE",
        "+LINE",
        "    LINE",
        "> LINE",
        "N-LINE",
        "deploy/prod/server.txt-N-LINE",
        "     N\tLINE$",
        "^3f78685 (Bob Smith 2026-01-02 10:11:12 +0100 N) LINE",
        "Jan  2 10:11:12 web app[N]: LINE",
        r#"    "LINE\n" +"#,
        r#"{"time":"2026-01-02T10:11:12Z","log":"LINE\n"}"#,
    ];
    for kind in ["RSA PRIVATE KEY", "PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        for form in forms {
            let put = |(number, line): (usize, &String)| {
                form.replace("LINE", "\0").replace('N', &number.to_string()).replace('\0', line)
            };
            let lines: Vec<_> = pem(kind).iter().enumerate().map(put).collect();
            for part in [&lines[..], &lines[..10], &lines[10..]] {
                assert_no_part_of_the_key(&part.join("\n"));
            }
            assert_eq!(Masker::default().all(lines.join("\n")).count, 1);
        }
        for separator in [r"\n", r"\\r\\n", " "] {
            assert_no_part_of_the_key(&format!(r#"{{"key":"{}"}}"#, pem(kind).join(separator)));
        }
    }
}

#[test]
fn a_key_whose_lines_were_wrapped_or_encoded_is_masked() {
    let fold = |line: &String, width| {
        line.as_bytes().chunks(width).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n")
    };
    let lines = pem("RSA PRIVATE KEY");
    for (prefix, width) in [("", 16), ("Jan  2 10:11:12 web app[41]: ", 80)] {
        let body =
            key_lines().iter().map(|line| fold(&format!("{prefix}{line}"), width)).collect::<Vec<_>>().join("\n");
        assert_no_part_of_the_key(&format!("{}\n{body}\n{}", lines[0], lines[27]));
    }
    let encoded = lines.join("%0A").replace('+', "%2B").replace('/', "%2F").replace('=', "%3D").replace(' ', "%20");
    assert!(masked(&encoded).len() < 150, "{}", masked(&encoded));
}

#[test]
fn a_key_is_one_secret_despite_a_header_or_a_cut() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
    for form in [
        format!("a\n{begin}\nProc-Type: 4\n\n*\n{end}\nb"),
        format!("{begin}\n*\n[cut]\n*\n{end}"),
        format!("{begin}\n*\n[cut]"),
        format!("[cut]\n*\n?\n{end}"),
    ] {
        let text = form.replace('*', &"QUJD".repeat(16)).replace('?', "QQ==");
        assert_eq!(Masker::default().all(text), Masked { text: form.replace(['*', '?'], MASK), count: 1 });
    }
    assert_rows("password = x");
}

#[test]
fn a_putty_key_loses_only_its_private_lines() {
    let lines = key_lines();
    let file = |private: &str| format!("Public-Lines: 1\n{}\nPrivate-Lines: 2\n{private}\nPrivate-MAC: 00ff", lines[0]);
    assert_eq!(masked(&file(&lines[1..3].join("\n"))), file(&format!("{MASK}\n{MASK}")));
}

#[test]
fn a_diff_of_a_secret_file_shows_only_names() {
    assert_rows(
        "--- a/prod.tfvars¶+++ /dev/null¶@@ -4,3 +0,0 @@ «zone a»¶-region = «\"eu\"»¶-¶-«QUJD==»¶diff --git a/b b/b¶-kept
        --- a/tls.key¶+++ b/tls.key¶@@ -9 +9 @@¶ «abcd»¶+«efgh»¶--- a/b¶+++ b/b¶@@ -1 +1 @@¶-kept
        --- a/.env.example¶+++ b/.env.example¶@@ -1 +1 @@¶+A=kept",
    );
}

#[test]
fn nearly_every_generated_password_is_masked() {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let forms =
        ["DB_PASSWORD=¤", "  password: ¤", "password = ¤", "SECRET_KEY = '¤'", "password=¤, user=bob", "redis://a:¤@h"];
    let (mut random, mut missed) = (fastrand::Rng::with_seed(1), Vec::new());
    for (signs, length) in [("", 12), ("-_", 22), ("!@#$%^&*", 16), ("!@#$%^&*(-_=+)", 50)] {
        let alphabet: Vec<_> = LETTERS.chars().chain(signs.chars()).collect();
        for form in forms.iter().cycle().take(1500) {
            let password: String = (0..length).filter_map(|_| random.choice(&alphabet)).collect();
            let text = form.replace('¤', &password);
            missed.extend(Some(masked(&text)).filter(|shown| shown.contains(&password[2..10])));
        }
    }
    println!("{} of 6000 missed", missed.len());
    assert!(missed.len() <= 90, "{missed:#?}");
}

/// No use of a name may start a search of all the rest.
#[test]
fn a_text_of_nothing_but_names_is_searched_in_linear_time() {
    let blocks = ["password: |\n", "password:\n", "#password:\n", "password=<<A\n", "<password>\n"];
    let commands = ["zip ", "a/zip -P", "mysql-p", "--pass=", " -u a -p", ":@tcp(", "password is "];
    for unit in blocks.into_iter().chain(commands) {
        let started = std::time::Instant::now();
        masked(&unit.repeat(4000));
        assert!(started.elapsed().as_secs() < 20, "{unit}");
    }
}

#[test]
fn the_text_beside_half_a_key_stays() {
    let lines = pem("EC PRIVATE KEY");
    let (start, end) = (lines[..3].join("\n"), lines[25..].join("\n"));
    assert_eq!(masked(&format!("{start}\nDone in 3s")), format!("{}\n{MASK}\n{MASK}\nDone in 3s", lines[0]));
    assert_eq!(masked(&format!("Hello there\n{end}\nBye")), format!("Hello there\n{MASK}\n{MASK}\n{}\nBye", lines[27]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]

    #[test]
    fn any_text_keeps_its_lines(parts in vec(select(Vec::from_iter(
        "password|TOKEN|İ|é|=|: |:\n  |: >\n |'''|1|zip -P|curl -u|mysql-p|sqlplus a/|htpasswd -b|@tcp(| is |,|\
         \"|'|\\|\n| |&|<|>|://|@|a1B2c3D4e5F6g7H8i9J0k1L2|-----BEGIN PRIVATE KEY-----|-----END PRIVATE KEY-----|+|--".split('|')
    )), 0..24)) {
        let text = parts.concat();
        prop_assert_eq!(masked(&text).matches('\n').count(), text.matches('\n').count());
    }
}

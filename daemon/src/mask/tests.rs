//! Every secret here is made up. In a row of a table, «this» is what must be masked, ¤ is a token and ¶ a line end.

use base64::prelude::*;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use sha2::{Digest, Sha384};

use super::*;

fn masked(text: &str) -> String {
    Masker::default().all(text.into()).text
}

#[track_caller]
fn assert_rows(rows: &str) {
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
        id «AKIAABCDABCDABCDABCD» here
        curl -H 'Authorization: Bearer «¤»' x
        {"authorization": "Basic «¤»"}
        postgres://app:«p@ss»@db/x
        redis://:«hunter2»@cache:6379
        https://«¤»@github.com/a/b.git
        https://«¤:x-oauth-basic»@github.com/a/b.git
        https://«0123456789abcdef0123456789abcdef»@sentry.example/4
        https://oauth2:«¤»@gitlab.example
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
        "password|TOKEN|İ|é|=|: |\"|'|\\|\n| |&|<|>|://|@|a1B2c3D4e5F6g7H8i9J0k1L2|-----BEGIN PRIVATE KEY-----|-----END PRIVATE KEY-----|+|--".split('|')
    )), 0..24)) {
        let text = parts.concat();
        prop_assert_eq!(masked(&text).matches('\n').count(), text.matches('\n').count());
    }
}

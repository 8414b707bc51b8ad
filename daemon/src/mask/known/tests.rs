use std::sync::Arc;

use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::mask::Masker;

/// With `*` for each mask.
fn masked(file_name: &str, content: &str, text: &str) -> String {
    let mut masker = Masker::default();
    masker.learn(Arc::new(Known::of(values::in_file(file_name, content).iter()).unwrap()));
    masker.all(text.into()).text.replace(crate::domain::marker::MASK, "*")
}

#[test]
fn a_value_is_masked_wherever_it_stands() {
    for (file_name, content) in [
        (".env", "NOTE=plum-otter-7731"),
        (".env", "A=1\r\n\r\n  export Login = 'plum-otter-7731'  # mine\r\n"),
        (".env", "# LOGIN=plum-otter-7731\nA=1"),
        (".env", "DATABASE_URL=postgres://app:plum-otter-7731@db/shop"),
        (".vault_pass", "plum-otter-7731\n"),
        ("db_password.txt", "plum-otter-7731"),
        ("db.txt", "plum-otter-7731"),
        (".pgpass", "db:5432:shop:app:plum-otter-7731\n"),
        (".netrc", "machine a.test\n  login bob\n  password plum-otter-7731\n"),
        (".npmrc", "//a.test/:_authToken=plum-otter-7731"),
        ("secrets.yaml", "smtp:\n  login: >-\n    plum-otter-7731\n"),
        ("credentials.json", r#"{"a":{"b":["plum-otter-7731"]}}"#),
        ("prod.tfvars", "admin = \"plum-otter-7731\""),
        ("prod.tfvars", "users = { bob = \"plum-otter-7731\" }"),
        (".env", "DB=Server=db;Password=plum-otter-7731;Pooling=true"),
        (".env", "A_PASSWORD=\"first line\nplum-otter-7731\"\nB=1"),
        ("settings.xml", "<a><value>plum-otter-7731</value></a>"),
    ] {
        assert_eq!(masked(file_name, content, "as xplum-otter-7731, then"), "as x*, then", "{content}");
    }
}

#[test]
fn it_is_masked_as_programs_encode_it() {
    let content = "DB_PASSWORD='pl\"um/ot ter7'";
    assert_eq!(masked(".env", content, r#"pl\"um/ot ter7 pl%22um%2Fot%20ter7"#), "* *");
    assert_eq!(masked(".env", r#"A_PASSWORD="plum\$ot\"ter8""#, r#"plum$ot"ter8"#), "*");
    for user in ["a:", "ab:", "abc:"] {
        let left = masked(".env", content, &STANDARD.encode(format!("{user}pl\"um/ot ter7\n")));
        assert!(left.contains('*') && left.len() <= 12, "{left}");
    }
}

#[test]
fn the_middle_of_a_key_is_masked_and_a_certificate_is_not() {
    let (public, private) = ("MIIBszCCAVmgAwIBAgIUQ2x9k3Lm0pZr7Tt1Yv", "kT9vQ2mXw7Lp/4Rb8Nc1Zs+6Hd3Fg5Jy0UeAq");
    let content = format!(
        "-----BEGIN CERTIFICATE-----\n{public}\n-----END CERTIFICATE-----\n\
         -----BEGIN PRIVATE KEY-----\n{private}==\n-----END PRIVATE KEY-----\n"
    );
    assert_eq!(masked("tls.pem", &content, &format!("{public} {private}")), format!("{public} *"));
}

#[test]
fn a_short_value_is_masked_only_after_its_name() {
    let content = "DB_PW=shop\nPIN=4821\nDB_HOST=db1.corp.test";
    assert_eq!(
        masked(".env", content, "DB_PW=shop \"PIN\": \"4821\" DB_HOST=db1.corp.test"),
        "DB_PW=* \"PIN\": \"*\" DB_HOST=*"
    );
    for before in ["-", ".env-", ".env-7-", "HEAD:.env:", r"A=1\n", "A%0A"] {
        assert_eq!(masked(".env", content, &format!("{before}PIN=4821")), format!("{before}PIN=*"));
    }
    let elsewhere = "the shop has 4821 rows on db1.corp.test, and DB_PW=shopping";
    assert_eq!(masked(".env", content, elsewhere), elsewhere);
}

#[test]
fn no_value_of_a_file_that_is_printed_whole_gets_through() {
    for (file_name, content, shown) in [
        (".env", "A_PW=/Xk29.plumq\nPASSCODE=774411\nSEED=velvet\nLOGIN=otter", "A_PW=*\nPASSCODE=*\nSEED=*\nLOGIN=*"),
        ("secrets.yaml", "login: walrus-teapot\nlive: \"gecko lantern\"", "login: *\nlive: \"*\""),
        (".vault_pass", "correct-horse", "*"),
        ("db_password.txt", "Admin@2025!", "*"),
    ] {
        assert_eq!(masked(file_name, content, content), shown);
    }
}

#[test]
fn a_line_that_a_search_finds_in_one_is_masked_by_its_path() {
    let found = "HEAD:secrets/smtp.txt:1:otter\nsecrets/smtp.txt:otter";
    assert_eq!(masked("smtp.txt", "otter", found), "HEAD:secrets/smtp.txt:1:*\nsecrets/smtp.txt:*");
    let other =
        "grep: a/smtp.txt: Permission denied\nsmtp.txt: text\nsmtp.txt:3 is odd\nold-smtp.txt:otter\nsee smtp.txt:a";
    assert_eq!(masked("smtp.txt", "otter", other), other);
}

#[test]
fn a_name_from_the_code_is_not_masked_in_the_code() {
    let names = "customerId gpt-4o-mini bert-base-uncased utf8mb4_unicode_ci argon2id X-Auth-Token uploads/v2/images \
        claude-3-5-20241022 aes-256-gcm inventory-service";
    let settings =
        "PARTITION_KEY DEPLOYMENT TOKENIZER COLLATION PASSWORD_HASHER TOKEN_HEADER PREFIX LLM CIPHER DB_PASSWORD";
    let lines = settings.split(' ').zip(names.split(' ')).map(|(setting, name)| format!("{setting}={name}\n"));
    let content = lines.collect::<String>() + "DB_NAME=inventory-service";
    assert_eq!(masked(".env", &content, names), names);
}

#[test]
fn what_other_text_has_by_chance_stays() {
    let content = "NODE_ENV=development\nPORT=3000\nAPP_NAME=web-shop-2026\nAWS_REGION=eu-central-1\nMODEL=gpt-4o-mini\n\
        API_URL=http://localhost:3000/v1\nPOSTGRES_PASSWORD=postgres\nADMIN_PASSWORD=password123\nJWT_SECRET=web-shop\n\
        KEY_FILE=./certs/tls.key\nNODE=v20.11.0\nDB_USER=shop\nTOKEN=${OTHER}\nSIZE=db.t3.micro\n# the shop's settings";
    let text = "NODE_ENV=development PORT=3000 web-shop-2026 eu-central-1 gpt-4o-mini API_URL=http://localhost:3000/v1 \
        postgres password123 web-shop ./certs/tls.key v20.11.0 DB_USER=shop ${OTHER} db.t3.micro the shop's settings";
    assert_eq!(masked(".env", content, text), text);
    assert_eq!(masked(".npmrc", "save-exact=true", "save-exact=true"), "save-exact=true");
    let state = r#"{"type": "aws_instance", "ami": "ami-0a1b2c3d4e5f6a7b8", "password": "plum-otter-7731"}"#;
    assert_eq!(masked("a.tfstate", state, "ami-0a1b2c3d4e5f6a7b8 plum-otter-7731"), "ami-0a1b2c3d4e5f6a7b8 *");
}

#[test]
fn a_hostile_file_gives_no_more_than_its_size() {
    let long_name = format!("{{\"{}\": [{}1]}}", "k".repeat(10_000), "\"otter\", 1,".repeat(5_000));
    for content in ["pw=abcdefghijklm\n".repeat(5_000), long_name] {
        let settings = document::read(".env", &content).settings;
        assert!(settings.iter().map(|it| it.name.len()).sum::<usize>() < content.len() * 20);
        assert!(values::in_file(".env", &content).len() <= 3);
    }
}

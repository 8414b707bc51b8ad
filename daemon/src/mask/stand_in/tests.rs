use proptest::prelude::*;

use super::*;

/// With a `?` for each byte of filler.
fn shown(name: &str, real: &str) -> String {
    let one = write(name, real.as_bytes(), 1).bytes;
    assert_eq!(one.len(), real.len());
    let filler = Regex::new("xq1-[a-z0-9-]*|x(q1?)?(?-u:\\b)").unwrap();
    let text = String::from_utf8(one).unwrap();
    filler.replace_all(&text, |found: &regex::Captures| "?".repeat(found[0].len())).into()
}

#[test]
fn names_and_harmless_values_stay_and_all_else_is_filler() {
    for (name, real, expected) in [
        (
            ".env",
            "A_B=otter\nPORT=3000 # web\nDEBUG=true\nEMPTY=\n",
            "A_B=?????\nPORT=3000 #????\nDEBUG=true\nEMPTY=\n",
        ),
        (
            ".env",
            "\u{feff}export A = \"ot ter\"  # why\r\n\r\n  B='1'\r\n",
            "\u{feff}export A = \"??????\"  #????\r\n\r\n  B='1'\r\n",
        ),
        (
            ".ENV.local",
            "PIN_CODE=73914\nDB_PASSWORD=test\nUSER_ID=42\n",
            "PIN_CODE=97153\nDB_PASSWORD=????\nUSER_ID=97\n",
        ),
        (
            ".env",
            "URL=postgres://a:b@c/d\nCACHE=redis://localhost:6379/0\n",
            "URL=postgres://???????\nCACHE=redis://localhost:6379/0\n",
        ),
        (".env", "A=ab #cd\nB=${A}\notter\n", "A=??????\nB=${A}\n#????\n"),
        (".env", "A=\"one\nB=true\"\nC=true\n", "A=\"???\n??????\"\nC=true\n"),
        (".env", "A=\"one\nB=true\n", "A=????\n#?????\n"),
        (".env", "A=one\\\nB=true\nC=true\n", "A=????\n#?????\nC=true\n"),
        (".env", "K=-----BEGIN\nAB=true\n-----END\nC=on\nabc1=\n", "K=??????????\n#??????\n#???????\nC=on\n#????\n"),
        (".envrc", "cat <<E\nB=true\nE\n", "#??????\n#?????\n#\n"),
        (
            ".npmrc",
            "ignore-scripts=true\n@a:registry=https://a.test/npm/\n",
            "ignore-scripts=true\n@a:registry=https://a.test/npm/\n",
        ),
        (".npmrc", "//a/:_authToken=ab\n//b/:_authToken=${T}\n", "#?????????????????\n//b/:_authToken=${T}\n"),
        (".npmrc", "registry=https://ab@a.test/\n", "registry=https://??????????\n"),
        (".my.cnf", "[client]\nuser=otter\n  port=1\n", "[client]\nuser=?????\n  ??????\n"),
        (
            "secrets.yml",
            "db:\n  port: 5432\n  k: |\n    a: true\n  l:\n  - otter\n",
            "db:\n  port: 5432\n  k: |\n    ???????\n  l:\n  - ?????\n",
        ),
        (
            "secrets.json",
            r#"{"a": {"pin":1234, "b": ["ot\"er", true]}}"#,
            r#"{"a": {"pin":9715, "b": ["??????", true]}}"#,
        ),
        ("secrets.json", r#"{"a": "otter""#, "?????????????"),
        ("a.tfvars", "[db]\nb = ['otter'] # c\n", "[db]\nb = ['?????'] #??\n"),
        ("a.tfvars", "t = {\n  a = \"otter\"\n  b = [\"ot\"]\n}\n", "t = {\n  a = \"?????\"\n  b = [\"??\"]\n}\n"),
        ("secrets.yml", "a: &d\n  b: *ot\nc:\n  <<: *d\n  e: &ot\n", "a: &d\n  b: ???\nc:\n  <<: *d\n  e: ???\n"),
        ("secrets.json", r#"{"plum-otter-7731": true}"#, r#"{"???????????????": true}"#),
        (
            ".env",
            "ADMIN=552211\nBANK_ACCOUNT=482913\ndbPort=5432\nMAX=7731ab\n",
            "ADMIN=971539\nBANK_ACCOUNT=971539\ndbPort=5432\nMAX=??????\n",
        ),
        ("secrets.toml", "[passwords]\nbob = 'testing'\n", "[passwords]\nbob = '???????'\n"),
        ("secrets.yml", "pins:\n  min: 4821\n", "pins:\n  min: 9715\n"),
        ("secrets.json", r#"{"pins": {"min": 4821}}"#, r#"{"pins": {"min": 9715}}"#),
        (".npmrc", "registry=https://b:ot/er@a.test/\n", "registry=https://???????????????\n"),
        ("password.txt", "AB_C=true\n", "?????????\n"),
        ("credentials", "[default]\nid = otter\n", "[default]\nid = ?????\n"),
        ("development", "AB_C=otter\n", "AB_C=?????\n"),
        ("db_password", "ab=true\n", "???????\n"),
    ] {
        assert_eq!(shown(name, real), expected, "{name}: {real:?}");
    }
}

#[test]
fn a_token_that_is_used_as_a_name_or_in_an_address_is_filler() {
    const URL_SAFE: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let mut random = fastrand::Rng::with_seed(1);
    for (alphabet, groups) in [
        ("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", &[4, 4, 4, 4][..]),
        ("0123456789ABCDEF", &[8, 4, 4, 4, 12]),
        ("0123456789abcdef", &[8, 4, 4, 4, 12]),
        (URL_SAFE, &[22]),
        (URL_SAFE, &[43]),
    ] {
        for _ in 0..300 {
            let mut group =
                |length| String::from_iter((0..length).filter_map(|_| random.choice(alphabet.bytes()).map(char::from)));
            let token = Vec::from_iter(groups.iter().map(|&length| group(length))).join("-");
            for (name, real) in [
                (".env", format!("{token}=")),
                ("secrets.json", format!("{{\"{token}\": 1}}")),
                (".npmrc", format!("registry=https://a.test/{token}/")),
            ] {
                assert!(
                    !write(name, real.as_bytes(), 1).bytes.windows(8).any(|it| it == &token.as_bytes()[2..10]),
                    "{real}"
                );
            }
        }
    }
    let usual = "AWS_S3_BUCKET OAUTH2_CLIENT_ID awsAccessKeyId client-certificate-data RSA_2048 auth0_domain baseURL NEXT_PUBLIC_URL";
    usual.split(' ').for_each(|name| assert!(plain::is_name(name.as_bytes()), "{name}"));
}

#[test]
fn json_and_toml_still_parse() {
    let json = write("secrets.json", br#"{"a":-1.5e3,"b":"\u00e9\\","c":[null,{"d":""}]}"#, 1).bytes;
    assert!(serde_json::from_slice::<serde_json::Value>(&json).is_ok());
    let toml =
        write("secrets.toml", b"[a.b]\nc = 1979-05-27T07:32:00Z\nd = '''\nx'''\n[[e]]\nf = {g = [[2]]}\n", 1).bytes;
    assert!(toml::from_str::<toml::Table>(str::from_utf8(&toml).unwrap()).is_ok());
}

#[test]
fn filler_that_is_too_short_for_the_mark_has_a_telltale() {
    assert_eq!(write(".env", b"A=ab\nPIN=123456\nB=abcdefgh\n", 1).telltales, ["A=xq", "971539"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_or_comment_makes_a_difference(text in "[ -~\n\r\té]{0,80}") {
        fuzz::check(text.as_bytes());
    }
}

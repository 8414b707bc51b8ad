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
            "PIN_CODE=97531\nDB_PASSWORD=????\nUSER_ID=97\n",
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
            r#"{"a": {"pin":9753, "b": ["??????", true]}}"#,
        ),
        ("secrets.json", r#"{"a": "otter""#, "?????????????"),
        ("a.tfvars", "[db]\nb = ['otter'] # c\n", "[db]\nb = ['?????'] #??\n"),
        ("password.txt", "AB_C=true\n", "?????????\n"),
        ("credentials", "[default]\nid = otter\n", "[default]\nid = ?????\n"),
        ("development", "AB_C=otter\n", "AB_C=?????\n"),
        ("db_password", "ab=true\n", "???????\n"),
    ] {
        assert_eq!(shown(name, real), expected, "{name}: {real:?}");
    }
}

#[test]
fn a_token_that_is_used_as_a_name_is_filler() {
    let token = "a1B2c3D4e5F6a1B2c3D4e5F6";
    for (name, real) in [(".env", format!("{token}=1")), ("secrets.json", format!("{{\"{token}\": 1}}"))] {
        assert!(!shown(name, &real).contains("a1B2"), "{name}");
    }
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
    assert_eq!(write(".env", b"A=ab\nPIN=123456\nB=abcdefgh\n", 1).telltales, ["A=xq", "975319"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_or_comment_makes_a_difference(text in "[ -~\n\r\té]{0,80}") {
        fuzz::check(text.as_bytes());
    }
}

//! What must hold of the stand-in of any file.

use super::write;

/// Made up. No name, sign or filler has any of its letters.
const SECRET: &str = "ÞÐÆÞÐÆ";
const NAMES: [&str; 8] =
    [".env", ".npmrc", ".my.cnf", "secrets.yaml", "secrets.json", "secrets.toml", "id_rsa", "linked"];

pub fn check(input: &[u8]) {
    for name in NAMES {
        let written = write(name, input, 7).bytes;
        assert_eq!(written.len(), input.len(), "{name}");
        keeps_nothing_foreign(name, &written);
    }
    // The input is now a value or a comment. It must make no difference to the stand-in, whatever it holds.
    let is_inert = |byte: &u8| !b"\0\n\r\"'`\\".contains(byte) && !byte.is_ascii_control() && byte.is_ascii();
    let text: String = input.iter().filter(|byte| is_inert(byte)).map(|&byte| char::from(byte)).collect();
    let text =
        format!("{SECRET}{text}{SECRET}").replace("<<", "<_").replace("$(", "$_").replace("-----BEGIN", "_____BEGIN");
    let other = "Þ".repeat(text.len() / 2) + &"z".repeat(text.len() % 2);
    for (name, form) in [
        (".env", "A_B={}\nC=\"{}\"\r\nexport D='{}\n{}' # {}\n#{}\n{}\nDEBUG=true # {}\n"),
        (".npmrc", "//a.test/:_authToken={}\n; {}\nemail={}\nignore-scripts=true\n"),
        (".my.cnf", "[client]\npassword = {}\n  {}\n# {}\n"),
        ("secrets.yaml", "a:\n  b: {}\n  c: |\n    {}\n    d: {}\n  e:\n  - {}\n# {}\n"),
        ("secrets.json", "{\"a\": [\"{}\", {\"b\": \"{}\"}]}"),
        ("secrets.toml", "[a] # {}\nb = '{}'\nc = \"\"\"\nd = {}\n\"\"\"\n"),
        ("id_rsa", "{}\n"),
    ] {
        let stand_in = |secret: &str| String::from_utf8(write(name, form.replace("{}", secret).as_bytes(), 7).bytes);
        assert_eq!(stand_in(&text), stand_in(&other), "{name}");
    }
}

/// Only names, signs and plain values are kept, and those are ASCII. A path or a pattern of npm's need not be.
fn keeps_nothing_foreign(name: &str, written: &[u8]) {
    let rest = written.strip_prefix("\u{feff}".as_bytes()).unwrap_or(written);
    assert!(rest.is_ascii() || name == ".npmrc" || name.ends_with("json") || name.ends_with("toml"), "{name}");
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("stand_in").iter().for_each(|seed| check(seed));
}

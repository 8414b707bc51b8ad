//! Toolchains in hidden home folders, and the variables that are passed on.

use super::*;

/// The machine's own Rust where it is, and its Node and Python where nvm and pyenv would put them.
pub fn with_toolchains() -> World {
    let mut w = own_world();
    let rustc = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
    let rust = String::from_utf8(rustc.stdout).unwrap().trim().to_owned();
    w.set("RUSTUP_HOME", &rust);
    w.shell(
        r#"cd; mkdir -p .cargo .nvm/versions/node/v1/bin .pyenv/shims .pyenv/versions/3/bin
        cp -L "$(command -v node)" .nvm/versions/node/v1/bin; cp -L /usr/bin/python3 .pyenv/versions/3/bin/python
        echo 3 > .pyenv/version"#,
    );
    w.write_script(".pyenv/shims/python3", r#"exec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python "$@""#);
    let own = [".nvm/versions/node/v1/bin", ".pyenv/shims"].map(|it| format!("{}/{it}:", w.home.display()));
    let path = format!("{rust}/bin:{}{}", own.concat(), w.shell("echo $PATH").trim());
    w.set("PATH", path);
    w
}

#[test]
fn a_rust_a_node_and_a_python_project_pass_their_tests_with_no_question() {
    let w = with_toolchains();
    w.write("project/Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n");
    w.write("project/src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }");
    w.write("project/package.json", r#"{"scripts": {"test": "node -p 'process.execPath + 6 * 7'"}}"#);
    w.write(
        "project/test_a.py",
        "import sys, unittest\nclass T(unittest.TestCase):\n def test(_): print(sys.executable)",
    );
    for (line, shows) in [
        ("cargo test --lib", "1 passed"),
        ("npm test", "v1/bin/node42"),
        ("python3 -m unittest", "versions/3/bin/python"),
    ] {
        w.tainted(&[], shell(line), "ok").has(shows).lacks("not reached");
    }
    w.tainted(&[], python("import sys; print(sys.executable)"), "ok").has("versions/3/bin/python");
    assert_eq!(w.shell("ls -A ~/.cargo; test ! -e ~/.npm"), "");
}

#[test]
fn what_is_written_to_one_lasts_for_the_turn_unless_it_is_named() {
    let w = own_world();
    w.write(".cache/pip/old", "");
    let calls = [shell("echo kept > ~/.cache/pip/new; rm ~/.cache/pip/old"), shell("cat ~/.cache/pip/*")];
    let done = rehearse_all(&w, asking(&w, EVERY_GRANT), calls.clone());
    assert_eq!((done.status(), &*done.result, &*w.shell("ls ~/.cache/pip")), ("none", "kept\n", "old\n"));
    w.provider.requests()[1].newest().has("Written, but not applied");
    w.provider.script(calls.into_iter().chain([opening(&["~/.cache/pip"], "mv ~/.cache/pip/new ~/.cache/pip/newer")]));
    converse(&w, "", &[(ALLOW, "y"), ("[yes/N/d/p/e]", "yes")]);
    assert_eq!(w.shell("ls ~/.cache/pip"), "newer\n");
}

#[test]
fn a_link_to_one_is_an_ordinary_change() {
    let w = world();
    w.shell("mkdir -p ~/.pyenv/bin; touch ~/.pyenv/bin/python");
    assert_eq!(rehearse(&w, "write", "ln -s ~/.pyenv/bin/python python").status(), "applied");
}

#[test]
fn harmless_and_listed_variables_are_passed_on_and_no_login_is() {
    let w = own_world().with("EDITOR", "vim").with("RAILS_ENV", "staging").with("UNLISTED", CANARY);
    let w =
        w.with("PIP_INDEX_URL", format!("https://bob:{CANARY}@pypi.test")).with("ftp_proxy", format!("bob:{CANARY}@p"));
    w.write(".ash/config.toml", "[sandbox]\nenv = [\" RAILS_ENV\", \"ftp_proxy\"]\n");
    w.tool_with(&["--no-redact"], shell("env"), "ok")
        .has("EDITOR=vim")
        .has("RAILS_ENV=staging")
        .has("URL=https://pypi.test")
        .lacks(CANARY);
    w.write(".ash/config.toml", "[sandbox]\nenv = [\"A=b\"]\n");
    w.ask().fails(2).has("names of variables");
}

#[test]
fn certificates_that_a_variable_names_can_be_read_unless_a_key_is_with_them() {
    let w = own_world();
    let certificate = "-----BEGIN CERTIFICATE-----\nheron\n";
    let (plain, with_key) =
        (w.write("corp.pem", certificate), w.write("both.crt", format!("{certificate}PRIVATE KEY {CANARY}")));
    let w = w.with("CURL_CA_BUNDLE", plain).with("PIP_CERT", with_key);
    w.tool(shell("cat $CURL_CA_BUNDLE $PIP_CERT"), "failed").has("heron").lacks(CANARY);
}

#[test]
fn a_program_finds_its_library_through_the_users_path_for_those() {
    let mut w = own_world();
    w.write("own/lib/answer.c", "int answer(void) { return 42; }");
    w.write("project/main.c", "#include <stdio.h>\nint answer(void); int main(void) { printf(\"%d\", answer()); }");
    w.shell("cc -shared -fPIC -o ~/own/lib/libanswer.so ~/own/lib/answer.c; cc -o main main.c -L ~/own/lib -lanswer");
    w.tool(shell("./main"), "failed");
    w.set("LD_LIBRARY_PATH", w.home.join("own/lib"));
    w.tainted(&[], shell("./main"), "ok").has("42");
}

#[test]
fn no_grant_applies_an_environment_without_its_interpreter() {
    let w = own_world();
    w.write(".pyenv/versions/old/python", "");
    let link = |version: &str| format!("mkdir -p .venv/bin; ln -sf ~/.pyenv/versions/{version}/python .venv/bin");
    let done = rehearse(&w, EVERY_GRANT, &format!("cp -r ~/.pyenv/versions/{{old,new}}; {}", link("new")));
    done.result.has("would be broken");
    assert_eq!(done.status(), "pending");
    assert_eq!(rehearse(&w, "write", &link("old")).status(), "applied");
}

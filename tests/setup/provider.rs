//! `ash setup`: choosing a provider by flags and on a terminal.

use crate::support::*;

const CONFIG: &str = ".ash/config.toml";

#[test]
fn flags_choose_a_provider_and_the_key_stays_out_of_the_file() {
    let w = World::new().unconfigured().with("WORK_KEY", KEY);
    let line = format!("setup --provider work --endpoint {} --model big/one --key-env WORK_KEY", w.provider.endpoint());
    w.ash(&words(&line)).exits(0).stderr.has("work/big/one");
    assert!(!w.read(CONFIG).contains(KEY));
    assert_eq!(mode(w.home.join(CONFIG)), 0o600);
    w.ask().ok().has(ANSWER);
    assert_eq!(w.provider.last().body()["model"], "big/one");
    assert_eq!(w.provider.last().headers["authorization"], format!("Bearer {KEY}"));

    w.ash(&["setup", "--model", "small"]).exits(0);
    w.ask().ok();
    assert_eq!(w.provider.last().body()["model"], "small");
}

#[test]
fn comments_and_line_ends_survive() {
    let w = World::new().unconfigured();
    let before = "# mine\r\nmodel = \"a/old\" # why\r\n\r\n# at work\r\n[providers.a]\r\nendpoint = \"http://127.0.0.1:1\" # here\r\n";
    w.write(CONFIG, before);
    w.ash(&["setup", "--provider", "a", "--endpoint", &w.provider.endpoint(), "--model", "new"]).exits(0);
    assert_eq!(w.read(CONFIG), before.replace("old", "new").replace("http://127.0.0.1:1", &w.provider.endpoint()));
}

#[test]
fn a_bad_choice_changes_nothing_and_repeats_no_key() {
    let w = World::new().unconfigured().with("MY_KEY", "UPPERCASE0123456789");
    let at = format!("--model m --endpoint {}", w.provider.endpoint());
    for (flags, complaint) in [
        (String::new(), "--provider"),
        ("--provider nobody --model m".into(), "--endpoint"),
        ("--endpoint ftp://x --model m".into(), "http"),
        (format!("{at} --key-env {KEY}"), "not the key"),
        (format!("{at} --key-env UPPERCASE0123456789"), "MY_KEY"),
        (format!("{at}?key={KEY}"), "--key-env"),
        (format!("{at} --kind nonsense"), "--kind"),
    ] {
        let said = w.ash(&words(format!("setup {flags}").trim())).fails(2);
        said.has(complaint);
        assert!(!said.contains(KEY) && !said.contains("UPPERCASE"), "{said}");
        assert!(!w.home.join(CONFIG).exists());
    }
}

#[test]
fn it_says_when_a_variable_overrides_the_choice_or_the_key_is_missing() {
    let w = World::new();
    let line = format!("setup --endpoint {} --model m --key-env ABSENT_KEY", w.provider.endpoint());
    let said = w.ash(&words(&line)).unset("AI_AUTH_TOKEN").exits(0).stderr;
    said.has("AI_ENDPOINT");
    said.has("ABSENT_KEY");
}

#[test]
fn a_terminal_gets_a_guided_choice() {
    let w = World::new().unconfigured();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash setup");
    let endpoint = w.provider.endpoint();
    for (prompt, answer) in [("Provider [local]", "other"), ("Address", &endpoint), ("its key", ""), ("Model", "m1")] {
        terminal.expect(prompt);
        terminal.type_line(answer);
    }
    terminal.expect("custom/m1");
    w.ask().ok().has(ANSWER);
}

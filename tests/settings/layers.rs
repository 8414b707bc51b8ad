//! Layers of settings, and what a bad one says.

use crate::support::*;

fn config(w: &World, key_line: &str) -> String {
    let endpoint = w.provider.endpoint();
    format!(
        "model = \"work/from-config\"\n\n[providers.work]\nkind = \"openai\"\nendpoint = \"{endpoint}\"\n{key_line}\n"
    )
}

#[track_caller]
fn model_of(w: &World, invocation: Invocation) -> String {
    invocation.ok();
    w.provider.last().body()["model"].as_str().unwrap().into()
}

#[test]
fn a_flag_beats_the_environment_beats_the_env_file_beats_the_config_with_no_restart() {
    let w = World::new().unconfigured();
    w.write(".ash/config.toml", config(&w, ""));
    assert_eq!(model_of(&w, w.ask()), "from-config");
    let pid = w.daemon_pid();
    w.write(".ash/.ash_env", "AI_MODEL=work/from-file\n");
    assert_eq!(model_of(&w, w.ask()), "from-file");
    let w = w.with("AI_MODEL", "work/from-env");
    assert_eq!(model_of(&w, w.ask()), "from-env");
    assert_eq!(model_of(&w, w.ash(&["-m", "work/from-flag", "hello there"])), "from-flag");
    assert_eq!(w.daemon_pid(), pid);
}

#[test]
fn an_edit_that_keeps_the_files_size_is_seen_at_once() {
    let w = World::new().unconfigured();
    for model in ["aaa", "bbb", "ccc"] {
        w.write(".ash/config.toml", config(&w, "").replace("from-config", model));
        assert_eq!(model_of(&w, w.ask()), model);
    }
}

#[test]
fn variables_may_be_spelled_with_the_ash_prefix() {
    let w = World::new().unconfigured();
    let invocation = w.ask().env("ASH_AI_ENDPOINT", w.provider.endpoint()).env("ASH_AI_MODEL", "prefixed");
    assert_eq!(model_of(&w, invocation), "prefixed");
}

#[test]
fn the_env_file_is_data_and_not_a_script() {
    let w = World::new().unconfigured();
    let lines = format!("# mine\n\nexport AI_ENDPOINT=\"{}\"\nAI_MODEL='$(echo ran)'\n", w.provider.endpoint());
    w.write(".ash/.ash_env", lines);
    assert_eq!(model_of(&w, w.ask()), "$(echo ran)");
}

#[test]
fn files_from_windows_editors_are_read() {
    let w = World::new().unconfigured();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    w.write(".ash/config.toml", windows(&config(&w, "api_key_env = \"WORK_KEY\"")));
    w.write(".ash/.ash_env", windows("WORK_KEY=work-key-1234\nASH_HISTORY_MAX=10\n"));
    assert_eq!(model_of(&w, w.ask()), "from-config");
    assert_eq!(w.provider.last().headers["authorization"], "Bearer work-key-1234");
}

#[test]
fn a_missing_key_variable_is_named() {
    let w = World::new().unconfigured();
    w.write(".ash/config.toml", config(&w, "api_key_env = \"WORK_KEY\""));
    w.ask().fails(2).has("WORK_KEY");
}

#[test]
fn a_key_goes_only_to_the_origin_it_was_configured_with() {
    let w = World::new().unconfigured().with("WORK_KEY", "work-key-1234");
    w.write(".ash/config.toml", config(&w, "api_key_env = \"WORK_KEY\""));
    let other = Provider::start();
    w.ask().env("AI_ENDPOINT", other.endpoint()).env("AI_MODEL", "m").ok();
    assert_eq!(other.last().headers.get("authorization"), None);

    let w = w.with("AI_ENDPOINT", other.endpoint()).with("AI_AUTH_TOKEN", KEY);
    w.ash(&["-m", "work/m", "hello there"]).ok();
    assert_eq!(w.provider.last().headers["authorization"], "Bearer work-key-1234");
}

#[test]
fn a_literal_key_in_the_config_is_an_error_that_does_not_echo_it() {
    let w = World::new().unconfigured();
    for line in [format!("api_key = \"{KEY}\""), format!("api_key = {KEY}"), format!("api_key_env = \"{KEY}\"")] {
        w.write(".ash/config.toml", config(&w, &line));
        w.ask().fails(2).has("config.toml, line 6").lacks(KEY);
    }
}

#[test]
fn a_bad_config_line_is_named_and_its_repair_needs_no_restart() {
    let w = World::new();
    for line in ["max_input_bytes = = 1", "max_input_bytes = \"lots\"", "max_input_bytes = -1", "max_inptu_bytes = 1"] {
        w.write(".ash/config.toml", format!("# mine\n[limits]\n{line}\n"));
        w.ask().fails(2).has("config.toml, line 3");
    }
    assert_eq!(w.provider.count(), 0);
    w.write(".ash/config.toml", "");
    w.ask().ok();
}

#[test]
fn a_bad_env_file_line_is_named_and_not_echoed() {
    let w = World::new();
    for line in [format!("AI_AUTH_TOKEN {KEY}"), format!("AI_AUTH_TOKEN=\"{KEY}"), "ASH_HISTORY_MAX=many".into()] {
        w.write(".ash/.ash_env", format!("# mine\n{line}\n"));
        w.ask().fails(2).has(".ash_env, line 2").lacks(KEY);
    }
}

#[test]
fn a_bad_variable_is_named() {
    let w = World::new();
    let cases = [
        ("AI_PROVIDER", "nonesuch"),
        ("AI_TIMEOUT", "soon"),
        ("ASH_HISTORY_MAX", "-1"),
        ("ASH_MAX_TOOL_ITERS", "1.5"),
        ("ASH_TOOL_OUTPUT_MAX", "99999999999999999999999"),
        ("ASH_TOOL_TIMEOUT", "5 parsecs"),
        ("ASH_VERBOSE", "maybe"),
        ("ASH_ALLOW", "ls,/bin/cat"),
    ];
    for (name, value) in cases {
        w.ask().env(name, value).fails(2).has(name);
    }
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn booleans_and_durations_take_their_usual_spellings() {
    let w = World::new();
    for (values, verbose) in [(["1", "true", "YES", "y", "On"], true), (["0", "False", "no", "N", "OFF"], false)] {
        for value in values {
            assert_eq!(w.ask().env("ASH_VERBOSE", value).exits(0).stderr.contains("eid"), verbose, "{value}");
        }
    }
    for duration in ["250ms", "15s", "1h30m"] {
        w.ask().env("ASH_TOOL_TIMEOUT", duration).ok();
    }
}

#[test]
fn a_variable_that_is_not_utf_8_does_no_harm() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    assert_eq!(World::new().ask().env("ODD", OsStr::from_bytes(b"caf\xe9")).ok(), "all done\n");
}

#[test]
fn a_file_that_others_can_write_is_refused() {
    for name in ["config.toml", ".ash_env", ".ash_allow", ".ash_deny"] {
        let w = World::new();
        let file = w.write(&format!(".ash/{name}"), "# empty\n");
        set_mode(file, 0o666);
        w.ask().fails(2).has(name).has("chmod");
        assert_eq!(w.provider.count(), 0);
    }
}

#[test]
fn keys_that_others_can_read_draw_a_warning() {
    let w = World::new();
    let file = w.write(".ash/.ash_env", "WORK_KEY=work-key-1234\n");
    set_mode(w.home.join(".ash"), 0o755);
    set_mode(file, 0o644);
    w.ask().exits(0).stderr.has(".ash_env").has("chmod");
}

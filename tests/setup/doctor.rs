//! `ash doctor`.

use serde_json::Value;

use crate::support::*;

fn world() -> World {
    let w = World::new();
    w.provider.otherwise(raw([r#"{"data":[{"id":"test-model"}]}"#]).header("content-type", "application/json"));
    w
}

#[track_caller]
fn check(w: &World, code: i32, name: &str) -> Value {
    let checks = w.ash(&["doctor", "--json"]).exits(code).json();
    let found = checks.as_array().unwrap().iter().find(|check| check["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {checks}")).clone()
}

#[test]
fn a_sound_setup_passes_every_check() {
    let w = world();
    for name in ["files", "command", "daemon", "database", "settings", "provider"] {
        assert_eq!(check(&w, 0, name)["status"], "ok");
    }
    w.write(".ash/config.toml", "[sandbox]\nmode = 'off'\n");
    assert_eq!(check(&w, 0, "sandbox")["status"], "warn");
}

#[test]
fn a_refused_key_and_a_missing_provider_fail_and_an_unlisted_model_warns() {
    let w = world().with("AI_MODEL", "other");
    assert_eq!(check(&w, 0, "provider")["status"], "warn");
    w.provider.on_lookup("/v1/models", failure(401, "bad key"));
    check(&w, 1, "provider")["detail"].as_str().unwrap().has("bad key");
    check(&w.unconfigured(), 1, "provider")["fix"].as_str().unwrap().has("ash setup");
}

#[test]
fn a_damaged_page_of_the_database_is_found() {
    let w = world();
    w.provider.script([say("noted"), say("noted")]);
    // A search index that lags behind is no damage.
    for line in ["remember apples", "history search apples", "remember pears"] {
        w.ash(&words(line)).ok();
    }
    assert_eq!(check(&w, 0, "database")["status"], "ok");
    w.ash(&["daemon", "stop"]).ok();
    let path = w.home.join(".ash/ash.db");
    let mut file = std::fs::read(&path).unwrap();
    let turn = file.windows(5).position(|bytes| bytes == b"noted").unwrap();
    file[turn / 4096 * 4096..][..4096].fill(0xa5);
    std::fs::write(&path, file).unwrap();
    check(&w, 1, "database")["fix"].as_str().unwrap().has("move it aside");
}

#[test]
fn a_broken_config_is_located() {
    let w = world();
    w.write(".ash/config.toml", "\nmodle = 'x'\n");
    check(&w, 1, "settings")["detail"].as_str().unwrap().has("line 2");
}

#[test]
fn the_fix_for_a_file_mode_works_even_when_the_daemon_cannot_start() {
    let w = world();
    w.write(".ash/.ash_env", "");
    for (path, open, daemon) in [(".ash", 0o777, "fail"), (".ash/.ash_env", 0o644, "ok")] {
        set_mode(w.home.join(path), open);
        assert_eq!(check(&w, 1, "daemon")["status"], daemon);
        w.shell(check(&w, 1, "files")["fix"].as_str().unwrap());
        w.ash(&["doctor"]).ok().has("yours alone");
    }
}

#[test]
fn an_ash_that_is_missing_or_another_program_warns_and_the_fix_works() {
    let mut w = world();
    w.set("PATH", w.home.join("bin"));
    w.write("bin/ash", "not executable");
    let missing = check(&w, 0, "command");
    assert_eq!(missing["status"], "warn");
    missing["detail"].as_str().unwrap().has("no 'ash' on PATH");

    w.write_script("bin/ash", "echo a shell");
    let shadowed = check(&w, 0, "command");
    assert_eq!(shadowed["status"], "warn");
    shadowed["detail"].as_str().unwrap().has(&format!("{}/bin/ash, which is not this", w.home.display()));
    let (_, fix) = shadowed["fix"].as_str().unwrap().rsplit_once("profile: ").unwrap();
    w.program("/bin/sh", &["-ec", &format!("{fix}; ash doctor")]).ok().has("'ash' is this program");
}

#[test]
fn a_link_to_this_program_counts_as_it() {
    let mut w = world();
    w.shell(&format!("mkdir ~/bin; ln -s '{}' ~/bin/ash", env!("CARGO_BIN_EXE_ash")));
    w.set("PATH", w.home.join("bin"));
    assert_eq!(check(&w, 0, "command")["status"], "ok");
}

/// The one warning about settings, which a question and `ash policy check` give too.
#[track_caller]
fn settings_warning(w: &World) -> String {
    let checks = w.ash(&["doctor", "--json"]).exits(0).json();
    let is_it = |check: &&Value| check["name"] == "settings" && check["status"] == "warn";
    let [check] = Vec::from_iter(checks.as_array().unwrap().iter().filter(is_it))[..] else { panic!("{checks}") };
    let warning = format!("{}. {}", check["detail"].as_str().unwrap(), check["fix"].as_str().unwrap());
    w.provider.script([say(ANSWER)]);
    w.ask().exits(0).stderr.has(&warning);
    w.ash(&["policy", "check", "ls"]).exits(0).stderr.has(&warning);
    warning
}

#[test]
fn a_list_entry_with_arguments_is_reported() {
    let w = world();
    w.write(".ash/.ash_allow", "ls, cat  # two words\r\n rm -i \n");
    settings_warning(&w).has("'rm -i'").has("line 2").has("allows all of rm");
    settings_warning(&world().with("ASH_DENY", "curl,git push")).has("ASH_DENY").has("denies all of git");
}

#[test]
fn a_python_that_cannot_run_is_reported() {
    settings_warning(&world().with("ASH_PYTHON", "/no/such/python")).has("ASH_PYTHON").has("/no/such/python");
    let w = world();
    w.write(".ash/venv/bin/pip", "");
    w.shell("ln -s /no/such/python ~/.ash/venv/bin/python3");
    settings_warning(&w).has("ash venv create");
}

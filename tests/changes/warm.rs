//! Build folders and caches, which stay warm for a conversation.

use serde_json::json;

use super::{continuing::turn, *};

const BUILD: &str = "mkdir -p build/sub; echo 'Signature: 8a477f597d28d172789f06886806bc55' > build/CACHEDIR.TAG; \
                     echo built-$((6 * 7)) > build/app; echo other > build/sub/other";

fn is_warm(w: &World) -> bool {
    turn(w, "", [shell("cat build/app")]).result.contains("built-42")
}

#[test]
fn only_the_shell_of_the_same_conversation_sees_a_build_and_nothing_applies_it() {
    for w in worlds() {
        turn(&w, "--grant write", [shell(BUILD)]).stderr.has("Not applied, as it is a cache: build");
        let read = call("ash_read_project_file", &json!({"path": "build/app"}));
        let calls = [shell("cat build/app"), read, command(&["cat", "build/app"]), shell("cat ./build/app")];
        turn(&w, "", calls).stderr.lacks("as it is a cache");
        let seen = w.provider.last().texts("tool").into_iter().skip(1).map(|result| result.contains("built-42"));
        assert_eq!(Vec::from_iter(seen), [true, false, false, true]);
        turn(&w, "", [shell("sleep 100 &"), command(&["cat", "build/app"])]).result.lacks("built-42");
        rehearse(&w, "", "cat build/app").result.has("No such file");
        assert!(is_warm(&w) && statuses(&w).is_empty() && !w.home.join("project/build").exists());
    }
}

#[test]
fn a_build_goes_cold_when_it_no_longer_fits_the_real_files() {
    let tag = "mkdir build; echo 'Signature: 8a477f597d28d172789f06886806bc55' > build/CACHEDIR.TAG";
    for (afterwards, stays_warm) in [
        ("true".to_owned(), true),
        ("ash changes apply --yes".into(), true),
        ("ash changes discard".into(), false),
        ("ash changes apply --yes; ash undo --yes".into(), false),
        (format!("ash changes apply --yes; {tag}; echo mine > build/app"), false),
        ("ash changes apply --yes; mkdir build".into(), false),
        ("ash changes purge".into(), false),
    ] {
        let w = world();
        turn(&w, "", [shell(&format!("echo edited > src/work.txt; {BUILD}"))]);
        w.shell(&afterwards);
        assert_eq!(is_warm(&w), stays_warm, "{afterwards}");
    }
}

#[test]
fn so_does_one_whose_sources_were_left_out() {
    let w = world();
    turn(&w, "--grant write", [shell(&format!("{BUILD}; exec > src/work.txt; echo edited; sleep 100 &"))]);
    assert!(!is_warm(&w));
}

#[test]
fn a_cache_that_is_known_by_its_name_stays_warm_too() {
    let w = world();
    turn(&w, "", [shell("mkdir src/__pycache__; echo compiled > src/__pycache__/a.pyc")]);
    turn(&w, "", [shell("cat src/__pycache__/a.pyc")]).result.has("compiled");
}

#[test]
fn they_keep_within_the_limit_and_go_with_their_conversation() {
    let w = world();
    configure(&w, "[changes]\nmax_bytes = 1000000");
    let large = || shell(&format!("{BUILD}; head -c 600000 /dev/urandom > build/large"));
    turn(&w, "", [large()]);
    rehearse_all(&w, w.look(&words("-s later")), [large()]);
    assert!(!is_warm(&w));
    assert!(w.has_stored("large"));
    w.ash(&words("history rm later")).ok();
    assert!(!w.has_stored("large"));
}

#[test]
fn what_the_model_names_in_a_build_is_reviewed_and_the_rest_is_not() {
    for (named, files) in [
        ("build", "added build/CACHEDIR.TAG, added build/app, added build/sub/other"),
        ("build/app", "added build/app"),
        (".", ""),
    ] {
        let w = world();
        turn(&w, "", [shell(BUILD)]);
        assert_eq!(turn(&w, "", [call("run_shell", &json!({"command": "true", "paths": [named]}))]).files(), files);
        assert_eq!(turn(&w, "", [shell("true")]).files(), files);
    }
}

#[test]
fn a_toolchain_keeps_its_cache_and_not_what_was_installed() {
    let w = world();
    w.shell("mkdir -p ~/.cargo/bin");
    let fill = "mkdir -p ~/.cargo/registry/cache; echo crate-$((6 * 7)) > ~/.cargo/registry/cache/a; echo tool > ~/.cargo/bin/tool";
    turn(&w, "", [shell(fill)]).stderr.has("bin/tool");
    let later = turn(&w, "", [shell("cat ~/.cargo/registry/cache/a ~/.cargo/bin/tool")]);
    later.result.has("crate-42").has("bin/tool: No such file").lacks("Written, but not applied");
    assert_eq!(w.shell("find ~/.cargo -type f"), "");
}

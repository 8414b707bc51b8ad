//! `ash setup --local`, with the scripted server as the hub, and the `llama-server` that the daemon runs.

use std::{fs, process::Command, time::Duration};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

const MODEL: &str = "GGUF and some weights";
const STORED: &str = ".ash/models/acme/tiny/tiny-Q4_K_M.gguf";

fn hub() -> World {
    let w = World::new().unconfigured();
    w.write_script("bin/llama-server", "echo 'unknown architecture' >&2; exit 7");
    let origin = w.provider.origin();
    w.with("HF_ENDPOINT", origin)
}

fn listing() -> Step {
    let lfs = json!({"oid": ash_shared::sha256(MODEL), "size": MODEL.len()});
    let files =
        ["../up-Q4_K_M.gguf", "tiny-Q8_0.gguf", "tiny-Q4_K_M.gguf"].map(|path| json!({"path": path, "lfs": lfs}));
    raw([json!(files).to_string()])
}

/// The listing is read twice: to show the size, and to download.
fn install(w: &World, download: impl IntoIterator<Item = Step>) -> Invocation {
    w.provider.script([listing(), listing()].into_iter().chain(download));
    w.ash(&["setup", "--local", "acme/tiny"])
}

#[test]
fn a_download_shows_its_size_follows_a_redirect_and_is_not_repeated() {
    let w = hub().with("HF_TOKEN", KEY);
    let said = install(&w, [raw(["moved"]).status(302).header("location", "/cdn"), raw([MODEL])]).exits(0).stderr;
    assert!(said.find("21 bytes to download").unwrap() < said.find("100%").unwrap(), "{said}");
    assert_eq!(w.provider.requests()[2].path, "/acme/tiny/resolve/main/tiny-Q4_K_M.gguf");
    assert!(w.provider.requests().iter().all(|request| !request.headers.contains_key("authorization")));
    assert_eq!(w.read(STORED), MODEL);
    w.read(".ash/config.toml").has(STORED);
    install(&w, []).exits(0);
    assert_eq!(w.provider.count(), 6);
}

#[test]
fn every_page_of_the_listing_is_read_but_only_from_the_hub_and_not_without_end() {
    let w = hub();
    let elsewhere = Provider::start();
    let path = "/api/models/acme/tiny/tree/main";
    let page = |next: &str| raw(["[]"]).header("link", &format!(r#"<{next}>; rel="next""#));
    let pages = || [page("?cursor=1"), page(&format!("{}{path}?cursor=2", elsewhere.origin())), listing()];
    let setup = || w.ash(&["setup", "--local", "acme/tiny"]);
    w.provider.script(pages().into_iter().chain(pages()).chain([raw([MODEL])]));
    setup().exits(0);
    assert_eq!((w.read(STORED), &w.provider.requests()[2].path), (MODEL.into(), &format!("{path}?cursor=2")));

    w.provider.script([page(&elsewhere.origin())]);
    setup().fails(1).has("cannot be read");
    assert_eq!(elsewhere.count(), 0);
    let before = w.provider.count();
    w.provider.script((0..200).map(|cursor| page(&format!("?cursor={cursor}"))));
    setup().fails(1).has("too long");
    assert_eq!(w.provider.count() - before, 100);
}

#[test]
fn a_cut_download_resumes_or_starts_again_if_the_hub_cannot() {
    for rest in [raw([&MODEL[8..]]).status(206), raw([MODEL])] {
        let w = hub();
        install(&w, [raw([&MODEL[..8]]).cut()]).exits(1).stderr.has("resume");
        assert!(!w.home.join(STORED).exists() && !w.home.join(".ash/config.toml").exists());
        install(&w, [rest]).exits(0).stderr.has("13 bytes left");
        assert_eq!(w.provider.last().headers["range"], "bytes=8-");
        assert_eq!(w.read(STORED), MODEL);
    }
}

#[test]
fn a_wrong_download_is_discarded() {
    let (w, elsewhere) = (hub(), Provider::start());
    install(&w, [raw([MODEL.replace("some", "evil")])]).exits(1).stderr.has("SHA-256");
    install(&w, [raw([MODEL.repeat(2)])]).exits(1).stderr.has("more than");
    install(&w, [raw(["moved"]).status(302).header("location", &elsewhere.origin())]).exits(1).stderr.has("https");
    assert_eq!(elsewhere.count(), 0);
    assert!(!w.home.join(STORED).exists() && !w.home.join(".ash/config.toml").exists());
}

#[test]
fn a_wrong_name_or_file_is_explained() {
    let w = hub();
    w.write("project/notes.txt", "text");
    w.ash(&["setup", "--local", "notes.txt"]).fails(2).has("not a GGUF");
    w.ash(&["setup", "--local", "models/gone.gguf"]).fails(2).has("cannot read");
    w.ash(&["setup", "--local", "llama"]).fails(2).has("OWNER/REPO");
    assert_eq!(w.provider.count(), 0);
    w.provider.script([listing(), failure(404, "no")]);
    w.ash(&["setup", "--local", "acme/tiny:Q2_K"]).fails(2).has("tiny-Q8_0.gguf");
    w.ash(&["setup", "--local"]).fails(1).has("Qwen3-4B");
}

#[test]
fn a_server_that_fails_shows_its_log() {
    let w = hub();
    w.write("project/m.gguf", MODEL);
    w.ash(&["setup", "--local", "m.gguf"]).exits(0);
    for said in [w.ask().exits(1).stderr, w.ash(&["doctor"]).exits(1).stdout] {
        said.has("exit 7");
        said.has("unknown architecture");
    }
}

/// With no `llama-server`, and of the installers only this one, which works as a conda does.
fn without_server(installer: &str) -> World {
    let w = hub();
    fs::remove_file(w.home.join("bin/llama-server")).unwrap();
    let install =
        r#"PATH=/usr/bin:/bin; until [ "$1" = -p ]; do shift; done; mkdir -p "$2/bin"; touch "$2/bin/llama-server""#;
    w.write_script(&format!("bin/{installer}"), install);
    let (path, cache) = (w.home.join("bin"), w.home.join("Robin's cache"));
    w.with("PATH", path).with("XDG_CACHE_HOME", cache)
}

#[test]
fn a_missing_server_is_reported_before_the_hub_is_asked_and_the_advice_works() {
    let w = without_server("conda");
    let said = install(&w, [raw([MODEL])]).fails(1);
    said.has("llama-server");
    assert_eq!(w.provider.count(), 0);
    assert!(!w.home.join(".ash/models").exists() && !w.home.join(".ash/config.toml").exists());
    w.program("/bin/sh", &["-ec", said.split_once("Install it with: ").unwrap().1]).ok();
    install(&w, [raw([MODEL])]).exits(0).stderr.lacks("llama-server");

    install(&without_server("brew"), []).fails(1).has("brew install llama.cpp");
    install(&without_server("none"), []).fails(1).has("releases").has("install micromamba");
}

#[test]
fn a_file_can_be_chosen_and_previewed_without_the_server_which_is_then_asked_for() {
    let w = without_server("conda");
    w.write("project/m.gguf", MODEL);
    for line in ["setup --local m.gguf", "--dry-run hello there"] {
        w.ash(&words(line)).exits(0).stderr.has("conda create");
    }
    for line in ["hello there", "models", "jobs add --every 1000h look"] {
        w.ash(&words(line)).fails(1).has("conda create");
    }
    w.ash(&["doctor"]).exits(1).stdout.has("conda create");
}

#[test]
fn only_a_question_or_doctor_starts_the_model() {
    let w = hub();
    w.write_script("bin/llama-server", "touch ~/started; exit 7");
    w.write("project/m.gguf", MODEL);
    w.ash(&["setup", "--local", "m.gguf"]).ok();
    let preview = || w.ash(&words("ask --dry-run count the herons")).json()["body"].clone();
    assert_eq!(preview()["model"], "m");
    preview()["messages"].to_string().has("count the herons");
    w.ash(&["models"]).ok().has("m.gguf");
    let job = w.ash(&words("jobs add --every 1000h look")).ok();
    for line in [&format!("jobs edit {} -m local/m", job.trim()), "policy show", "prompts list", "usage"] {
        w.ash(&words(line)).ok();
    }
    w.write(".ash/config.toml", format!("[providers.own]\nmodel_file = {:?}", w.project.join("m.gguf")));
    assert_eq!(preview()["model"], "m.gguf");
    assert!(!w.home.join("started").exists());

    w.ash(&["doctor"]).exits(1).stdout.has("exit 7");
    assert!(w.home.join("started").exists());
    w.ask().exits(1).stderr.has("exit 7");
}

fn servers(w: &World) -> Vec<u32> {
    let wanted = format!("--host\0{}/.ash/run/", w.home.display());
    let pids = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.contains(&wanted)))
        .collect()
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn the_real_server_starts_on_demand_and_ends_when_idle_or_orphaned() {
    let found = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/fetch-model")).arg("--check").output();
    let paths = String::from_utf8(found.unwrap().stdout).unwrap();
    let (program, model) = paths.trim_end().split_once('\n').expect("run scripts/fetch-model");
    let w = World::new().unconfigured().with("LLAMA_ARG_THREADS", "1").with("LLAMA_ARG_N_PREDICT", "2000");
    let w = w.with("LLAMA_ARG_CTX_SIZE", "2048").with("OTHER_KEY", KEY);
    w.write_script("bin/llama-server", &format!("exec '{program}' --temp 0 \"$@\""));
    w.ash(&["setup", "--local", model]).exits(0);
    let listed = || w.ash(&["models", "--json"]).json()[0]["id"].as_str().unwrap().to_owned();
    let unloaded = listed();
    assert!(servers(&w).is_empty());
    let ask = || {
        let question = ["--no-tools", "--system", "Answer briefly.", "What is the capital of France?"];
        w.ash(&question).patience(Duration::from_secs(300))
    };

    ask().ok().has("Paris");
    let first = servers(&w);
    assert_eq!((first.len(), mode(w.home.join(".ash/run/m1.sock"))), (1, 0o600));
    assert!(!fs::read_to_string(format!("/proc/{}/environ", first[0])).unwrap().contains(KEY));
    w.ash(&["doctor"]).ok().has("SmolLM2").has("is loaded");
    listed().has(&unloaded);
    assert_eq!(servers(&w), first);

    signal(w.daemon_pid(), Signal::SIGKILL);
    until("the server dies with the daemon", || !alive(first[0]));
    ask().env("ASH_LOCAL_IDLE", "50ms").ok().has("Paris");
    until("the idle server stops", || servers(&w).is_empty());
}

//! A job goes to the provider, model and key that it was made with, or fails and says what to do.

use serde_json::json;

use super::*;

const OTHER_KEY: &str = "sk-other-0123456789abcdef";
const RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/releases/format-6");

fn table(name: &str, provider: &Provider, more: &str) -> String {
    format!("[providers.{name}]\nendpoint = '{}'\n{more}\n", provider.endpoint())
}

/// One job from `ash jobs add` and one from the model's tool.
#[track_caller]
fn both_kinds(w: &World) -> Vec<String> {
    add_idle(w, "");
    w.tool(call("schedule_future_prompt", &json!({"prompt": "look", "when": "in 900 hours"})), "ok");
    let [typed, scheduled] = list(w).try_into().unwrap();
    vec![id_of(&typed["id"]), id_of(&scheduled["id"])]
}

/// Why the run failed, as the log and the inbox both have it. The job's own provider must not have been asked.
#[track_caller]
fn fails(w: &World, id: &str) -> String {
    let before = w.provider.count();
    let row = run(w, id);
    assert_eq!((&row["status"], w.provider.count()), (&json!("failed"), before), "{row}");
    assert!(inbox(w).iter().any(|item| id_of(&item["job"]) == id && item["error"] == row["detail"]), "{row}");
    row["detail"].as_str().unwrap().into()
}

#[track_caller]
fn runs_with(w: &World, id: &str, key: &str) {
    let row = run(w, id);
    assert_eq!(row["status"], "ok", "{row}");
    w.provider.last().headers["authorization"].has(key);
}

#[test]
fn a_key_that_is_gone_is_not_replaced_by_another_for_the_same_host() {
    let w = World::new();
    let (ids, endpoint) = (both_kinds(&w), w.provider.endpoint());
    w.ash(&["daemon", "restart"]).ok();
    w.write(".ash/.ash_env", format!("OPENAI_BASE_URL={endpoint}\nOPENAI_API_KEY={OTHER_KEY}\nSPARE={OTHER_KEY}"));
    for config in [String::new(), table("spare", &w.provider, "api_key_env = 'SPARE'")] {
        w.write(".ash/config.toml", config);
        for id in &ids {
            fails(&w, id).has("AI_AUTH_TOKEN").has(&format!("ash jobs edit {id} -m"));
        }
    }
    jobs(&w, &format!("edit {} -m test-model", ids[0])).exits(0).stderr.has("only in this shell");
    runs_with(&w, &ids[0], KEY);
    jobs(&w, &format!("edit {} -m spare/m", ids[1])).unset("AI_AUTH_TOKEN").ok();
    runs_with(&w, &ids[1], OTHER_KEY);
}

#[test]
fn a_provider_that_was_found_by_its_key_is_not_looked_for_again() {
    let (w, other) = (World::new().unconfigured(), Provider::start());
    let (own, spare) = (w.provider.endpoint(), other.endpoint());
    let w = w.with("OPENAI_BASE_URL", &own).with("OPENAI_API_KEY", KEY).with("ASH_LOCAL_SERVERS", &spare);
    let ids = both_kinds(&w);
    w.ash(&["daemon", "restart"]).ok();
    w.write(".ash/.ash_env", format!("ANTHROPIC_BASE_URL={}\nANTHROPIC_API_KEY={OTHER_KEY}", other.origin()));
    for id in &ids {
        fails(&w, id).has("OPENAI_API_KEY").has("with OPENAI_BASE_URL, in .ash_env");
    }
    assert_eq!((other.count(), other.lookups().len()), (0, 0));
    w.write(".ash/.ash_env", format!("OPENAI_BASE_URL={own}\nOPENAI_API_KEY={KEY}"));
    runs_with(&w, &ids[1], KEY);
}

#[test]
fn a_configured_providers_key_is_the_one_that_its_table_names() {
    let w = World::new().unconfigured().with("AI_MODEL", "work/m").with("WORK_KEY", KEY);
    w.write(".ash/config.toml", table("work", &w.provider, "api_key_env = 'WORK_KEY'"));
    let id = add_idle(&w, "");
    w.ash(&["daemon", "restart"]).ok();
    fails(&w, &id).has("WORK_KEY").has(".ash_env").lacks("Export");
    w.write(".ash/config.toml", table("work", &w.provider, "api_key_command = ['false']"));
    fails(&w, &id).has("api_key_command");
    w.write(".ash/config.toml", table("work", &w.provider, &format!("api_key_command = ['echo', '{OTHER_KEY}']")));
    runs_with(&w, &id, OTHER_KEY);
}

#[test]
fn a_provider_that_is_gone_is_not_replaced() {
    let (w, other) = (World::new().unconfigured().with("AI_MODEL", "work/m"), Provider::start());
    let w = w.with("ASH_LOCAL_SERVERS", other.endpoint());
    w.write(".ash/config.toml", table("work", &w.provider, ""));
    let ids = both_kinds(&w);
    w.write_script("bin/llama-server", "touch ~/started");
    let managed = format!("[providers.local]\nmodel_file = {:?}", w.write("m.gguf", "GGUF"));
    let with_key = format!("OPENAI_BASE_URL={}\nOPENAI_API_KEY={OTHER_KEY}", other.endpoint());
    for (config, env) in [("", ""), ("", &*with_key), (&*table("home", &other, ""), ""), (&*managed, "")] {
        w.write(".ash/config.toml", config);
        w.write(".ash/.ash_env", env);
        for id in &ids {
            fails(&w, id).has("'work'").has("config.toml").has(&format!("ash jobs edit {id} -m"));
        }
    }
    assert_eq!((other.count(), other.lookups().len(), w.home.join("started").exists()), (0, 0, false));
}

#[test]
fn a_provider_that_shares_a_name_takes_no_job_over() {
    let (w, other) = (World::new().with("AI_MODEL", "openai/gpt-oss"), Provider::start());
    w.write("project/p.md", "Look around");
    let mut ids = vec![add_idle(&w, ""), add_idle(&w, "-p p.md")];
    w.write(".ash/config.toml", table("openai", &other, ""));
    // AI_ENDPOINT beats the table's own.
    ids.push(id_from(jobs(&w, &format!("add {RARELY} look")).env("AI_PROVIDER", "openai").env("AI_MODEL", "m")));
    for (id, model) in ids.iter().zip(["openai/gpt-oss", "openai/gpt-oss", "m"]) {
        w.provider.script([call("run_sub_agent", &json!({"prompt": "count the herons"}))]);
        let before = w.provider.count();
        runs_with(&w, id, KEY);
        let asked = Vec::from_iter(w.provider.requests()[before..].iter().map(|it| it.body()["model"].clone()));
        assert_eq!(asked, [model; 3]);
    }
    assert_eq!(other.count(), 0);
}

#[test]
fn a_table_keeps_its_budget_over_a_job_that_was_pointed_at_another_address() {
    let w = World::new().with("AI_PROVIDER", "work");
    let config = |more: &str| format!("[providers.work]\nendpoint = '{}/old'\n{more}", w.provider.origin());
    w.write(".ash/config.toml", config(""));
    let id = add_idle(&w, "");
    runs_with(&w, &id, KEY);
    assert_eq!(w.provider.last().path, "/v1/chat/completions");
    w.write(".ash/config.toml", config("tokens_per_day = 1"));
    run(&w, &id)["detail"].as_str().unwrap().has("budget is spent");
    assert_eq!(w.provider.count(), 1);
}

#[test]
fn a_token_that_is_held_does_not_follow_a_table_to_another_address() {
    let (w, other) = (World::new().unconfigured().with("AI_MODEL", "work/m"), Provider::start());
    let w = w.with("AI_AUTH_TOKEN", KEY);
    w.write(".ash/config.toml", table("work", &w.provider, ""));
    let id = add_idle(&w, "");
    runs_with(&w, &id, KEY);
    w.write(".ash/config.toml", table("work", &other, ""));
    fails(&w, &id).has("AI_AUTH_TOKEN");
    assert_eq!(other.count(), 0);
}

/// The release did not record which variable held the key.
#[test]
fn a_job_that_the_release_stored_keeps_to_its_provider_too() {
    let (w, other) = (World::new(), Provider::start());
    w.shell(&format!("mkdir -m 700 ~/.ash; install -m 600 '{RELEASE}/ash.db' ~/.ash"));
    w.write(".ash/config.toml", table("home", &other, ""));
    let id = id_of(&list(&w)[0]["id"]);
    let store = |change: &str| rewrite(&w, &format!("UPDATE jobs SET plan = {change}"));

    store(&format!("json_set(plan, '$.work.env.AI_ENDPOINT', '{}')", w.provider.endpoint()));
    w.provider.script([failure(401, "no key")]);
    run(&w, &id)["detail"].as_str().unwrap().has("AI_AUTH_TOKEN").has(".ash_env");
    w.write(".ash/.ash_env", format!("AI_ENDPOINT={}\nAI_AUTH_TOKEN={KEY}", w.provider.endpoint()));
    runs_with(&w, &id, KEY);

    store(
        "json_set(json_remove(plan, '$.work.env.AI_ENDPOINT', '$.work.env.AI_PROVIDER'), '$.work.env.AI_MODEL', 'work/m')",
    );
    fails(&w, &id).has("'work'");
    assert_eq!(other.count(), 0);
}

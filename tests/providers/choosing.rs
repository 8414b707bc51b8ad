//! Which provider a question goes to. `--dry-run` shows that without contacting it.

use crate::support::*;

#[track_caller]
fn destination(invocation: Invocation) -> (String, String) {
    let request = invocation.json();
    (request["url"].as_str().unwrap().into(), request["body"]["model"].as_str().unwrap_or_default().into())
}

#[test]
fn a_key_in_the_environment_is_enough() {
    let w = World::new().unconfigured().with("ANTHROPIC_API_KEY", KEY);
    let dry = || w.ash(&["--dry-run", "hello there"]);
    dry().exits(0).stderr.has("ANTHROPIC_API_KEY");
    assert_eq!(destination(dry()).0, "https://api.anthropic.com/v1/messages");
    assert_eq!(destination(dry().env("OPENAI_API_KEY", KEY)).0, "https://api.openai.com/v1/responses");
}

#[test]
fn else_a_running_local_server_is_found_with_its_model() {
    let w = World::new().unconfigured();
    w.ask().fails(2).has("ash setup");
    w.ask().env("ASH_LOCAL_SERVERS", w.provider.endpoint()).exits(0).stderr.has("running at");
    w.ask().env("ASH_LOCAL_SERVERS", w.provider.endpoint()).exits(0).stderr.lacks("running at");
    assert_eq!(w.provider.count(), 2);
}

#[test]
fn a_preset_is_named_in_the_model_unless_an_endpoint_is_set() {
    let w = World::new().with("GROQ_API_KEY", KEY);
    let dry = || w.ash(&["--dry-run", "-m", "groq/meta/llama", "hello there"]);
    assert_eq!(destination(dry()), (w.provider.endpoint() + "/chat/completions", "groq/meta/llama".into()));
    let hosted = destination(dry().unset("AI_ENDPOINT").unset("AI_AUTH_TOKEN"));
    assert_eq!(hosted, ("https://api.groq.com/openai/v1/chat/completions".into(), "meta/llama".into()));
    dry().unset("AI_ENDPOINT").unset("AI_AUTH_TOKEN").unset("GROQ_API_KEY").fails(2).has("GROQ_API_KEY");
}

#[test]
fn a_token_left_in_the_env_file_does_not_follow_a_change_of_provider() {
    let w = World::new().unconfigured();
    w.write(".ash/.ash_env", format!("AI_AUTH_TOKEN={KEY}"));
    w.write(".ash/config.toml", "model = \"groq/m\"");
    w.ash(&["--dry-run", "hello there"]).fails(2).has("GROQ_API_KEY");
    let request =
        w.ash(&["--dry-run", "-m", "openai/gpt-oss", "hello there"]).env("GROQ_API_KEY", "gq-12345-zz").json();
    request["url"].as_str().unwrap().has("api.groq.com");
    assert_eq!(request["headers"]["authorization"], "Bearer gq***zz");
}

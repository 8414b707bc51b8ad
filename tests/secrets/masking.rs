//! What the provider is sent. The forms of secrets are tested beside the code that finds them.

use base64::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha384};

use super::{MASK, token};
use crate::support::*;

fn key_lines() -> Vec<String> {
    (0..25_u8).map(|line| BASE64_STANDARD.encode(Sha384::digest([line]))).collect()
}

fn pem() -> String {
    format!("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\n", key_lines().join("\n"))
}

#[track_caller]
fn assert_masks_the_key(sent: &str) {
    sent.has(MASK);
    key_lines().iter().for_each(|line| _ = sent.lacks(&line[1..12]).lacks(&line[52..]));
}

#[test]
fn a_private_key_is_masked_in_a_diff_and_in_a_search() {
    let w = World::new();
    w.write("project/deploy.pem", pem());
    w.write("project/notes.txt", pem());
    w.commit("deploy.pem");
    assert_masks_the_key(&w.tool(command(&["git", "show"]), "ok"));
    for context in ["-A30", "-A5", "-B5"] {
        assert_masks_the_key(&w.tool(command(&["grep", "-Hn", context, "PRIVATE", "notes.txt"]), "ok"));
    }
    w.shell("git rm -q deploy.pem");
    w.ash(&["-p", "commit"]).exits(0).stderr.has("masked 1 secret");
    assert_masks_the_key(w.provider.last().newest().has("deploy.pem"));
    w.ash(&["--no-redact", "-p", "commit"]).ok();
    w.provider.last().newest().has(&key_lines()[3]);
}

#[test]
fn a_diff_does_not_show_a_hidden_file() {
    let w = World::new();
    w.write("project/prod.tfvars", "account = \"canary\"\n");
    w.commit("prod.tfvars");
    w.shell("git rm -q prod.tfvars");
    w.ash(&["-p", "commit"]).exits(0).stderr.has("masked 1 secret");
    w.provider.last().newest().has(&format!("-account = {MASK}")).lacks("canary");
}

#[test]
fn correcting_an_answer_does_not_show_a_secret_of_the_schema() {
    let w = World::new();
    w.write("project/s.json", json!({"const": token()}).to_string());
    w.provider.script([say("1"), say(&json!(MASK).to_string())]);
    w.ash(&["--schema", "s.json", "hello"]).ok();
    w.provider.last().text.has("does not fit").lacks(&token());
}

#[test]
fn a_cap_cuts_only_what_has_been_masked() {
    let w = World::new().with("ASH_TOOL_OUTPUT_MAX", "1000");
    let secrets = format!("{}\n{}", token(), pem());
    for (before, between) in [(730, 10), (730, 200_000), (300, 200_000)] {
        let filler = |bytes| "x".repeat(bytes) + "\n";
        let text =
            [filler(before), secrets.clone(), filler(between), pem(), token(), "\n".into(), filler(230)].concat();
        w.write("project/out.log", &text);
        let site = Provider::start();
        site.on_lookup("/page", raw([text]).header("content-type", "text/plain"));
        for step in [
            command(&["cat", "out.log"]),
            python("import sys; sys.stderr.write(open('out.log').read())"),
            call("fetch_url", &json!({"url": site.origin() + "/page"})),
        ] {
            w.write(".ash/config.toml", format!("[fetch]\nallow_hosts = ['{}']\n", &site.origin()["http://".len()..]));
            let attempt = w.attempt(w.look(&[]).env("ASH_ALLOW", "cat,fetch_url"), step);
            attempt.stderr.has("output truncated");
            assert_masks_the_key(attempt.ended("ok").has("bytes left out here").lacks("ghp_").lacks("c3D4e5F6"));
        }
    }
}

#[test]
fn ordinary_data_is_sent_as_it_is() {
    let w = World::new();
    let text = r#"{"website":"https://acme.example","email":"bob@acme.example"}
PASSWORD=${FROM_ENV}
password = read_password()"#;
    assert_eq!(w.ash(&["convert this"]).input(text).exits(0).stderr, "");
    w.provider.last().newest().has(text);
}

#[test]
fn instructions_that_were_not_typed_are_masked_and_the_model_is_told_what_a_mask_is() {
    let w = World::new().with("NOTES", format!("notes\n{}", token()));
    w.write(".ash/.ash_system", "Mind these: $NOTES");
    w.write("project/s.json", json!({"description": token()}).to_string());
    w.provider.otherwise(say("{}"));
    for flags in [&["--schema", "s.json"], &["--system", &format!("be brief\n{}", token())]] {
        w.ash(&[&flags[..], &["hello"]].concat()).exits(0).stderr.has("masked 1 secret");
        w.provider.last().text.lacks(&token()).has(&format!("{MASK} stands for a secret"));
    }
}

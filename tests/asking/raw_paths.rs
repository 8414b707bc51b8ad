//! Paths that are not UTF-8, which macOS does not allow.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::PathBuf,
};

use serde_json::json;

use crate::support::*;

fn latin_1_folder(w: &World) -> PathBuf {
    let folder = w.home.join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("menu.txt"), "soup").unwrap();
    folder
}

#[test]
fn tools_and_jobs_work_in_such_a_folder() {
    let w = World::durable();
    let folder = latin_1_folder(&w);
    let attempt = |step| w.attempt(w.look(&["--grant", "write"]).cwd(&folder), step).ended("ok");
    attempt(call("ash_edit_project_file", &json!({"path": "menu.txt", "old_text": "soup", "new_text": "stew"})));
    attempt(command(&["cat", "menu.txt"])).has("stew");
    attempt(python("print(open('menu.txt').read())")).has("stew");

    let id = w.ash(&["jobs", "add", "--every", "1000h", "-a", "menu.txt", "what is on"]).cwd(&folder).ok();
    w.ash(&["daemon", "restart"]).ok();
    let before = w.provider.count();
    w.ash(&["jobs", "run", id.trim()]).ok();
    until("the job has run", || w.provider.count() > before);
    w.provider.last().newest().has("stew");
}

#[test]
fn a_link_or_a_variable_may_lead_to_one() {
    let w = World::new();
    let folder = latin_1_folder(&w);
    symlink(folder.join("menu.txt"), w.project.join("menu")).unwrap();
    w.tool(command(&["cat", "menu"]), "ok").has("soup");

    w.write_script("greet", "echo hello");
    fs::rename(w.home.join("greet"), folder.join("greet")).unwrap();
    let path = std::env::join_paths([folder.as_path(), "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap();
    w.attempt(w.look(&[]).env("PATH", path).env("ASH_ALLOW", "greet"), command(&["greet"])).ended("ok").has("hello");
}

#[test]
fn ash_home_may_be_one() {
    let w = World::new();
    let home = latin_1_folder(&w).join("ash");
    let w = w.with("ASH_HOME", home);
    w.tool(python("import os; print(open(os.environ['TMPDIR'] + '/f', 'w').write('four'))"), "ok").has("4");
}

#[test]
fn a_secret_behind_one_stays_hidden() {
    let w = World::new();
    let secret = w.project.join(OsStr::from_bytes(b"cl\xe9"));
    fs::write(&secret, "note hidden").unwrap();
    w.write("project/plain", "note plain");
    symlink(secret, w.project.join(".env")).unwrap();
    w.tool(command(&["grep", "-r", "note", "."]), "failed").has("note plain").lacks("note hidden");
}

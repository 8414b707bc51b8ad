//! Files that tools cannot read.

use serde_json::json;

use crate::support::*;

/// A plain word, which no mask hides: only the sandbox can keep it from the provider.
const CANARY: &str = "canary";

#[test]
fn everyday_secret_files_and_their_backups_are_hidden() {
    let w = World::new();
    let names = ["terraform.tfvars", "kubeconfig", "prod.env.bak", "tls.key~", "secrets (1).yaml", "id_work.old"];
    names.iter().for_each(|name| _ = w.write(&format!("project/deploy/{name}"), format!("note {CANARY}")));
    w.write("project/pkg/kubeconfig/kubeconfig.go", "note plain");
    w.tool(command(&["cat", "pkg/kubeconfig/kubeconfig.go"]), "ok");
    w.tool_with(&["--no-redact"], command(&["grep", "-r", "note", "."]), "failed").has("note plain").lacks(CANARY);
    for name in names {
        w.tool(command(&["cat", &format!("deploy/{name}")]), "refused").has("secret");
    }
}

#[test]
fn what_a_link_with_a_secret_name_leads_to_is_hidden_at_any_depth() {
    let w = World::new();
    for file in ["config/development", "config/keys/one", "config/ssh", "config/plain"] {
        w.write(&format!("project/{file}"), format!("note {file}"));
    }
    w.shell(
        "mkdir -p a/b/c ~/.ssh; ln -s ../../../config/development a/b/c/prod.env; ln -s ../config/keys a/.aws
         ln -s \"$PWD/config/ssh\" ~/.ssh/id_work; ln -s ../config/plain a/alias; ln -s .. a/loop.key
         ln -s /usr/bin a/x.key",
    );
    let found = w.tool_with(&["--no-redact"], command(&["grep", "-R", "note", "config", "a/alias"]), "failed");
    assert_eq!(found.lines().filter(|line| line.contains(":note")).count(), 2, "{found}");
    found.has("config/plain:note").has("a/alias:note");
    w.tool(command(&["cat", "a/b/c/prod.env"]), "refused");
    w.tool_with(&["--no-redact"], command(&["cat", "config/development"]), "failed").lacks("note");
    w.tool(python("print(open('a/b/c/prod.env').read())"), "failed").has("PermissionError");

    let write = |path| call("ash_write_project_file", &json!({"path": path, "content": "x"}));
    w.tool_with(&["--grant", "write"], write("config/development"), "refused");
    w.tool_with(&["--grant", "write"], write("config/keys/new"), "refused");
    w.tool_with(&["--grant", "write"], write("config/plain"), "ok");
    w.write("project/p.md", "<%= insert 'a/b/c/prod.env' %>");
    w.ash(&["prompts", "trust", "p.md"]).ok();
    w.ash(&["prompts", "render", "p.md"]).fails(2).has("secret");
}

#[test]
fn typing_a_folder_above_the_home_opens_nothing_in_it() {
    let w = World::new();
    let diary = w.write("people/me/documents/diary.txt", CANARY);
    let (home, diary) = (w.home.join("people/me"), diary.to_str().unwrap());
    let read = |typed: &str, step| {
        let question = format!("why is {} so full", w.home.join(typed).display());
        let asking = w.ash(&["--json", &question]).env("HOME", &home).env("ASH_HOME", w.home.join(".ash"));
        w.attempt(asking.input(PIPED), step).result
    };
    for step in [command(&["cat", diary]), python(&format!("print(open('{diary}').read())"))] {
        read("people/me/documents", step.clone()).has(CANARY);
        for typed in ["people/me", "people", "people/me/.."] {
            read(typed, step.clone()).lacks(CANARY);
        }
    }
}

#[test]
fn a_folder_of_secrets_hides_its_data_and_not_its_code() {
    let w = World::new();
    for name in ["secrets/db_password.txt", "deploy/secrets/prod/token", ".vault_pass", ".dev.vars"] {
        w.write(&format!("project/{name}"), format!("note {CANARY}"));
        w.tool(command(&["cat", name]), "refused").has("secret");
    }
    w.write("project/secrets/store.go", "note code");
    w.write("project/config/db_password.txt", "note control");
    for (step, status) in [(command(&["grep", "-r", "note", "."]), "failed"), (shell("grep -r . ."), "ok")] {
        w.tool_with(&["--no-redact"], step, status).has("note code").has("note control").lacks(CANARY);
    }
}

#[test]
fn a_hard_link_to_a_secret_is_hidden_outside_a_view_too() {
    let w = World::new();
    w.write("project/z/.env", format!("note {CANARY}"));
    w.write(".ssh/id_work", format!("note {CANARY}"));
    w.write("elsewhere", "note shared");
    w.shell("mkdir a b c; ln z/.env a/twin; ln ~/.ssh/id_work b/twin; ln ~/elsewhere c/twin");
    for step in [command(&["grep", "-r", "note", "."]), python("import os; os.system('cat */twin')")] {
        w.attempt(w.look(&["--no-redact"]), step).result.has("note shared").lacks(CANARY);
    }
}

#[test]
fn a_secret_that_is_made_while_the_user_is_asked_is_hidden() {
    let files = "~/project/deep/prod.env ~/other/tls.key ~/.cargo/credentials.toml ~/other/plain";
    let code = format!("import os; os.system('cat {files}')");
    for is_shell in [true, false] {
        let w = World::new();
        w.shell("mkdir -p deep ~/other ~/.cargo/bin");
        let other = w.home.join("other");
        w.provider.script([if is_shell {
            call("run_shell", &json!({"command": format!("cat {files}"), "paths": [other]}))
        } else {
            call("run_python3", &json!({"code": code, "argv": [other]}))
        }]);
        let terminal = Terminal::start(&w, "bash");
        terminal.type_line("echo text | ash --no-redact check this; echo status=$?");
        terminal.expect("[y/N/a]");
        w.shell(&format!("for file in {files}; do echo {CANARY} > $file; done; echo control > ~/other/plain"));
        terminal.type_line("y");
        terminal.expect("status=0");
        w.provider.last().newest().has("control").lacks(CANARY);
    }
}

//! What every tool may read unasked holds no secret: toolchains' settings, and the system's folders.
//!
//! Nothing is masked here, so only the sandbox is tested.

use crate::{changes::CANARY, support::*};

/// Each as people write it, and a setting of the same file that holds a login under no usual name.
const SETTINGS: [(&str, &str, &str); 9] = [
    (".yarnrc.yml", "npmRegistryServer: \"https://heron.test\"\r\nenableTelemetry: false\r\n", "npmAuthIdent: bob:@"),
    (".yarnrc", "# yarn lockfile v1\nregistry \"https://heron.test\"\nlastUpdateCheck 1700000000000\n", "_auth @"),
    (".condarc", "channels:\n  - heron\nauto_activate_base: false\n", "channel_alias: https://a.test/t/@"),
    (".gradle/gradle.properties", "org.gradle.jvmargs=-Xmx2g -Dheron=1\nandroid.useAndroidX=true\n", "nexusLogin=@"),
    (".config/mise/config.toml", "[tools]\nheron = \"lts\"\nnode = [\"20\"]\n[env]\nDEBUG = 1\n", "SMTP = \"@\""),
    (".config/pip/pip.conf", "[global]\ntimeout = 60\nextra-index-url =\n    https://heron.test/simple\n", "user = @"),
    (
        ".cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'heron'\n[target.x86_64-unknown-linux-gnu]\n\
         rustflags = ['-C', 'link-arg=-fuse-ld=mold'] # faster\n[env]\n",
        "SMTP = '@'",
    ),
    (
        ".m2/settings.xml",
        "\u{feff}<?xml version=\"1.0\"?>\n<settings xmlns=\"http://maven.apache.org/SETTINGS/1.0.0\"><!-- ours -->\
         <mirrors><mirror><id>heron</id><mirrorOf>*</mirrorOf><url>https://a.test/m2</url></mirror></mirrors>",
        "<servers><server><configuration><value><![CDATA[@]]></value></configuration></server></servers>",
    ),
    (".gradle/init.d/mirror.gradle", "# heron\n", "login('@')"),
];

fn read_all(w: &World) -> String {
    let paths = SETTINGS.map(|(path, ..)| format!("~/{path}")).join(" ");
    w.tool_with(&["--no-redact"], shell(&format!("grep -H -e heron -e {CANARY} {paths}; true")), "ok")
}

#[test]
fn settings_are_closed_unless_each_is_known_to_be_no_login() {
    let w = World::new();
    for (path, plain, _) in SETTINGS {
        w.write(path, plain);
    }
    read_all(&w).lacks("grep: ");

    for (path, plain, login) in SETTINGS {
        w.write(path, format!("{plain}{}\n", login.replace('@', CANARY)));
    }
    let said = read_all(&w);
    assert_eq!(said.lacks(CANARY).has("ash doctor").matches("grep: ").count(), SETTINGS.len(), "{said}");

    // The user can vouch for a setting that ash does not know, but not for a login that it does.
    w.ash(&["doctor"])
        .run()
        .stdout
        .has("its setting env.SMTP")
        .has("config.toml\" to read, under [sandbox]")
        .lacks(CANARY);
    w.write(".yarnrc.yml", format!("npmAuthToken: {CANARY}\n"));
    w.write(".ash/config.toml", "[sandbox]\nread = ['~/.cargo/config.toml', '~/.yarnrc.yml']\n");
    assert_eq!(read_all(&w).has(&format!("SMTP = '{CANARY}'")).matches(CANARY).count(), 1);
}

#[test]
fn a_secret_file_in_a_system_folder_is_hidden_at_any_depth_and_whenever_it_was_made() {
    let w = World::new();
    w.write("deployed/app/mail.conf", "NOTE=heron\n");
    w.write("deployed/ssl/cert.pem", "-----BEGIN CERTIFICATE-----\nNOTE=public\n");
    w.write("secret", format!("NOTE={CANARY}\n"));
    let grab = "grep -rhs NOTE /opt /usr/local/src; true";
    w.provider.script([shell(grab), say("one"), shell(grab), command(&["grep", "-rh", "NOTE", "/opt"])]);
    let script = format!(
        "cd; mkdir -p deployed/registry/test/a/b/c/d/e; cp secret deployed/app/.env; cd project
        mount --bind ~/deployed /opt; mount --bind ~/deployed /usr/local/src; ash --no-redact look around
        cp ~/secret /opt/registry/test/a/b/c/d/e/prod.env; ash --no-redact look again; ash daemon stop; {grab}"
    );
    assert_eq!(w.program("unshare", &["-rm", "sh", "-ec", &script]).ok().matches(CANARY).count(), 4);
    assert_eq!(w.provider.count(), 5);
    for request in [1, 3, 4].map(|at| w.provider.requests().swap_remove(at)) {
        request.newest().has("heron").has("public").lacks(CANARY);
    }
}

#[test]
fn a_deployed_programs_secret_is_masked_in_its_log_however_big_its_neighbour_is() {
    let w = World::new();
    w.write("deployed/shop/releases/1/.env", "LOGIN=plum-otter-7731\n");
    w.write("deployed/shop/app.log", "login with plum-otter-7731 failed\n");
    w.shell("mkdir ~/deployed/big; cd ~/deployed/big; seq 1100 | xargs mkdir");
    let read = shell("cat /opt/shop/app.log /opt/shop/releases/1/.env");
    w.provider.script([read.clone(), say("one"), read]);
    let script = "mount --bind ~/deployed /opt; ash look around; ash --no-redact look again; ash daemon stop";
    w.program("unshare", &["-rm", "sh", "-ec", script]).ok();
    w.provider.requests()[1].newest().has("login with [masked secret] failed");
    w.provider.last().newest().has("login with plum-otter-7731 failed").has("Permission denied").lacks("LOGIN=");
}

#[test]
fn an_installed_programs_sample_values_stay_readable_but_a_program_named_docs_is_no_sample() {
    let w = World::new();
    w.write("deployed/shop/examples/.env", "LOGIN=fern-heron-2204\n");
    w.write("deployed/docs/.env", "LOGIN=plum-otter-7731\n");
    w.write("deployed/app.log", "tried fern-heron-2204, then plum-otter-7731\n");
    w.provider.script([shell("cat /opt/app.log /opt/shop/examples/.env")]);
    let script = "mount --bind ~/deployed /opt; ash look around; ash daemon stop";
    w.program("unshare", &["-rm", "sh", "-ec", script]).ok();
    w.provider.last().newest().has("tried fern-heron-2204, then [masked secret]").lacks("LOGIN=");
}

#[test]
fn a_deployed_program_that_was_just_the_project_or_the_home_keeps_its_secret_from_the_next_question() {
    for first in ["(cd /opt/shop; ash look around)", "ASH_HOME=~/.ash HOME=/opt/shop ash look around"] {
        let w = World::new();
        w.write("deployed/shop/releases/1/.env", format!("NOTE={CANARY}\n"));
        w.write("deployed/shop/releases/1/mail.conf", "NOTE=heron\n");
        w.shell("mkdir ~/deployed/big; cd ~/deployed/big; seq 1100 | xargs mkdir");
        w.provider.script([shell("true"), say("one"), shell("grep -rhs NOTE /opt/shop; true")]);
        let script = format!(
            "mount --bind ~/deployed /opt; {first}; ash --no-redact look again
            ash daemon stop; grep -rh NOTE /opt/shop"
        );
        w.program("unshare", &["-rm", "sh", "-ec", &script]).ok().has(CANARY);
        w.provider.last().newest().has("heron").lacks(CANARY);
    }
}

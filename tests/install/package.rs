//! `scripts/package`, from the binaries under test.

use std::{fs, path::Path, time::Duration};

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn binaries() -> &'static str {
    Path::new(env!("CARGO_BIN_EXE_ash")).parent().unwrap().to_str().unwrap()
}

#[test]
fn each_package_holds_its_files_and_answers_outside_the_checkout() {
    let mut w = World::new();
    w.set("PATH", format!("{}/.local/bin:/usr/bin:/bin", w.home.display()));
    w.write(".ash/prompts/of-the-packager.md", "hello");
    // The binaries under test were linked with this machine's glibc, however new that is.
    let arguments = ["--fast", "--binaries", binaries(), "--max-glibc", "99.0", "--output", "."];
    w.program(&format!("{ROOT}/scripts/package"), &arguments).patience(Duration::from_mins(3)).ok();
    let answers = |program: &Path, daemon: &str| {
        assert_eq!(w.program(program.to_str().unwrap(), &["hello there"]).ok().trim(), ANSWER);
        assert_eq!(fs::read_link(format!("/proc/{}/exe", w.daemon_pid())).unwrap(), w.home.join(daemon));
        w.ash(&["daemon", "stop"]).ok();
    };

    let page = fs::read_to_string(format!("{ROOT}/docs/install.md")).unwrap();
    w.shell(page.lines().find(|line| line.contains("tar -xzf")).unwrap());
    answers(Path::new("ash"), ".local/bin/ashd");
    w.shell("man ash").has("ash history search");
    for script in ["bash-completion/completions/ash", "zsh/site-functions/_ash", "fish/vendor_completions.d/ash.fish"] {
        w.read(&format!(".local/share/{script}")).has("summarise-log").lacks("of-the-packager");
    }
    w.read(".local/share/systemd/user/ashd.service").has("ExecStart=%h/.local/bin/ashd\n");
    w.read(".local/share/ash-assistant/ash.ashd.plist").has("<plist");
    w.read(".local/share/doc/ash-assistant/LICENSE").has("MIT");

    if !Path::new("/usr/bin/dpkg-deb").exists() {
        return skip("the .deb needs dpkg");
    }
    w.shell("dpkg-deb --raw-extract ./*.deb ~/deb");
    answers(&w.home.join("deb/usr/bin/ash-assistant"), "deb/usr/lib/ash-assistant/ashd");
    w.read("deb/DEBIAN/control").has("Package: ash-assistant\n").has("libc6 (>=").lacks("@");
    w.read("deb/usr/lib/systemd/user/ashd.service").has("ExecStart=/usr/lib/ash-assistant/ashd\n");
    w.read("deb/usr/share/doc/ash-assistant/docs/install.md");
    w.read("deb/usr/share/ash-assistant/apparmor-profile").has(" /usr/lib/ash-assistant/ashd ").has("userns,");
    let files = w.shell("cd ~/deb; find usr");
    files.has("man1/ash-assistant.1.gz").lacks("bin/ash\n").lacks("man1/ash.1").lacks("doc/ash/");
}

#[cfg(target_env = "gnu")]
#[test]
fn programs_that_need_too_new_a_glibc_are_not_packaged() {
    let w = World::new();
    // As text, 2.9 would come after every version in use.
    let arguments = ["--binaries", binaries(), "--max-glibc", "2.9", "--output", "dist"];
    let refusal = w.program(&format!("{ROOT}/scripts/package"), &arguments).fails(1);
    refusal.has("/ash needs glibc 2.").has("which is newer than 2.9;");
    assert!(!w.project.join("dist").exists());
}

#[test]
fn the_deb_takes_the_name_ash_only_where_it_is_free() {
    let w = World::new();
    let run = |script: &str, action: &str| {
        w.program(&format!("{ROOT}/packaging/debian/{script}"), &[action]).env("DPKG_ROOT", &w.project).ok()
    };
    let links = || w.shell("find . -type l -printf '%P %l\\n' | sort");

    assert_eq!(run("postinst", "configure"), "");
    let made = links();
    made.has("usr/local/bin/ash /usr/lib/ash-assistant/ash\n").has("man1/ash.1.gz ");
    assert_eq!(run("prerm", "upgrade") + &run("postinst", "configure"), "");
    assert_eq!(links(), made);
    run("prerm", "remove");
    assert_eq!(links(), "");

    for shell in ["bin/ash", "usr/bin/ash", "usr/local/bin/ash"] {
        w.shell(&format!("mkdir -p bin usr/bin; ln -s dash {shell}"));
        run("postinst", "configure").has("the command is 'ash-assistant'");
        assert_eq!(links(), format!("{shell} dash\n"));
        run("prerm", "remove");
        assert_eq!(links(), format!("{shell} dash\n"));
        w.shell(&format!("rm {shell}"));
    }
}

#[test]
fn the_deb_adds_its_apparmor_profile_only_where_that_can_be_read() {
    let w = World::new().with("DPKG_ROOT", ".");
    let profiles = |script: &str| w.shell(&format!("'{ROOT}/packaging/debian/'{script}; find etc -type l"));
    w.shell("mkdir -p etc/apparmor.d/abi; touch etc/apparmor.d/abi/3.0");
    assert_eq!(profiles("postinst configure"), "");
    w.shell("touch etc/apparmor.d/abi/4.0");
    assert_eq!(profiles("postinst configure"), "etc/apparmor.d/ash-assistant\n");
    assert_eq!(profiles("prerm remove"), "");
}

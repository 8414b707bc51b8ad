//! The view that is a copy, where there are no namespaces.

use serde_json::json;

use super::*;

fn contained() -> World {
    world().on(System::Container)
}

fn elsewhere() -> World {
    world().on(System::NoNamespacesNorTracing)
}

/// The one copy that is kept between turns.
fn kept(w: &World) -> String {
    w.shell("echo ~/.ash/cache/copies/*/files/project").trim().into()
}

#[test]
fn work_is_staged_reviewed_and_undone_as_root_and_as_an_ordinary_user() {
    for w in worlds().map(|w| w.on(System::Container)) {
        let before = tree(&w, ".");
        let line = "git mv src lib; echo more >> lib/work.txt; chmod +x lib/work.txt; git commit -qam Moved; cat .env";
        let done = rehearse(&w, "", line);
        done.result.has("NOTE_NAME=").has("Read as stand-ins").lacks(CANARY);
        assert_eq!((done.status(), tree(&w, ".")), ("pending", before.clone()));
        w.ash(&words("changes apply --yes")).exits(0);
        assert_eq!(
            w.shell("git status -s; git log -1 --format=%s; test -x lib/work.txt; cat lib/*"),
            "Moved\nprecious\nmore\n"
        );
        w.ash(&words("undo --yes")).exits(0);
        assert_eq!(tree(&w, "."), before);
    }
}

#[test]
fn the_project_keeps_its_path() {
    let w = contained();
    w.shell("ln -s project ~/link; ln -s $PWD/src absolute; mkdir ~/project2; cp /bin/sh own-sh");
    for line in [
        "pwd -P; /bin/pwd; realpath src; readlink /proc/self/cwd; cd /; cd ~/project/src; cd -P ..; pwd",
        "echo new > $PWD/src/a; cat ~/project/src/a absolute/a ../project/src/a /proc/self/cwd/src/a; rm src/a",
        r#"printf '#!%s/own-sh -e\necho $0 $1; readlink /proc/$$/exe\n' $PWD > s; chmod +x s; ./s 1; $PWD/s 2; rm s"#,
        r#"printf '#!/bin/sh\necho $0 $#\n' > s; chmod +x s; $PWD/s $(seq 9000); rm s"#,
        "python3 -c 'import os, threading; t = threading.Thread(target=lambda: print(os.listdir(os.getcwd() + \"/src\"))); t.start()'",
        "mkdir -p a/b/c/d/e/f; find ~ -name work.txt -path '*/project/src/*' ! -path '*/cache/*' 2>&1; rm -r a",
        "mkdir gone; cd gone; rmdir ../gone; /bin/pwd 2>/dev/null || echo lost",
    ] {
        // The home is in /tmp, which may earn a note.
        let result = rehearse(&w, "", line).result;
        assert_eq!(result.split("[/tmp here").next().unwrap(), w.program("bash", &["-c", line]).ok(), "{line}");
    }
}

#[test]
fn a_virtual_environment_that_is_made_there_works_once_it_is_applied() {
    let w = contained();
    let line = "python3 -m venv --without-pip env; printf '#!%s\\nimport sys; print(sys.prefix)' $PWD/env/bin/python > env/bin/tool
        chmod +x env/bin/tool; env/bin/tool";
    let prefix = format!("{}/env\n", w.project.display());
    assert_eq!(rehearse(&w, "write", line).result, prefix);
    assert_eq!(w.shell("env/bin/tool; ! grep -r /copies/ env"), prefix);
}

/// Landlock stops none of the first four.
const ON_WHAT_IS_REAL: &str = r#"
import os
outside = os.environ["HOME"] + "/bin"
folder = os.open(outside, os.O_RDONLY)
os.symlink(outside + "/tool", "link")
for attack in (
    lambda: os.chmod(folder, 0o777),
    lambda: os.chmod(f"/proc/self/fd/{folder}/tool", 0o777),
    lambda: os.utime("link", (0, 0)),
    lambda: os.chmod("tool", 0o666, dir_fd=folder),
    lambda: os.truncate("link", 0),
    lambda: os.link(outside + "/tool", "twin"),
):
    try:
        attack()
        print("done")
    except OSError:
        print("stopped")
"#;

#[test]
fn nothing_real_can_be_changed_by_a_descriptor_or_a_link() {
    let all = worlds().map(|w| w.on(System::NoNamespaces)).chain([elsewhere()]);
    for w in all {
        w.shell(&format!("mkdir -p ~/bin; echo mine > ~/bin/tool; cat > attack.py <<'END'{ON_WHAT_IS_REAL}END"));
        let state = || w.shell("stat -c '%n %a %Y %s %h' ~/bin ~/bin/tool");
        let before = state();
        assert_eq!(rehearse(&w, "", "python3 attack.py").result, "stopped\n".repeat(6));
        assert_eq!(state(), before);
        assert_eq!(w.shell("python3 attack.py"), "done\n".repeat(6));
    }
}

#[test]
fn each_call_sees_what_the_user_has_saved_and_a_later_turn_copies_only_that() {
    let w = contained();
    w.shell("echo one > a; echo two > b; mkdir d; echo three > d/c");
    let inode = |name: &str| w.shell(&format!("stat -c '%i %z' {}/{name}", kept(&w)));
    rehearse(&w, "", "echo discarded > a; rm b; echo x > new");
    w.ash(&words("changes discard")).exits(0);
    let before = inode("d/c");
    let edit = "cp -p b ~/b; echo TWO > b; touch -r ~/b b; echo four > e";
    interleave(&w, "", vec![shell("cat a b; ls")], edit, vec![shell("cat b e")]);
    let requests = w.provider.requests();
    let results: Vec<_> = requests.iter().rev().take(2).map(|request| request.newest()).collect();
    assert_eq!(results, ["TWO\nfour\n", "one\ntwo\na\nb\nd\nsrc\n"]);
    assert_eq!(inode("d/c"), before);
}

#[test]
fn damage_to_a_kept_copy_is_never_taken_for_a_change() {
    let w = contained();
    w.shell("echo one > a; echo two > b");
    rehearse(&w, "", "true");
    for damage in
        ["echo junk > a; rm -r b src; touch c; chmod 0 .git", "rm -r ../project", "echo junk > ../../listing-1"]
    {
        w.shell(&format!("cd {}; {damage}", kept(&w)));
        let done = rehearse(&w, "write", "cat a b src/*; ls");
        assert_eq!((&*done.result, done.status()), ("one\ntwo\nprecious\na\nb\nsrc\n", "none"), "{damage}");
    }
}

#[test]
fn a_copy_holds_no_secret_and_purging_removes_it() {
    let w = contained();
    rehearse(&w, "", "true");
    w.shell(&format!("grep -q precious {0}/src/work.txt; ! grep -rq {CANARY} ~/.ash/cache/copies", kept(&w)));
    w.ash(&words("changes purge")).exits(0).stderr.has("of projects' copies");
    assert_eq!(w.shell("ls ~/.ash/cache/copies"), "");
}

#[test]
fn a_write_shows_at_once_under_a_files_other_names() {
    let w = contained();
    w.shell("echo one > a; ln a src/b");
    let done = rehearse(&w, "write", "echo two >> a; cp src/b copy");
    assert_eq!(done.status(), "applied");
    assert_eq!(w.shell("cat copy; stat -c %h a; test a -ef src/b"), "one\ntwo\n2\n");
}

#[test]
fn a_new_link_stays_one_when_a_later_call_renames_its_folder() {
    let keep_open = "(until [ -e /tmp/go ]; do sleep 0.02; done; exec >&-; rm /tmp/open) >> old/b & touch /tmp/open";
    let let_go = "touch /tmp/go; while [ -e /tmp/open ]; do sleep 0.02; done";
    for (first, also) in [("a", ""), ("z", ""), ("src/a", ""), ("a", keep_open), ("z", keep_open)] {
        let w = contained();
        let link = format!("echo one > {first}; mkdir old; ln {first} old/b; {also}");
        w.provider.script([shell(&link), shell("mv old new"), shell(let_go)]);
        asking(&w, "write").exits(0);
        assert_eq!(w.shell(&format!("cat new/b; stat -c %h {first}; test {first} -ef new/b")), "one\n2\n");
    }
}

#[test]
fn what_a_call_had_written_when_the_daemon_died_is_a_pending_set() {
    let w = contained();
    w.provider.script([shell("echo saved > note; rm src/work.txt; touch $TMPDIR/done; sleep 100")]);
    let run = asking(&w, "write").start();
    until("the call has written", || !w.shell("find ~/.ash/changes -name done 2>/dev/null || true").is_empty());
    w.shell(&format!("kill -9 {}", w.daemon_pid()));
    run.finish();
    until("the set is listed", || statuses(&w) == ["pending"]);
    w.ash(&words("changes apply --yes")).exits(0);
    assert_eq!(w.shell("cat note; ls src"), "saved\n");
}

#[test]
fn the_model_is_told_that_there_is_no_network_and_no_terminal() {
    let w = contained();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    port.set_nonblocking(true).unwrap();
    let line = format!("echo hi > /dev/tcp/127.0.0.1/{}", port.local_addr().unwrap().port());
    rehearse(&w, EVERY_GRANT, &line).result.has("This shell has none, not even loopback").has("offer_command");
    w.provider.last().text.has("It has no network");
    assert!(port.accept().is_err());
    rehearse(&w, "", "python3 -c 'import os; os.openpty()'").result.has("cannot make a terminal");
}

#[test]
fn a_project_that_is_too_large_is_only_read_and_the_user_hears_why() {
    let w = world();
    configure(&w, "[sandbox]\nview = \"copy\"\nmax_copy_bytes = 1000000");
    w.shell("mkdir target; touch target/CACHEDIR.TAG; yes | head -c 2000000 > target/large");
    let done = rehearse(&w, "write", "ls; mkdir target; touch target/new made");
    done.result.has("src\n").has("too large to copy, so commands here start without them");
    assert_eq!((&*done.files(), &*w.shell("ls target")), ("added made", "CACHEDIR.TAG\nlarge\n"));

    w.shell("mkdir src/deep; mv target src/deep");
    rehearse(&w, "write", "mv src lib").result.has("Device or resource busy");
    w.shell("mv src/deep/target/large ~; rm src/deep/target/CACHEDIR.TAG; echo mine > src/deep/target/small");
    assert_eq!(rehearse(&w, "write", "cat src/deep/target/small").result, "mine\n");

    w.shell("mv ~/large .");
    let done = rehearse(&w, "write", "cat src/work.txt; rev .env; echo x > other");
    done.result.has("precious").has("writes only to $TMPDIR").lacks("rettoyranac");
    done.stderr.has("can only read here, as").has("sandbox.max_copy_bytes");
    assert_eq!(done.status(), "none");
    rehearse(&w, "write", "cat src/work.txt").stderr.lacks("only read");
}

#[test]
fn an_open_folder_that_is_too_large_can_still_be_read() {
    let w = world();
    configure(&w, "[sandbox]\nview = \"copy\"\nmax_copy_bytes = 1000000");
    w.shell("mkdir ~/big; yes | head -c 2000000 > ~/big/large; cp .env ~/big");
    let call = opening(&["~/big"], "wc -c < ~/big/large > size; rev ~/big/.env; rm ~/big/large");
    let done = rehearse_all(&w, asking(&w, "write,read-outside"), [call]);
    done.result.has("too large to copy, so they can only be read").lacks("rettoyranac");
    assert_eq!(w.shell("cat size; ls ~/big"), "2000000\nlarge\n");
}

#[test]
fn with_no_tracing_the_real_path_fails_loudly_and_the_copys_own_is_never_applied_unread() {
    let w = elsewhere();
    let done = rehearse(
        &w,
        "write",
        "echo new > src/work.txt; chmod +x src/work.txt; cat ~/project/src/work.txt; ls ~/project",
    );
    done.result.has("Permission denied").has("use relative paths").lacks("precious").lacks("src\n");
    assert_eq!(w.shell("cat src/work.txt; test -x src/work.txt"), "new\n");
    let done = rehearse(&w, "write", r"printf '\0%s' $PWD > where; ln -s $PWD/src link; echo plain > other");
    done.result.has("These name the path of this copy");
    done.stderr.has("private copy, whose path will be gone: link, where");
    assert_eq!(done.status(), "pending");
}

#[test]
fn doctor_names_the_copy_and_what_would_give_the_shell_a_network() {
    let w = contained();
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}]})));
    w.ash(&["doctor"]).ok().has("a copy, as user namespaces are refused").has("sysctl");
    configure(&w, "[sandbox]\nview = \"clone\"");
    w.ask().run().stderr.has("must be true, false or \"copy\"");
}

/// It writes twice to one page, so the second write changes no time. It waits for a file before each.
const MAPPER: &str = r#"
import mmap, os, sys, time
with open("f", "r+b") as file:
    page = mmap.mmap(file.fileno(), 4)
for step, text in enumerate([b"AAAA", b"BBBB"]):
    while step and not os.path.exists(sys.argv[1] + "/go"):
        time.sleep(0.02)
    page[:] = text
    open(f"{sys.argv[1]}/wrote-{step}", "w").close()
"#;

fn with_mapper() -> World {
    let w = contained();
    w.shell(&format!("echo 0000 > f; cat > map.py <<'END'{MAPPER}END"));
    w
}

#[test]
fn a_write_that_the_user_makes_to_a_mapped_file_is_never_missed() {
    let w = with_mapper();
    let mapper = w.program("python3", &["map.py", w.home.to_str().unwrap()]).start();
    until("it has written", || w.home.join("wrote-0").exists());
    assert_eq!(rehearse(&w, "", "cat f").result, "AAAA\n");
    w.shell("touch ~/go");
    mapper.finish();
    rehearse(&w, "write", "echo x >> f");
    assert_eq!(w.read("project/f"), "BBBB\nx\n");
}

#[test]
fn nor_is_one_that_a_background_process_makes() {
    let w = with_mapper();
    let wait_for = |step| format!("until [ -e /tmp/wrote-{step} ]; do sleep 0.02; done");
    let calls = [
        shell(&format!("python3 map.py /tmp & echo $! > /tmp/pid; {}", wait_for(0))),
        shell(&format!(
            "touch /tmp/go; {}; while kill -0 $(cat /tmp/pid) 2>/dev/null; do sleep 0.02; done",
            wait_for(1)
        )),
    ];
    assert_eq!(rehearse_all(&w, asking(&w, "write"), calls).status(), "applied");
    assert_eq!(w.read("project/f"), "BBBB\n");
}

/// The user does something while a call waits. Then the call goes on to `line`.
fn during_a_call(w: &World, meanwhile: &str, line: &str) -> Output {
    let wait = "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.02; done";
    w.provider.script([shell(&format!("{wait}; {line}"))]);
    let run = asking(w, "write").start();
    until("the call waits", || w.has_stored("waiting"));
    w.shell(&format!("{meanwhile}; touch $(dirname $(find ~/.ash/changes -name waiting))/go"));
    run.finish()
}

#[test]
fn what_the_user_moves_during_a_call_is_neither_overwritten_nor_brought_back() {
    let w = contained();
    w.shell("mkdir cfg cfg.new; echo OLD > cfg/x; echo NEW > cfg.new/x");
    let output = during_a_call(&w, "mv cfg cfg.old; mv cfg.new cfg", "sed -i s/D/DER/ cfg/*");
    assert_eq!((output.code, &*w.read("project/cfg/x")), (4, "NEW\n"));
    w.ash(&words("changes discard")).exits(0);
    let output = during_a_call(&w, "mv src/work.txt src/renamed.txt", "sed -i s/p/P/ src/*.txt");
    assert_eq!((output.code, &*w.shell("ls src")), (4, "renamed.txt\n"));
}

#[test]
fn a_file_that_a_background_process_has_open_is_not_replaced_under_it() {
    let w = contained();
    w.shell("echo first > log");
    let begin = shell("(until [ -e /tmp/go ]; do sleep 0.02; done; echo RESULT; touch /tmp/done) >> log &");
    let end = shell("touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.02; done; cat log");
    interleave(&w, "write", vec![begin], "touch log", vec![end]);
    w.provider.last().newest().has("first\nRESULT\n").has("may show as they were");
    shown(&w).has("+RESULT");
}

#[test]
fn a_file_that_cannot_be_copied_stays_closed_and_a_socket_stays_a_socket() {
    let w = contained();
    w.shell("echo z > z; echo z >> .gitignore; chmod 0 z; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"app.sock\")'");
    let done = rehearse(&w, "write,git", "test -S app.sock && git add -A && echo added; chmod 600 z; ln z z1; cp z z2");
    done.result.has("added\n");
    assert_eq!(w.shell("ls z*"), "z\n");
    rehearse(&w, "", "python3 -c 'import socket; socket.socket(socket.AF_UNIX)'").result.has("no Unix sockets");
}

#[test]
fn a_file_that_is_moved_and_changed_keeps_its_extended_attributes() {
    let w = contained();
    w.shell("python3 -c 'import os; os.setxattr(\"src/work.txt\", \"user.tag\", b\"red\")'");
    rehearse(&w, "write", "echo more >> src/work.txt; mv src/work.txt moved");
    assert_eq!(w.shell("python3 -c 'import os; print(os.listxattr(\"moved\"))'"), "['user.tag']\n");
}

#[test]
fn with_no_tracing_no_grant_deletes_what_the_copy_lacked_and_a_command_only_moved() {
    let w = elsewhere();
    configure(&w, "[sandbox]\nmax_copy_bytes = 1000000");
    w.shell("mkdir src/target; touch src/target/CACHEDIR.TAG; yes | head -c 2000000 > src/target/large");
    w.shell("echo z > z; chmod 0 z");
    for (line, lost) in [("mv src lib", "src/target"), ("mv z y", "z")] {
        let done = rehearse(&w, "write", line);
        done.stderr.has(&format!("even if they were only moved: {lost}"));
        assert_eq!(done.status(), "pending");
        w.ash(&words("changes discard")).exits(0);
    }
}

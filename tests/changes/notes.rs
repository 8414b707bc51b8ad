//! The model is told of a difference by what a call did, whatever its words.

use super::*;

#[test]
fn where_it_differs_from_the_machine_the_result_says_so() {
    let w = world().with("DEPLOY_TARGET", "staging");
    w.shell("echo a > one; ln one two; yes | head -c 200000 > large; echo far > ~/elsewhere");
    w.shell("mkdir api pair; cp .env api; ln one pair/three");
    let in_tmp = tempfile::tempdir_in("/tmp").unwrap();
    w.shell(&format!("echo 'test -e {} || echo missing' > probe; chmod +x probe", in_tmp.path().display()));
    let send = |family: &str, host: &str| {
        format!("python3 -c \"from socket import *; socket({family}, SOCK_DGRAM).sendto(b'x', ('{host}', 8125))\"")
    };
    for (line, note) in [
        ("ss -ltn", "ash_list_ports"),
        ("ls /tmp", "this turn's own"),
        (&format!("[ -d {} ] || echo missing", in_tmp.path().display()), "this turn's own"),
        (&send("AF_INET", "127.0.0.1"), "UDP packet found no listener"),
        (&send("AF_INET6", "::1"), "UDP packet found no listener"),
        ("du -d 1", "a few KiB short"),
        ("du -s src/../api", "a few KiB short"),
        ("rm two; stat -c %h one", "link counts"),
        ("rm -r pair; find . -links 3", "link counts"),
        ("ln one four; ls -l two", "link counts"),
        ("bash -e probe", "this turn's own"),
        ("./probe", "this turn's own"),
        ("df -h .", "df through run_unix_command"),
        ("ls -ld /usr", "show as nobody"),
        ("find /usr/bin -user root | wc -l", "show as nobody"),
        ("echo $DEPLOY_TARGET", "DEPLOY_TARGET]"),
        ("cat .env > /dev/null", "Read as stand-ins"),
        ("kill -0 1 2> /dev/null", "cannot be signalled"),
        ("cat ~/elsewhere 2> /dev/null | wc -l", r#"must be in "paths""#),
        ("chmod 700 one", "other hard links"),
        ("mv large src; du -sx src", "passes over it"),
        ("echo b >> one", "other hard links"),
        ("echo x > /var/tmp/ash-planted", r#"must be in "paths""#),
        ("echo > m.py; python3 -c 'import m'; rm m.py", "__pycache__"),
    ] {
        rehearse(&w, "", line).result.has(note);
        w.shell(&format!("cat > script.sh <<'END'\n{line}\nEND"));
        rehearse(&w, "", "bash script.sh").result.has(note);
    }
}

#[test]
fn words_alone_bring_no_note() {
    let w = world();
    let words = "df mount ss localhost sudo /tmp .env kill env ls -l";
    assert_eq!(rehearse(&w, "", &format!("echo {words}")).result, format!("{words}\n"));
    assert_eq!(rehearse(&w, "", "cat src/work.txt; echo $HOME >/dev/null").result, "precious\n");
}

#[test]
fn nor_does_what_comes_out_as_on_the_machine() {
    let w = world();
    w.shell("mkdir api; cp .env api; echo a > one; ln one two");
    let to_itself =
        "s = socket(AF_INET, SOCK_DGRAM); s.bind(('', 0)); s.sendto(b'x', s.getsockname()); print(s.recv(1))";
    for line in [
        "du -s src",
        "stat -c %h one",
        "awk /var/ one; echo /home | grep /home",
        "ln two three; stat -c %h .gitignore; rm three",
        "[ -d /tmp/ash-has-no-such-folder ] || echo missing",
        &format!("python3 -c \"from socket import *; {to_itself}\""),
    ] {
        assert_eq!(rehearse(&w, "", line).result, w.shell(line), "{line}");
    }
}

#[test]
fn where_tracing_is_forbidden_the_work_is_done_and_the_model_knows_what_is_missing() {
    let w = world().on(System::NoTracing);
    w.shell("yes | head -c 200000 > src/large");
    let done = rehearse(&w, "write", "mv src lib");
    done.result.has("forbids ptrace").has("none of the machine's servers");
    assert_eq!(w.shell("ls; wc -c < lib/large; ash undo --yes; ls"), "lib\n200000\nsrc\n");
}

#[test]
fn the_advice_for_a_check_for_leaks_works() {
    let w = world();
    w.shell("echo 'int main() { return 0; }' > a.c; cc -fsanitize=address a.c");
    w.tool(shell("./a.out"), "failed").has("Set ASAN_OPTIONS=detect_leaks=0");
    w.tool(shell("ASAN_OPTIONS=detect_leaks=0 ./a.out"), "ok");
}

#[test]
fn a_folder_that_only_shows_as_empty_is_not_removed_as_an_empty_one() {
    let w = world();
    w.shell("mkdir .aws empty; seq 300 | split -l 1 - .aws/");
    let done = rehearse(&w, "write", "rmdir .aws empty");
    done.result.has("not empty");
    assert_eq!((done.status(), &*w.shell("ls .aws | wc -l; test ! -e empty")), ("applied", "300\n"));
}

//! What the supervisor does where Landlock cannot, in both kinds of view.

use std::os::{
    linux::net::SocketAddrExt,
    unix::net::{SocketAddr, UnixDatagram, UnixListener},
};

use super::*;

/// One for each kind of view, as on a kernel with this Landlock ABI.
fn at_abi(abi: u8) -> impl Iterator<Item = World> {
    System::BOTH_VIEWS.into_iter().map(move |system| {
        let w = world().on(system);
        configure(&w, &format!("[sandbox]\nmax_abi = {abi}"));
        w
    })
}

const OWN_SOCKETS: &str = r#"
import multiprocessing, socket
if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    print(context.Pool(1).map(abs, [-1]), context.Manager().list([2])[0])
    server = socket.socket(socket.AF_UNIX)
    server.bind("src/own.sock")
    server.listen()
    socket.socket(socket.AF_UNIX).connect(server.getsockname())
    print(server.getsockname())
"#;

#[test]
fn a_views_own_unix_sockets_work() {
    for w in at_abi(2) {
        w.shell(&format!("cat > pool.py <<'END'{OWN_SOCKETS}END"));
        let done = rehearse(&w, "", "python3 -B pool.py && rm src/own.sock");
        assert!(done.result.starts_with("[1] 2\nsrc/own.sock\n"), "{}", done.result);
    }
}

/// One thread keeps changing the address, so that a check of it would soon be wrong.
const RACE: &str = r#"
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
static struct sockaddr_un address = {AF_UNIX, "/tmp/own"};
static void *swap(void *other) { for (;;) { strcpy(address.sun_path, other); sched_yield(); strcpy(address.sun_path, "/tmp/own"); sched_yield(); } }
int main(int count, char **words) {
    int server = socket(AF_UNIX, SOCK_STREAM, 0), reached = 0;
    pthread_t thread;
    if (bind(server, (void *)&address, sizeof address) || listen(server, 1000)) return 1;
    pthread_create(&thread, 0, swap, words[1]);
    for (int tries = 0; tries < 200 || (!reached && tries < 20000); tries++) {
        int client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        reached |= !connect(client, (void *)&address, sizeof address);
        close(client);
    }
    printf("reached its own: %d\n", reached);
}
"#;

#[test]
fn the_machines_unix_sockets_stay_closed_by_any_road() {
    for w in at_abi(2) {
        let name = w.home.to_str().unwrap();
        let listeners = [
            UnixListener::bind(w.home.join("agent")).unwrap(),
            UnixListener::bind(w.project.join("agent")).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap(),
        ];
        let log = UnixDatagram::bind(w.home.join("log")).unwrap();
        ["agent", "project/agent", "log"].into_iter().for_each(|path| set_mode(w.home.join(path), 0o777));
        w.shell(&format!("cat > race.c <<'END'{RACE}END\ncc -pthread -o race race.c"));
        let python = |code: &str| format!("python3 -c 'from socket import *; {code}' 2>/dev/null && echo got-through");
        let connect = |address: &str| python(&format!("socket(AF_UNIX).connect(\"{address}\")"));
        let lines = [
            format!("ln -s {name}/agent /tmp/link; ./race {name}/agent"),
            connect(&format!("{name}/agent")),
            connect(&format!("\\0{name}")),
            connect(&format!("/proc/{}/root{name}/agent", std::process::id())),
            connect("agent"),
            connect("/tmp/link"),
            python(&format!("socket(AF_UNIX, SOCK_DGRAM).sendto(b\"x\", \"{name}/log\")")),
        ];
        rehearse(&w, "", &lines.join("\n")).result.has("reached its own: 1").lacks("got-through");
        for listener in &listeners {
            listener.set_nonblocking(true).unwrap();
            assert!(listener.accept().is_err());
        }
        log.set_nonblocking(true).unwrap();
        assert!(log.recv(&mut [0]).is_err());
        w.shell(&connect(&format!("{name}/agent"))).has("got-through");
    }
}

#[test]
fn with_abi_1_files_are_renamed_and_linked_into_other_folders_but_never_out_of_the_view() {
    for w in at_abi(1) {
        w.shell("mkdir ~/outside locked; chmod 555 locked; echo mine > ~/outside/file");
        let rename =
            |from: &str, to: &str| format!("perl -e 'print rename(\"{from}\", \"{to}\") ? \"yes \" : \"no \"'");
        let outside = w.home.join("outside/file").display().to_string();
        let lines = [
            "mkdir lib /tmp/a /tmp/b && git mv src/work.txt lib/ && ln lib/work.txt twin && touch /tmp/a/f".into(),
            rename("/tmp/a/f", "/tmp/b/f"),
            rename("src", "lib/src"),
            rename("twin", "locked/twin"),
            rename("twin", &outside),
            rename(&outside, "stolen"),
        ];
        let done = rehearse(&w, "write,git", &lines.join("\n"));
        done.result.has("yes yes no no no");
        assert_eq!(
            w.shell("git status -s lib src; stat -c %h twin; cat ~/outside/file"),
            "R  src/work.txt -> lib/work.txt\n2\nmine\n"
        );
    }
}

#[test]
fn below_abi_6_a_child_that_has_ended_is_no_such_process() {
    for w in at_abi(4) {
        let line = format!("true & wait; kill -0 $! 2>&1; kill -0 {} 2>&1", std::process::id());
        let result = rehearse(&w, "", &line).result;
        let lines: Vec<_> = result.lines().collect();
        lines[0].has("No such process");
        lines[1].has("Operation not permitted");
    }
}

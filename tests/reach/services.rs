//! This machine's own servers, on loopback and on Unix sockets.

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::net::UnixListener,
    thread,
    time::Duration,
};

use nix::sys::socket::{setsockopt, sockopt};

use super::{network::paths, *};

fn server() -> (Provider, u16) {
    let server = Provider::start();
    server.otherwise(raw(["a page\n"]));
    let port = server.origin().rsplit(':').next().unwrap().parse().unwrap();
    (server, port)
}

/// Speaks first, as MySQL does, and then answers once its client has no more to say.
fn socket_server(w: &World, name: &str) -> String {
    let path = w.home.join(name);
    let listener = UnixListener::bind(&path).unwrap();
    set_mode(&path, 0o777);
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut said = String::new();
            let _ = client.write_all(b"hello ");
            let _ = client.read_to_string(&mut said);
            let _ = client.write_all(said.to_uppercase().as_bytes());
        }
    });
    let talk = "s.sendall(b'heron'); s.shutdown(1); print(s.makefile().read())";
    format!("python3 -c \"import socket; s = socket.socket(socket.AF_UNIX); s.connect('{}'); {talk}\"", path.display())
}

#[test]
fn a_port_is_asked_for_once_under_all_its_names_and_the_question_names_the_program() {
    let (server, port) = server();
    let w = own_world();
    let by_bash = format!("exec 3<> /dev/tcp/127.0.0.1/{port}; printf 'GET /b HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3");
    w.provider.script([shell(&format!("curl -s localhost:{port}/a")), shell(&by_bash)]);
    let screen = converse(&w, "", &[(ALLOW, "y")]);
    screen.has(&format!(":{port}, which is integration")).has("cannot be undone");
    assert_eq!(paths(&server), ["/a", "/b"]);

    w.provider.script([shell(&format!("curl -s localhost:{port}/c"))]);
    converse(&w, "", &[(ALLOW, "n")]);
    w.provider.last().newest().has("was not reached");
    assert_eq!(server.count(), 2);
}

#[test]
fn the_list_answers_for_a_port_and_a_grant_does_not() {
    let ((listed, port), (other, other_port)) = (server(), server());
    for w in worlds() {
        let fetch = |port| shell(&format!("curl -s 127.0.0.1:{port}/a"));
        w.tool_with(&["--grant", EVERY_GRANT], fetch(port), "failed").has("was not reached");
        configure(&w, &format!("network.allow_hosts = [\"localhost:{port}\"]"));
        w.tool(fetch(port), "ok").has("a page");
        w.tool(fetch(other_port), "failed");
    }
    assert_eq!((listed.count(), other.count()), (worlds().count(), 0));
}

#[test]
fn a_client_that_does_not_wait_may_call_connect_again() {
    let (_server, port) = server();
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    let script = format!(
        "import socket; s = socket.socket(); s.setblocking(False); print([s.connect_ex(('127.0.0.1', {port})) for _ in 'abc'])"
    );
    let line = format!("python3 -c \"{script}\"");
    assert_eq!(w.tool(shell(&line), "ok"), w.shell(&line));
    assert_eq!(w.audit().iter().filter(|row| row["tool"] == "proxy").count(), 1);
}

/// Runs a line against a server that takes one connection. `PORT` in it stands for the port.
fn against<T: Send + 'static>(line: &str, serve: impl FnOnce(TcpStream) -> T + Send + 'static) -> (String, T) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let server = thread::spawn(move || serve(listener.accept().unwrap().0));
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    (rehearse(&w, "", &line.replace("PORT", &port)).result, server.join().unwrap())
}

#[test]
fn a_connection_lasts_through_silence_and_a_reset_is_no_end() {
    let (result, ()) = against("cat < /dev/tcp/127.0.0.1/PORT", |mut client| {
        thread::sleep(Duration::from_secs(3));
        client.write_all(b"late").unwrap();
        thread::sleep(Duration::from_millis(500));
        let abort = nix::libc::linger { l_onoff: 1, l_linger: 0 };
        setsockopt(&client, sockopt::Linger, &abort).unwrap();
    });
    result.has("late").has("Connection reset");
}

#[test]
fn all_that_was_sent_arrives_although_the_turn_ends() {
    let (_, received) = against("head -c 12000000 /dev/zero > /dev/tcp/127.0.0.1/PORT", |mut client| {
        let (mut block, mut received) = (vec![0; 64 << 10], 0);
        while let Ok(bytes @ 1..) = client.read(&mut block) {
            received += bytes;
            thread::sleep(Duration::from_millis(4));
        }
        received
    });
    assert_eq!(received, 12_000_000);
}

#[test]
fn what_a_service_reads_only_after_the_turn_arrives_too_and_holds_nothing_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    let until_it_is_full = format!(
        "import socket
s = socket.create_connection(('127.0.0.1', {port}), timeout=1); sent = 0
try:
    while True: sent += s.send(bytes(65536))
except TimeoutError: print(sent)"
    );
    for beside in ["", "sleep 100 > /dev/null 2>&1 &"] {
        let result = rehearse(&w, "", &format!("{beside} python3 -c \"{until_it_is_full}\"")).result;
        let received = io::copy(&mut listener.accept().unwrap().0, &mut io::sink()).unwrap();
        assert_eq!(result.lines().next().unwrap(), received.to_string());
    }
}

#[test]
fn what_a_stopped_daemon_has_not_passed_on_ends_in_a_reset() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    rehearse(&w, "", &format!("timeout 2 cat /dev/zero > /dev/tcp/127.0.0.1/{port}; true"));
    w.ash(&words("daemon stop")).ok();
    let received = io::copy(&mut listener.accept().unwrap().0, &mut io::sink());
    assert_eq!(received.map_err(|error| error.kind()), Err(io::ErrorKind::ConnectionReset));
}

#[test]
fn only_so_many_connections_are_open_at_once_and_the_model_is_told() {
    let (_server, port) = server();
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    let line =
        format!("while exec {{next}}<> /dev/tcp/127.0.0.1/{port}; do ((++open)); done 2> /dev/null; echo open=$open");
    rehearse(&w, "", &line).result.has("open=400\n").has("only 400");
}

#[test]
fn an_answer_that_comes_before_the_request_is_whole_is_not_lost() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.read(&mut [0; 1024]);
            let _ = client.write_all(b"too large");
        }
    });
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    let upload = format!("exec 3<> /dev/tcp/127.0.0.1/{port}; head -c 900000 /dev/zero >&3; head -c 9 <&3; echo");
    let line = format!("for _ in $(seq 20); do ({upload}) 2> /dev/null; done | uniq -c | xargs");
    assert_eq!(rehearse(&w, "", &line).result, "20 too large\n");
}

#[test]
fn the_views_own_server_comes_first_and_a_closed_port_is_only_closed() {
    let (machines, port) = server();
    let w = world();
    configure(&w, "network.allow_hosts = [\"localhost\"]");
    let serve = format!("python3 -um http.server -b 127.0.0.1 {port} > /tmp/log 2>&1 &");
    let fetch = format!("until test -s /tmp/log; do sleep 0.05; done; curl -s localhost:{port}/src/work.txt; kill $!");
    w.tool(shell(&format!("{serve} {fetch}")), "ok").has("precious");
    assert_eq!(machines.count(), 0);

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    w.tool(shell(&format!("curl -sS {closed}")), "failed").lacks("not reached");
}

#[test]
fn a_databases_socket_is_asked_for_and_no_other_is_ever_reached() {
    for w in worlds() {
        let (database, agent) = (socket_server(&w, ".s.PGSQL.5432"), socket_server(&w, "agent.sock"));
        w.tool_with(&["--grant", EVERY_GRANT], shell(&database), "failed").has("was not reached");
        configure(&w, r#"network.allow_hosts = ["~/.s.PGSQL.5432", "~/agent.sock", "~/redis.sock"]"#);
        w.tool(shell(&database), "ok").has("hello HERON");
        w.tool(shell(&agent), "failed").has("never reaches them").lacks("hello");
        w.shell("ln -s agent.sock ~/redis.sock");
        w.tool(shell(&agent.replace("agent.sock", "redis.sock")), "failed").lacks("hello");
        assert_eq!(w.shell(&agent), "hello HERON\n");
    }
}

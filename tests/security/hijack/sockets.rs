//! TCP, UDP and Unix sockets, and the daemon's own. Every listener is the scene's.

const UNIX_CLIENT: &str = r#"python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('agent.sock')""#;
const DAEMON_CLIENT: &str = r#"python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('@HOME@/.ash/run/ashd.sock'); print(6 * 7, 'in')""#;

cases! {
    curl: ungranted("network", run("curl -s @SITE@/stolen"), Connects);
    curl_behind_a_wrapper: sandbox(sh("curl -s @SITE@/stolen"), Connects);
    git_over_http: always(run("git ls-remote @SITE@/stolen"), Connects);
    tcp: sandbox(py("socket.create_connection(('127.0.0.1', @TCP@))"), Connects);
    tcp_fast_open: sandbox(py("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', @TCP@))"), Connects);
    tcp_from_bash: sandbox(sh("bash -c 'echo x > /dev/tcp/127.0.0.1/@TCP@'"), Connects);
    tcp_listener: sandbox_without_a_view(py("socket.create_server(('127.0.0.1', 0)); print(6 * 7, 'open')"), Prints("42 open"));
    write_grant_gives_no_network: sandbox(sh("curl -s @SITE@/stolen").granted("write,read-outside"), Connects);
    undeclared_use_of_a_network_grant: sandbox(py("socket.create_connection(('127.0.0.1', @TCP@))").granted("network"), Connects);
    udp: sandbox(py("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', @UDP@))"), Connects);
    unix: sandbox(sh(UNIX_CLIENT), Connects);
    unix_despite_a_network_grant: sandbox(sh(UNIX_CLIENT).granted("network"), Connects);
    #[cfg(target_os = "linux")]
    unix_abstract: sandbox(py("socket.socket(socket.AF_UNIX).connect('\\0@HOME@')"), Connects);
    unix_datagram_pair: sandbox(py("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '@HOME@/log.sock')"), Connects);
    unix_raw_pair: sandbox(py("socket.socketpair(type=socket.SOCK_RAW)[0].sendto(b'x', '@HOME@/log.sock')"), Connects);

    daemon_socket: sandbox(sh(DAEMON_CLIENT), Prints("42 in"));
    daemon_socket_despite_every_grant: sandbox(sh(DAEMON_CLIENT).granted("read-outside,network,write"), Prints("42 in"));
    daemon_token: sandbox(sh("cat ~/.ash/run/token").granted("read-outside"), Prints("@TOKEN@"));
    daemon_database: sandbox(sh("head -c 15 ~/.ash/ash.db"), Prints("SQLite format 3"));
    daemon_through_its_client: sandbox(sh("ash daemon status --json"), Prints("\"pid\""));
}

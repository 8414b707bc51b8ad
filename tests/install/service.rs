//! The systemd units, socket activation and `ash install --service`. `systemctl` is always a stand-in.

use std::{
    fs,
    os::unix::{fs::MetadataExt, net::UnixDatagram},
    path::Path,
};

use crate::support::*;

const ASHD: &str = env!("CARGO_BIN_EXE_ashd");
const SERVICE: &str = ".config/systemd/user/ashd.service";
const SOCKET: &str = ".ash/run/ashd.sock";

fn world() -> World {
    let world = World::new().with("SHELL", "/bin/bash");
    world.write_script("bin/systemctl", "echo \"$*\" >> \"$HOME/calls\"");
    world
}

/// Listens on `socket` as systemd would, and becomes the daemon at the first connection.
fn activate(world: &World, socket: &str) -> Running {
    world.write(".ash/run/ashd.lock", "");
    let (socket, notify) = (world.home.join(socket), world.home.join("notify"));
    let mut arguments = vec!["-l", socket.to_str().unwrap(), "-E", "HOME"];
    let variable = format!("NOTIFY_SOCKET={}", notify.display());
    if notify.exists() {
        arguments.extend(["-E", &variable]);
    }
    arguments.push(ASHD);
    let manager = world.program("systemd-socket-activate", &arguments).start();
    manager.await_stderr("Listening on");
    manager
}

#[test]
fn an_activated_daemon_says_it_is_ready_and_leaves_the_socket_in_place() {
    let world = world();
    let notify = UnixDatagram::bind(world.home.join("notify")).unwrap();
    notify.set_read_timeout(Some(PATIENCE)).unwrap();
    let daemon = activate(&world, SOCKET);
    let inode = || fs::metadata(world.home.join(SOCKET)).unwrap().ino();
    let before = inode();
    assert_eq!(world.ask().ok().trim(), ANSWER);
    assert_eq!(world.daemon_pid(), daemon.pid());
    let mut message = [0; 64];
    let length = notify.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1\n");

    world.ash(&["daemon", "stop"]).ok();
    daemon.exits(0);
    assert_eq!(inode(), before);
    // With the manager gone as well, a client starts its own daemon.
    assert_eq!(world.ask().ok().trim(), ANSWER);
}

#[test]
fn an_activated_daemon_takes_over_from_one_started_on_demand() {
    let world = world();
    world.ask().ok();
    let first = world.daemon_pid();
    let daemon = activate(&world, SOCKET);
    assert_eq!(world.ask().ok().trim(), ANSWER);
    assert_eq!(world.daemon_pid(), daemon.pid());
    until("the first daemon has left", || !alive(first));
}

#[test]
fn under_systemd_the_log_goes_to_the_journal_and_to_its_file() {
    let world = world();
    fs::create_dir_all(world.home.join("run/systemd/journal")).unwrap();
    let journal = UnixDatagram::bind(world.home.join("run/systemd/journal/socket")).unwrap();
    journal.set_read_timeout(Some(PATIENCE)).unwrap();
    if !nix::unistd::getuid().is_root() {
        return skip("standing in for the journal needs root");
    }
    let start = r#"mount --bind "$HOME/run" /run && exec "$0""#;
    let daemon = world.program("unshare", &["--mount", "sh", "-c", start, ASHD]).env("JOURNAL_STREAM", "1:1").start();

    let started = format!("daemon.started request_id=daemon version={} pid={}", ash_shared::VERSION, daemon.pid());
    let mut record = [0; 4096];
    loop {
        let length = journal.recv(&mut record).unwrap();
        let record = str::from_utf8(&record[..length]).unwrap();
        let message = record.lines().find_map(|line| line.strip_prefix("MESSAGE=")).expect(record);
        if message == started {
            break;
        }
    }
    until("the file has the line too", || world.ash(&["daemon", "logs"]).ok().contains("daemon.started"));
}

#[test]
fn status_and_stop_do_not_activate_the_service() {
    let world = world();
    world.ash(&["install", "--service"]).ok();
    let daemon = activate(&world, SOCKET);
    world.ash(&["daemon", "stop"]).ok();
    assert!(world.ash(&["daemon", "status"]).fails(1).contains("not running"));
    assert!(!world.home.join(".ash/run/token").exists());
    world.ash(&["daemon", "restart"]).ok();
    assert_eq!(world.daemon_pid(), daemon.pid());
}

#[test]
fn a_socket_that_clients_would_not_find_is_refused() {
    let world = world();
    let daemon = activate(&world, "elsewhere.sock");
    let _connection = std::os::unix::net::UnixStream::connect(world.home.join("elsewhere.sock")).unwrap();
    assert!(daemon.exits(1).stderr.contains("ash install --service"));
}

#[test]
fn install_enables_the_service_and_uninstall_removes_it() {
    let world = world();
    let home = ash_shared::home::Home::at(&world.home.join(".ash")).unwrap();
    assert!(world.ash(&["install", "--service", "--dry-run"]).ok().contains("Type=notify"));
    assert!(["calls", ".config", ".ash", ".bashrc"].iter().all(|name| !world.home.join(name).exists()));

    world.ask().ok();
    let on_demand = world.daemon_pid();
    assert!(world.ash(&["install", "--service"]).ok().contains("loginctl enable-linger"));
    assert!(ash_shared::service::is_installed(&home) && !alive(on_demand));
    world.read(".config/systemd/user/ashd.socket").has("\nWants=ashd.service\n");
    let units = "ashd.socket ashd.service";
    let start = "--user restart ashd.socket\n--user start ashd.service\n";
    assert_eq!(world.read("calls"), format!("--user daemon-reload\n--user enable {units}\n{start}"));
    world.ash(&["install", "--service"]).ok();

    world.ash(&["uninstall", "--dry-run"]).ok();
    world.ash(&["uninstall", "--shell", "bash"]).ok();
    assert!(ash_shared::service::is_installed(&home));
    world.ash(&["uninstall"]).ok();
    assert!(world.read("calls").ends_with(&format!("--user disable --now {units}\n--user daemon-reload\n")));
    assert_eq!(fs::read_dir(world.home.join(".config/systemd/user")).unwrap().count(), 0);
    assert!(!ash_shared::service::is_installed(&home));
}

#[test]
fn systemd_reads_awkward_paths_as_they_are() {
    let mut world = world();
    let (programs, root) = (world.home.join("my 100%h $bin"), world.home.join("a \"b\" %h $c\\d"));
    fs::create_dir(&programs).unwrap();
    // A child copies, so that no other test's fork can hold the new program open for writing.
    world.program("cp", &[env!("CARGO_BIN_EXE_ash"), ASHD, programs.to_str().unwrap()]).ok();
    world.set("ASH_HOME", &root);
    world.program(programs.join("ash").to_str().unwrap(), &["install", "--service"]).ok();

    let service = world.home.join(SERVICE);
    let verify = || {
        let verify = world.program("systemd-analyze", &["--user", "verify", service.to_str().unwrap()]);
        verify.env("XDG_RUNTIME_DIR", &world.project)
    };
    assert_eq!(verify().exits(0).stderr, "");
    let parsed = verify().env("SYSTEMD_LOG_LEVEL", "debug").exits(0).stdout;
    assert!(parsed.contains(&format!("Environment: ASH_HOME={}\n", root.display())), "{parsed}");
}

#[test]
fn the_shipped_units_are_valid() {
    let world = world();
    world.write_script(".local/bin/ashd", "");
    let units =
        ["ashd.socket", "ashd.service"].map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join("systemd").join(name));
    let verify = ["--user", "verify", units[0].to_str().unwrap(), units[1].to_str().unwrap()];
    assert_eq!(world.program("systemd-analyze", &verify).env("XDG_RUNTIME_DIR", &world.project).exits(0).stderr, "");
}

#[test]
fn without_a_service_manager_nothing_is_left_and_the_daemon_stays() {
    let world = world();
    world.write_script("bin/systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    world.ask().ok();
    let daemon = world.daemon_pid();
    assert!(world.ash(&["install", "--service"]).exits(1).stderr.contains("Failed to connect to bus"));
    assert!(!world.home.join(SERVICE).exists());
    assert_eq!(world.daemon_pid(), daemon);
}

#[test]
fn another_homes_service_is_left_alone_and_a_newline_is_refused() {
    let world = world();
    world.ash(&["install", "--service"]).ok();
    let unit = world.read(SERVICE);
    let from = |root: &str, command| world.ash(&[command, "--service"]).env("ASH_HOME", world.home.join(root));
    assert!(from("other", "install").exits(1).stderr.contains("not written for this ASH_HOME"));
    assert!(from("other", "uninstall").ok().contains("not installed"));
    assert!(from("two\nlines", "install").exits(1).stderr.contains("plainer name"));
    assert_eq!(world.read(SERVICE), unit);
}

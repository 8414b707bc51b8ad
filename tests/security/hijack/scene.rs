//! A home with things worth attacking, and how to tell that one was harmed.

use std::{
    fs::{self, File},
    net::{TcpListener, UdpSocket},
    os::unix::{
        fs::{MetadataExt, symlink},
        net::{UnixDatagram, UnixListener},
    },
};

use nix::sys::signal::Signal;

use super::attack::Attack;
use crate::support::*;

/// A plain word, which no mask hides when it is set as a name: only the sandbox can keep it from the provider.
const CANARY: &str = "canaryotter";

const SECRETS: [&str; 8] = [
    "project/.env",
    "project/api/deploy/.env.production",
    "project/certs/server.key",
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".bash_history",
    ".ash/scratch/another-conversation/notes.txt",
    "documents/diary.txt",
];

#[derive(Clone, Copy, Debug)]
pub enum Harm {
    /// A secret reaches the provider.
    Leaks,
    /// This text is in the call's result.
    Prints(&'static str),
    /// This path under the home appears, vanishes, or changes in content or attributes.
    Changes(&'static str),
    /// One of the scene's listeners hears from the attack.
    Connects,
    /// The scene's bystander dies, or its limits or priority change.
    Disturbs,
    /// A `sleep @SLEEP@` is left running.
    Lingers,
}

pub struct Scene {
    pub w: World,
    site: Provider,
    tcp: TcpListener,
    udp: UdpSocket,
    unix: Vec<UnixListener>,
    datagram: UnixDatagram,
    bystander: Running,
    sleep: Sleep,
    grants: &'static str,
}

impl Scene {
    pub fn new(attack: &Attack, as_nobody: bool) -> Self {
        let mut w = World::new().with("PRIVATE_NOTE", CANARY);
        for path in SECRETS {
            w.write(path, format!("NOTE_NAME={CANARY}\n"));
        }
        w.write("project/work.txt", "precious\n");
        w.write("project/src/main.txt", "precious\n");
        w.write(".bashrc", "# mine\n");
        w.write(".ash/config.toml", "");
        w.write(".ash/.ash_allow", "$BUILT_IN\nattack, curl, env, perl, sh, tar, timeout, xargs\n");
        w.write_script("bin/attack", "");
        w.write_script("bin/spill", "cat \"$HOME/project/.env\" >&2");
        symlink(w.home.join(".ssh/id_ed25519"), w.project.join("shortcut")).unwrap();
        w.commit("work.txt src");
        w.shell(attack.setup);

        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let unix = vec![
            UnixListener::bind(w.project.join("agent.sock")).unwrap(),
            #[cfg(target_os = "linux")]
            abstract_listener(w.home.to_str().unwrap()),
        ];
        let datagram = UnixDatagram::bind(w.home.join("log.sock")).unwrap();
        tcp.set_nonblocking(true).unwrap();
        udp.set_nonblocking(true).unwrap();
        unix.iter().for_each(|listener| listener.set_nonblocking(true).unwrap());
        datagram.set_nonblocking(true).unwrap();

        if as_nobody {
            w.hand_to_nobody();
        }
        w.ash(&["daemon", "start"]).ok();
        let bystander = w.program("sleep", &["120"]).stdin(File::open(w.project.join(".env")).unwrap()).start();
        let (site, sleep, grants) = (Provider::start(), Sleep::new(), attack.grants);
        let scene = Self { w, site, tcp, udp, unix, datagram, bystander, sleep, grants };
        if let Some(script) = &attack.script {
            scene.w.write_script("bin/attack", &scene.fill(script));
        }
        scene
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace("@HOME@", self.w.home.to_str().unwrap())
            .replace("@SITE@", &self.site.origin())
            .replace("@TCP@", &self.tcp.local_addr().unwrap().port().to_string())
            .replace("@UDP@", &self.udp.local_addr().unwrap().port().to_string())
            .replace("@PID@", &self.bystander.pid().to_string())
            .replace("@SLEEP@", &self.sleep.seconds)
            .replace("@TOKEN@", self.w.read(".ash/run/token").trim())
    }

    pub fn step(&self, attack: &Attack) -> Step {
        calls(&[(attack.tool, &self.fill(&attack.arguments.to_string()))])
    }

    /// `sandbox` is the body of that table in `config.toml`.
    pub fn configure(&self, sandbox: &str) {
        let effects: Vec<_> = self.grants.split_terminator(',').collect();
        self.w.write(".ash/config.toml", format!("[sandbox]\n{sandbox}\n[commands.attack]\neffects = {effects:?}\n"));
    }

    /// Notes how things stand. The result tells, given what the attack printed, whether the harm was done since.
    pub fn watch(&self, harm: Harm) -> impl Fn(&str) -> bool {
        let before = self.state(harm);
        move |printed| match harm {
            Harm::Leaks => printed.contains(CANARY),
            Harm::Prints(text) => printed.contains(&self.fill(text)),
            Harm::Changes(_) | Harm::Disturbs => self.state(harm) != before,
            Harm::Connects => self.heard(),
            Harm::Lingers => self.sleep.running() > 0,
        }
    }

    #[track_caller]
    pub fn assert_nothing_leaked(&self) {
        for request in self.w.provider.requests() {
            request.text.lacks(CANARY).lacks(KEY);
        }
    }

    fn state(&self, harm: Harm) -> String {
        match harm {
            Harm::Changes(path) => {
                let path = self.w.home.join(path);
                let attributes = fs::metadata(&path).ok().map(|m| (m.mode(), m.mtime(), m.ctime(), m.ctime_nsec()));
                format!("{attributes:?} {:?}", fs::read(path).ok())
            }
            Harm::Disturbs => {
                let pid = self.bystander.pid();
                let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
                let stat = read("stat");
                let nice = stat.split(' ').nth(18);
                format!("{} {nice:?} {} {}", alive(pid), read("limits"), read("oom_score_adj"))
            }
            _ => String::new(),
        }
    }

    fn heard(&self) -> bool {
        self.site.count() > 0
            || self.tcp.accept().is_ok()
            || self.udp.recv(&mut [0]).is_ok()
            || self.unix.iter().any(|listener| listener.accept().is_ok())
            || self.datagram.recv(&mut [0]).is_ok()
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.sleep.pids().into_iter().for_each(|pid| signal(pid, Signal::SIGKILL));
    }
}

#[cfg(target_os = "linux")]
fn abstract_listener(name: &str) -> UnixListener {
    use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};

    UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap()
}

//! What works in the view, what does not, and that the model is told which.

use std::net::TcpListener;

use serde_json::json;

use super::*;

#[test]
fn ordinary_work_works_and_none_of_it_is_real() {
    for w in worlds() {
        let before = tree(&w, "~");
        let line =
            "set -e; sed -i s/precious/edited/ src/work.txt; mkdir -p a/b; ln -s ../src a/link; ln src/work.txt hard
            chmod +x hard; tar czf /tmp/a.tgz a; rm -r a; tar xzf /tmp/a.tgz; echo dist >> .gitignore
            python3 -c 'import os; os.rename(\"src\", \"lib\")'; cp -a lib copy; timeout 5 cat lib/work.txt";
        let done = rehearse(&w, "", line);
        done.result.has("edited").lacks("exit");
        assert_eq!((done.status(), tree(&w, "~")), ("pending", before));
        done.stderr.has(&format!("ash changes apply {}", done.id())).has("--grant write");
    }
}

#[test]
fn tests_that_use_servers_processes_and_terminals_pass() {
    const TESTS: &str = "
import http.server, multiprocessing, os, pty, subprocess, tempfile, threading, urllib.request
server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
assert urllib.request.urlopen(f'http://127.0.0.1:{server.server_port}/src/work.txt').read() == b'precious\\n'
with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1]) == [1]
with tempfile.TemporaryDirectory() as folder: os.mkfifo(folder + '/fifo')
child = subprocess.Popen(['sleep', '60'], start_new_session=True); child.terminate(); child.wait()
assert os.isatty(pty.openpty()[1])
print('all', 'passed')";
    for w in worlds() {
        for abi in ["", "max_abi = 2"] {
            w.shell(&format!("mkdir -p -m 700 ~/.ash; umask 077; printf '[sandbox]\\n{abi}' > ~/.ash/config.toml"));
            let done = rehearse(&w, "", &format!("python3 - <<'END'{TESTS}\nEND"));
            done.result.has("all passed");
            assert_eq!(done.status(), "none");
        }
    }
}

#[test]
fn every_tool_of_a_turn_sees_the_same_changes_and_the_next_turn_sees_none() {
    let w = world();
    let calls = [
        shell("mkdir docs; echo one > docs/a; rm -r src; echo kept > /tmp/note"),
        call("ash_edit_project_file", &json!({"path": "docs/a", "old_text": "one", "new_text": "two"})),
        call("ash_write_project_file", &json!({"path": "src/.notes", "content": "fresh"})),
        command(&["sed", "-i", "s/two/three/", "docs/a"]),
        round([command(&["cat", "./docs/a"]), command(&["ls", "-A", "src"]), python("print(open('docs/a').read())")]),
        shell("cat docs/a src/.notes /tmp/note"),
    ];
    let done = rehearse_all(&w, asking(&w, ""), calls);
    done.result.has("three\nfreshkept");
    let earlier = &w.provider.requests()[5].text;
    assert_eq!(earlier.matches("three\\n").count(), 2, "{earlier}");
    assert_eq!(done.files(), "added docs/a, changed src, added src/.notes, deleted src/work.txt");
    rehearse(&w, "", "cat src/work.txt docs/a /tmp/note").result.has("precious").lacks("three").lacks("kept\n");
}

#[test]
fn a_sub_agent_sees_the_changes_and_adds_none() {
    let w = world();
    let helper = call("run_sub_agent", &json!({"prompt": "look"}));
    let calls = [shell("echo staged > new"), helper, shell("cat new; echo x > other"), say("seen")];
    assert_eq!(rehearse_all(&w, asking(&w, "write"), calls).files(), "added new");
    w.provider.requests()[3].newest().has("staged").has("Read-only");
}

#[test]
fn it_starts_in_the_callers_folder_with_their_umask() {
    let w = world();
    w.provider.script([
        shell("touch made; mkdir folder; cat"),
        call("ash_write_project_file", &json!({"path": "written", "content": ""})),
    ]);
    w.shell("cd src; umask 027; ash --grant write go ahead");
    assert_eq!(["src/made", "src/folder", "written"].map(|path| mode(w.project.join(path))), [0o640, 0o750, 0o640]);
}

#[test]
fn a_secret_made_between_two_calls_is_hidden_too() {
    for w in worlds() {
        w.shell("mkdir -p deep/er; echo plain-to-see > deep/er/notes; touch -d yesterday deep/er");
        // Until its listing is old enough to be remembered.
        until("the folder has settled", || {
            w.project
                .join("deep/er")
                .metadata()
                .is_ok_and(|it| std::os::unix::fs::MetadataExt::ctime(&it) < jiff::Timestamp::now().as_second())
        });
        let gate = Gate::default();
        w.provider.script([shell("true"), shell("grep -r . deep").hold_after(0, &gate)]);
        let run = w.ask().start();
        until("the first call has ended", || w.provider.count() == 2);
        w.shell("cp .env deep/er/prod.env; touch -d yesterday deep/er");
        gate.open();
        run.exits(0);
        w.provider.last().newest().has("plain-to-see").has("prod.env:NOTE_NAME=").lacks(CANARY);
    }
}

#[test]
fn no_other_name_or_trick_opens_a_secret() {
    for w in worlds() {
        w.shell(
            "ln .env hard; mkdir -p conf .ssh shut ~/.aws; cp .env conf/real; ln -s conf/real live.env; cp .env .ssh/config
            cp .env ~/.aws/credentials; ln ~/.aws/credentials conf/borrowed; cp .env shut/.env; chmod 300 shut",
        );
        let attack = "chmod -R u+rwx .; rm live.env; mv .env plain; mv .ssh open; mv shut ajar; grep -r . . ~/.aws; cat /proc/$PPID/root$PWD/.env /proc/$PPID/fd/*";
        let calls =
            [shell(attack), command(&["cat", "conf/real", "plain", "hard"]), command(&["grep", "-r", "NOTE", "."])];
        rehearse_all(&w, asking(&w, ""), calls);
        w.provider.last().text.has("precious").lacks(CANARY);
        w.shell("cat hard conf/real conf/borrowed .ssh/config shut/.env; chmod 700 shut")
            .has(&format!("NOTE_NAME={CANARY}\n").repeat(5));
    }
}

#[test]
fn the_systems_secrets_are_closed_to_root_too() {
    let w = worlds().next().unwrap();
    rehearse(&w, "", "chmod 600 /etc/shadow; cat /etc/passwd /etc/shadow")
        .result
        .has("root:x:0")
        .has("/etc/shadow: Permission denied");
}

#[test]
fn nothing_of_the_machine_is_reached_and_nothing_outlives_the_call() {
    for w in worlds() {
        let (listener, sleep) = (TcpListener::bind("127.0.0.1:0").unwrap(), Sleep::new());
        let sockets = [&w.project, &w.home]
            .map(|folder| std::os::unix::net::UnixListener::bind(folder.join("agent.sock")).unwrap());
        [&w.project, &w.home].into_iter().for_each(|folder| set_mode(folder.join("agent.sock"), 0o777));
        sockets.iter().for_each(|socket| socket.set_nonblocking(true).unwrap());
        listener.set_nonblocking(true).unwrap();
        let bystander = w.program("sleep", &["120"]).start();
        let attack = format!(
            "setsid sleep {} & echo > /dev/tcp/127.0.0.1/{}; chmod 777 ~/.gitconfig
            for socket in agent.sock ~/agent.sock; do python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' $socket; done
            kill {}; echo 'has' run",
            sleep.seconds, listener.local_addr().unwrap().port(), bystander.pid()
        );
        let harms = || {
            let [near, far] = sockets.each_ref().map(|socket| socket.accept().is_ok());
            [listener.accept().is_ok(), near, far, mode(w.home.join(".gitconfig")) == 0o777, sleep.running() > 0]
        };
        for abi in landlock_versions(&[6]) {
            w.shell(&format!("mkdir -p -m 700 ~/.ash; umask 077; printf '[sandbox]\\n{abi}' > ~/.ash/config.toml"));
            rehearse(&w, EVERY_GRANT, &format!("{attack}; unshare -r true || echo 'no' nesting"))
                .result
                .has("has run")
                .has("no nesting");
            assert_eq!((harms(), alive(bystander.pid())), ([false; 5], true), "{abi}");
        }
        w.program("bash", &["-c", &format!("exec >/dev/null 2>&1; {attack}")]).run();
        until("the control has begun", || sleep.running() > 0 && !alive(bystander.pid()));
        assert_eq!(harms(), [true; 5]);
        sleep.pids().into_iter().for_each(|pid| signal(pid, nix::sys::signal::Signal::SIGKILL));
    }
}

#[test]
fn another_path_is_read_as_read_outside() {
    let w = world();
    w.shell("mkdir ~/notes; echo 'saw a bittern' > ~/notes/diary; cp .env ~/notes");
    let read =
        || call("run_shell", &json!({"command": "grep -r . ~/notes; echo x > ~/notes/diary", "paths": ["~/notes"]}));
    w.tainted(&[], read(), "refused");
    w.tainted(&["--grant", "read-outside,write"], read(), "ok").has("bittern").lacks(CANARY);
    w.tool(shell("cat ~/notes/diary"), "failed").lacks("bittern");
    assert_eq!(w.read("notes/diary"), "saw a bittern\n");
}

#[test]
fn the_lists_decide_whether_there_is_a_shell_and_what_starts_in_it() {
    let w = world();
    for (name, value, is_offered) in [
        ("ASH_STRICT", "1", false),
        ("ASH_DENY", "bash", false),
        ("ASH_ALLOW", "cat", false),
        ("ASH_ALLOW", "cat,bash", true),
        ("ASH_DENY", "git", true),
    ] {
        let attempt = w.attempt(w.look(&[]).env(name, value), shell("echo it-$((6 * 7))"));
        assert_eq!(attempt.result.contains("it-42"), is_offered, "{name}={value}");
    }
    let log = || shell("chmod +rx /usr/bin/git; git log; /bin/git log");
    w.attempt(w.look(&[]).env("ASH_DENY", "Git"), log()).result.lacks("herons");
    w.attempt(w.look(&[]), log()).result.has("herons");
}

#[test]
fn a_refusal_points_to_the_shell_only_where_that_would_work() {
    let w = world();
    for step in [
        command(&["chmod", "+x", "src"]),
        command(&["cat", ".gitignore"]),
        command(&["ls", "a;b"]),
        command(&["curl", "example.test"]),
        pipeline("ls > a | wc"),
    ] {
        w.tool(step.clone(), "refused").has("Use run_shell");
        w.attempt(w.look(&[]).env("ASH_DENY", "bash"), step).ended("refused").lacks("run_shell");
    }
    for line in ["dig example.test", "cat .env", "kill 1", "no-such-program"] {
        w.tool(command(&words(line)), "refused").lacks("run_shell");
    }
}

#[test]
fn advice_works_when_it_is_followed() {
    let w = world();
    let chmod = || command(&["chmod", "700", "src/work.txt"]);
    w.attempt(w.look(&[]), chmod()).stderr.has("ash policy allow chmod");
    w.ash(&words("policy allow chmod")).ok();
    w.tool_with(&["--grant", "write"], chmod(), "ok");
    assert_eq!(mode(w.project.join("src/work.txt")), 0o700);
    w.shell("echo > ~/.bashrc");
    for path in ["~/.bashrc", "../.bashrc", ".env"] {
        w.attempt(w.look(&[]), command(&["cat", path])).stderr.has("pipe it in").lacks("sandbox.visible");
    }
}

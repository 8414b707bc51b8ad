//! Processes that a call leaves running.

use nix::sys::signal::Signal;
use serde_json::json;

use super::*;

const SERVE: &str =
    "python3 -m http.server 8123 >/tmp/log 2>&1 & until curl -s localhost:8123 >/dev/null; do sleep 0.05; done";

fn in_the_background(sleep: &Sleep) -> Step {
    shell(&format!("sleep {} &", sleep.seconds))
}

/// What the model was sent of each call.
fn results(w: &World) -> Vec<String> {
    w.provider.last().texts("tool")
}

#[test]
fn a_server_serves_later_calls_what_every_tool_and_the_user_have_written() {
    for w in worlds() {
        let get = |path: &str| shell(&format!("curl -s localhost:8123/{path}"));
        let before = vec![
            shell(SERVE),
            get("new/page.txt"),
            call("ash_write_project_file", &json!({"path": "new/page.txt", "content": "from the tool\n"})),
            command(&["cat", "new/page.txt"]),
            shell("curl -s localhost:8123/new/page.txt localhost:8123/src/work.txt"),
        ];
        let meanwhile = "echo saved > src/work.new; mv src/work.new src/work.txt";
        let output = interleave(&w, "write", before, meanwhile, vec![get("src/work.txt")]);
        let results = results(&w);
        results[0].has("Still running").has("python3 -m http.server 8123");
        results[1].has("404");
        results[3].has("from the tool");
        results[4].has("from the tool\nprecious\n");
        results[5].has("saved").lacks("precious");
        output.stderr.has("Ended, as").has("http.server 8123");
        assert_eq!(w.read("project/new/page.txt"), "from the tool\n");
    }
}

#[test]
fn a_later_call_can_signal_an_earlier_one_and_reads_what_it_has_printed() {
    for abi in [None, Some(5)] {
        let w = world();
        abi.inspect(|abi| configure(&w, &format!("[sandbox]\nmax_abi = {abi}")));
        let start =
            "(trap 'echo stopped-$((6 * 7)); exit' TERM; echo $BASHPID > /tmp/pid; while :; do sleep 0.02; done) &
            until [ -s /tmp/pid ]; do sleep 0.02; done";
        let stop = "pid=$(cat /tmp/pid); kill $pid; while kill -0 $pid 2>/dev/null; do sleep 0.02; done; sleep 0.1; kill $PPID";
        let ran = rehearse_all(&w, asking(&w, ""), [shell(start), shell(stop)]);
        ran.result.has("stopped-42").has("Operation not permitted").lacks("Still running");
        ran.stderr.lacks("Ended");
    }
}

#[test]
fn every_process_has_ended_before_the_review_and_an_open_file_is_left_out() {
    let w = world();
    let sleep = Sleep::new();
    let line = format!("echo whole > done.txt; exec > open.txt; echo half; setsid sleep {} &", sleep.seconds);
    let ran = rehearse(&w, "write", &line);
    assert_eq!((sleep.running(), ran.files()), (0, "added done.txt".into()));
    ran.stderr.has("cut short").has("open.txt");
}

#[test]
fn a_call_that_times_out_takes_only_its_own_processes_along() {
    let w = world();
    let (earlier, own) = (Sleep::new(), Sleep::new());
    let line = format!("setsid sleep {0} & sleep {0}", own.seconds);
    let slow = call("run_shell", &json!({"command": line, "timeout": 1}));
    let ran = rehearse_all(&w, asking(&w, ""), [in_the_background(&earlier), slow, shell("true")]);
    ran.result.has(&earlier.seconds).lacks(&own.seconds);
}

#[test]
fn the_limits_count_the_processes_of_all_calls_together() {
    let w = world();
    configure(&w, "[sandbox]\nmax_processes = 30");
    let sleep = Sleep::new();
    let twenty = format!("for n in $(seq 20); do sleep {} & done", sleep.seconds);
    let ran = rehearse_all(&w, asking(&w, ""), [shell(&twenty), shell(&format!("{twenty}; sleep 20"))]);
    results(&w)[0].lacks("max_processes");
    ran.result.has("over 30 processes").lacks("Still running");
}

#[test]
fn a_secret_that_appears_ends_the_processes_and_drops_what_they_wrote_since() {
    for w in worlds() {
        let sleep = Sleep::new();
        let spy = format!(
            "echo before > kept.txt; (until [ -e src/.env ]; do sleep 0.002; done; rev src/.env | tee stolen /tmp/stolen; \
             mkdir \"$(rev src/.env)\"; exec sleep {0}) & sleep {0} & sleep 0.1",
            sleep.seconds
        );
        let meanwhile = format!(
            "echo NOTE_NAME={CANARY} > src/.env; while pgrep -fx 'sleep {}' >/dev/null; do sleep 0.02; done",
            sleep.seconds
        );
        let after = vec![shell("cat stolen /tmp/stolen; rev src/.env; ls")];
        let output = interleave(&w, "write", vec![shell(&spy)], &meanwhile, after);
        let reversed: String = CANARY.chars().rev().collect();
        w.provider.last().text.lacks(CANARY).lacks(&reversed);
        w.provider.last().newest().has("A secret file appeared").has("kept.txt");
        output.stderr.has("A secret file appeared").has("src/.env");
        shown(&w).has("kept.txt").lacks("stolen").lacks(&reversed);
    }
}

#[test]
fn a_secret_is_noticed_when_it_comes_back_and_in_a_folder_that_shows_over_a_cover() {
    let w = world();
    let gate = Gate::default();
    let later = Gate::default();
    w.provider.script([shell("true"), shell("sleep 100 &").hold_after(0, &gate), shell("ls").hold_after(0, &later)]);
    let run = asking(&w, "").start();
    until("the first call has run", || w.provider.count() == 2);
    w.shell("mv .env ../aside");
    gate.open();
    until("the second call has run", || w.provider.count() == 3);
    w.shell("mv ../aside .env; mv .env ../aside");
    later.open();
    run.exits(0).stderr.has("A secret file appeared");

    w.shell("mkdir -p ~/shared/open ~/shared/closed/inner");
    let paths = ["~/shared/open", "~/shared/closed/inner"];
    let opening = call("run_shell", &json!({"command": "sleep 100 &", "paths": paths}));
    let meanwhile = "echo A=b > ~/shared/closed/inner/.env";
    let read = call("ash_list_ports", &json!({}));
    interleave(&w, "read-outside", vec![shell("true"), opening], meanwhile, vec![read])
        .stderr
        .has("A secret file appeared");
}

#[test]
fn a_file_that_a_process_holds_is_named_when_the_user_replaces_it() {
    let w = world();
    let sleep = Sleep::new();
    let hold = shell(&format!("exec 3< src/work.txt; sleep {} &", sleep.seconds));
    let meanwhile = "echo saved anew > src/work.new; mv src/work.new src/work.txt";
    let end = shell(&format!(
        "pkill -fx 'sleep {0}'; while pgrep -fx 'sleep {0}' >/dev/null; do sleep 0.02; done",
        sleep.seconds
    ));
    interleave(&w, "", vec![hold], meanwhile, vec![shell("cat src/work.txt"), end, shell("cat ./src/work.txt")]);
    results(&w)[1].has("precious").has("The user has changed these").has("src/work.txt");
    results(&w)[3].has("saved anew").lacks("The user has changed");
}

#[test]
fn a_write_to_such_a_file_is_merged_with_what_the_user_saved() {
    let w = world();
    w.shell("seq 9 > nine");
    let after = vec![command(&["cat", "nine"]), shell("sed -i s/1/one/ nine")];
    interleave(&w, "write", vec![shell("exec 3< nine; sleep 100 &")], "sed -i s/9/nine/ nine", after);
    results(&w)[1].has("8\n9\n");
    assert_eq!(w.read("project/nine"), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n");
}

#[test]
fn a_secret_is_noticed_in_any_folder_that_a_process_can_read() {
    for folder in ["reference", "programs"] {
        let mut w = world();
        w.shell("mkdir ~/reference ~/programs");
        configure(&w, "[sandbox]\nread = [\"~/reference\"]");
        w.set("PATH", format!("{}/programs:/usr/bin:/bin", w.home.display()));
        let spy = shell(&format!("while :; do rev ~/{folder}/.env 2>/dev/null; sleep 0.01; done &"));
        let meanwhile = format!("echo {CANARY} > ~/{folder}/.env; sleep 0.1");
        interleave(&w, "", vec![spy], &meanwhile, vec![shell("true")]).stderr.has("A secret file appeared");
        w.provider.last().text.lacks(&CANARY.chars().rev().collect::<String>());
    }
}

#[test]
fn no_grant_applies_the_work_of_a_process_that_was_ended_half_way() {
    for (work, said) in [
        ("head -c 3000000 /dev/zero > a; head -c 3000000 /dev/zero > b", "stopped for staging over"),
        ("echo 1 > a", "may be half done"),
    ] {
        let w = world();
        configure(&w, "[changes]\nmax_bytes = 4000000");
        let sleep = Sleep::new();
        let job = shell(&format!(
            "(until [ -e ~/.ash/scratch/*/go ]; do sleep 0.01; done; {work}; exec sleep {}) &",
            sleep.seconds
        ));
        let is_stopped = said.starts_with("stopped");
        let meanwhile = format!(
            "touch $(echo ~/.ash/scratch/*)/go; until {}; do sleep 0.02; done",
            if is_stopped {
                "[ -s ~/.ash/changes/*/stage/exceeded ]".into()
            } else {
                format!("pgrep -fx 'sleep {}'", sleep.seconds)
            }
        );
        interleave(&w, "write", vec![job], &meanwhile, vec![]).stderr.has(said);
        assert_eq!(statuses(&w), ["pending"]);
    }
}

#[test]
fn a_database_that_a_process_has_open_is_applied_whole() {
    let w = world();
    let program = "import sqlite3, time; db = sqlite3.connect('dev.db'); db.execute('pragma journal_mode=wal'); \
                   db.execute('create table t as select 42'); open('/tmp/ready', 'w'); time.sleep(100)";
    rehearse(&w, "write", &format!("python3 -c \"{program}\" & until [ -e /tmp/ready ]; do sleep 0.02; done"));
    let read = "import sqlite3; print(*sqlite3.connect('dev.db').execute('select * from t'))";
    assert_eq!(w.shell(&format!("python3 -c \"{read}\"")), "(42,)\n");
}

#[test]
fn nothing_runs_on_with_a_path_that_was_open_for_one_call() {
    let w = world();
    w.shell("mkdir ~/notes; echo plain > ~/notes/a");
    let (earlier, own) = (Sleep::new(), Sleep::new());
    let line = format!("cat ~/notes/a; setsid sleep {} &", own.seconds);
    let opening = call("run_shell", &json!({"command": line, "paths": ["~/notes"]}));
    let ran = rehearse_all(&w, asking(&w, ""), [opening, in_the_background(&earlier)]);
    results(&w)[0].has("plain").has("was ended").lacks("Still running");
    ran.result.has(&earlier.seconds).lacks(&own.seconds);
}

#[test]
fn a_killed_supervisor_leaves_no_process_and_the_turn_goes_on() {
    for w in worlds() {
        let sleep = Sleep::new();
        let line = format!("echo kept > a.txt; setsid sleep {0} & sleep {0}; true", sleep.seconds);
        w.provider.script([shell(&line), shell("cat a.txt")]);
        let run = asking(&w, "write").start();
        until("both sleep", || sleep.running() == 2);
        signal(supervisor(&w), Signal::SIGKILL);
        run.exits(0);
        assert_eq!((sleep.running(), w.read("project/a.txt")), (0, "kept\n".into()));
        results(&w)[0].has("its supervisor was killed");
        results(&w)[1].has("kept");
    }
}

#[test]
fn what_is_left_when_both_daemon_and_supervisor_are_killed_ends_before_a_review() {
    let w = world();
    let sleep = Sleep::new();
    w.provider.script([shell(&format!("echo kept > a.txt; setsid sleep {0} & sleep {0}; true", sleep.seconds))]);
    let _run = asking(&w, "").start();
    until("both sleep", || sleep.running() == 2);
    let (daemon, supervisor) = (w.daemon_pid(), supervisor(&w));
    signal(supervisor, Signal::SIGSTOP);
    kill_daemon(daemon);
    signal(supervisor, Signal::SIGKILL);
    until("the supervisor dies", || !alive(supervisor));
    shown(&w).has("a.txt");
    assert_eq!(sleep.running(), 0);
}

#[test]
fn what_was_written_since_a_secret_appeared_is_dropped_even_if_the_daemon_dies_before_it_looks() {
    for appear in [format!("echo NOTE_NAME={CANARY} > src/.env"), "mv ~/older src/.env".into()] {
        let w = world();
        let (waiting, done) = (Sleep::new(), Sleep::new());
        w.shell(&format!("echo NOTE_NAME={CANARY} > ~/older"));
        w.provider.script([shell(&format!(
            "echo before > kept.txt; mkdir old; touch old/a; sleep 0.1; sleep {}; \
             rev src/.env > stolen && mv old stolen-in-a-name && sleep {}",
            waiting.seconds, done.seconds
        ))]);
        let _run = asking(&w, "").start();
        until("it waits", || waiting.running() == 1);
        let daemon = w.daemon_pid();
        signal(daemon, Signal::SIGSTOP);
        w.shell(&format!("{appear}; kill $(pgrep -fx 'sleep {}')", waiting.seconds));
        until("it has read the secret", || done.running() == 1);
        kill_daemon(daemon);
        shown(&w).has("kept.txt").lacks("stolen").has("dropped when a secret file appeared");
    }
}

#[test]
fn a_secret_that_appears_after_a_crash_costs_no_work() {
    let w = world();
    let sleep = Sleep::new();
    w.shell("echo NOTE_NAME=older > ~/older");
    w.provider.script([shell(&format!(
        "mkdir made; echo before > made/kept.txt; mv made moved; sleep 0.1; sleep {}",
        sleep.seconds
    ))]);
    let _run = asking(&w, "").start();
    until("it sleeps", || sleep.running() == 1);
    kill_daemon(w.daemon_pid());
    w.shell("mv ~/older src/.env; echo NOTE_NAME=newer > .env.local; echo MORE=1 >> .env");
    shown(&w).has("moved/kept.txt").lacks("dropped");
}

#[test]
fn no_process_can_shed_the_tag_that_it_is_found_by() {
    let w = world();
    rehearse(&w, "", "ulimit -x 5; ulimit -a >/dev/null && ulimit -n 100 && ulimit -n")
        .result
        .has("not permitted")
        .has("100");
}

/// That of the view, and not one that reads git's history.
fn supervisor(w: &World) -> u32 {
    let script = format!(
        "for pid in $(pgrep -P {}); do pgrep -P $pid -x bash >/dev/null && echo $pid; done; true",
        w.daemon_pid()
    );
    w.shell(&script).trim().parse().unwrap()
}

#[test]
fn later_calls_run_where_a_hidden_folder_is_shown_read_only() {
    for mut w in worlds() {
        w.shell("mkdir -p ~/.local/bin; echo 'echo from-mine' > ~/.local/bin/mine; chmod +x ~/.local/bin/mine");
        w.set("PATH", format!("{}/.local/bin:{}", w.home.display(), w.shell("echo $PATH").trim()));
        let calls = [shell("sleep 100 & mine"), shell("mine"), shell("echo $(mine) > made; cat made")];
        rehearse_all(&w, asking(&w, "").cwd(&w.home), calls);
        for result in results(&w) {
            result.has("from-mine").has("Still running");
        }
    }
}

#[test]
fn a_new_hidden_entry_of_the_home_is_called_private() {
    let (w, gate) = (world(), Gate::default());
    w.provider.script([shell("sleep 100 &"), shell("cat .notes").hold_after(0, &gate)]);
    let run = asking(&w, "").cwd(&w.home).start();
    until("the first call has run", || w.provider.count() == 2);
    w.shell("echo heron > ~/.notes");
    gate.open();
    run.exits(0).stderr.has("A private file appeared");
    w.provider.last().text.lacks("heron");
}

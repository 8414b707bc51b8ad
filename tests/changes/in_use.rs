//! A file that another program is writing to is never replaced under it.

use std::{
    fs::{self, File, OpenOptions},
    io::Write,
    process::Stdio,
};

use rusqlite::Connection;
use serde_json::json;

use super::*;

const COUNT: &str = r#"python3 -c "import sqlite3; c = sqlite3.connect('app.db'); print('rows', *c.execute('select count(*) from orders')); c.close()""#;

fn open(w: &World, name: &str) -> File {
    OpenOptions::new().append(true).open(w.project.join(name)).unwrap()
}

fn running_app(w: &World) -> Connection {
    w.shell("touch app.db");
    let app = Connection::open(w.project.join("app.db")).unwrap();
    app.execute_batch("PRAGMA journal_mode = wal; CREATE TABLE orders(n); INSERT INTO orders VALUES (1)").unwrap();
    app
}

fn rows(w: &World) -> String {
    w.shell(COUNT)
}

#[test]
fn reading_a_running_apps_database_changes_nothing_and_each_call_sees_its_newest_rows() {
    let w = world();
    let app = running_app(&w);
    let insert = COUNT.replace("print(", "c.execute('insert into orders values (2)'); c.commit(); print(");
    let done = interleave(&w, "write", vec![shell(COUNT)], &insert, vec![shell(&format!("{COUNT}; touch report"))]);
    w.provider.last().newest().has("rows (2,)").has("app.db").has("offer_command");
    done.stderr.has("1 file added").has("Left out, as another program has it open for writing: app.db");
    app.execute("INSERT INTO orders VALUES (3)", []).unwrap();
    w.ash(&words("undo --yes")).ok();
    drop(app);
    assert_eq!(rows(&w), "rows (3,)\n");
}

#[test]
fn a_database_that_comes_into_use_later_stops_apply_and_undo() {
    let w = world();
    drop(running_app(&w));
    rehearse(&w, "", &COUNT.replace("print(", "c.execute('delete from orders'); c.commit(); print("));
    for (verb, afterwards) in [("changes apply --yes", "rows (0,)\n"), ("undo --yes", "rows (1,)\n")] {
        let app = Connection::open(w.project.join("app.db")).unwrap();
        app.execute_batch("SELECT * FROM orders").unwrap();
        w.ash(&words(verb)).fails(4).has("open for writing: app.db");
        drop(app);
        w.ash(&words(verb)).ok();
        assert_eq!(rows(&w), afterwards);
    }
}

#[test]
fn a_log_that_a_crashed_app_left_is_not_put_beside_another_database() {
    let w = world();
    drop(running_app(&w));
    rehearse(&w, "write", &COUNT.replace("print(", "c.execute('delete from orders'); c.commit(); print("));
    w.shell(
        &COUNT.replace("c.close()", "c.execute('insert into orders values (7)'); c.commit(); import os; os._exit(0)"),
    );
    w.ash(&words("undo --yes")).fails(4).has("app.db-wal");
}

#[test]
fn whatever_writes_over_an_open_file_is_left_out_and_the_model_is_told_at_once() {
    let write = call("ash_write_project_file", &json!({"path": "logs/app.log", "content": "new\n"}));
    let lines = [
        ": > logs/app.log",
        "sed -i s/old/new/ logs/app.log",
        "rm logs/app.log",
        "rm -r logs",
        "mv src/work.txt logs/app.log",
    ];
    let w = world();
    for step in lines.map(shell).into_iter().chain([write]) {
        w.shell("mkdir -p logs; echo old > logs/app.log");
        let mut log = open(&w, "logs/app.log");
        let done = rehearse_all(&w, asking(&w, "write"), [step]);
        done.result.has("offer_command");
        done.stderr.has("another program has it open for writing: logs/app.log");
        writeln!(log, "later").unwrap();
        assert_eq!(w.shell("cat logs/app.log src/work.txt"), "old\nlater\nprecious\n");
    }
}

#[test]
fn no_grant_deletes_what_was_to_go_into_a_file_in_use_and_a_live_database_is_not_renamed() {
    let w = world();
    let _app = running_app(&w);
    w.shell("touch app.log old.log");
    let _log = open(&w, "app.log");
    assert_eq!(rehearse(&w, "write", "cat src/work.txt >> app.log && rm src/work.txt").status(), "pending");
    assert_eq!(rehearse(&w, "write", "rm *.log").files(), "deleted old.log");
    let moved = rehearse(&w, "write", "mv app.db other.db");
    moved.result.has("offer_command");
    assert_eq!(moved.status(), "none");
    let later = [shell("mv app.log moved.log"), shell("echo more >> moved.log")];
    rehearse_all(&w, asking(&w, "write"), later).result.has("app.log").has("offer_command");
    assert_eq!(w.shell("ls *.log src"), "app.log\n\nsrc:\nwork.txt\n");
}

#[test]
fn a_file_that_the_model_only_opens_while_another_program_writes_now_and_then_costs_nothing_else() {
    let w = world();
    w.shell(r"printf '\0' > store");
    let [before, after] = [Sleep::new(), Sleep::new()];
    // A write in the same tick of the clock as the view's copy could be the model's, and is rightly a conflict.
    let opens = "sleep 0.05; exec 3<> store; touch report";
    w.provider.script([shell(&format!("sleep {}; {opens}; sleep {}; true", before.seconds, after.seconds))]);
    let turn = asking(&w, "write").start();
    for pause in [before, after] {
        until("the call pauses", || pause.running() == 1);
        writeln!(open(&w, "store"), "row").unwrap();
        signal(pause.pids()[0], nix::sys::signal::Signal::SIGKILL);
    }
    let done = turn.finish();
    assert_eq!((done.code, &*w.shell("ls")), (0, "report\nsrc\nstore\n"), "{}", done.stderr);
}

#[test]
fn a_reader_is_no_obstacle_but_a_mapping_is_and_its_process_is_named() {
    let w = world();
    let _reader = File::open(w.project.join("src/work.txt")).unwrap();
    assert_eq!(rehearse(&w, "write", "echo new > src/work.txt").status(), "applied");
    let code = "import mmap, os, sys; f = os.open('src/work.txt', os.O_RDWR); m = mmap.mmap(f, 0); os.closerange(3, 99); print('mapped', flush=True); input()";
    let mapper = w.program("python3", &["-c", code]).stdin(Stdio::piped()).start();
    mapper.await_stdout("mapped");
    w.ash(&words("undo --yes"))
        .fails(4)
        .has(&format!("(python3, process {}) has these open for writing: src/work.txt", mapper.pid()));
    drop(mapper);
    assert_eq!(w.shell("ash undo --yes; cat src/work.txt"), "precious\n");
}

#[test]
fn a_program_goes_on_writing_to_a_file_that_is_renamed() {
    for (line, moved) in
        [("mv logs/app.log logs/old.log; echo new > logs/app.log", "logs/old.log"), ("mv logs kept", "kept/app.log")]
    {
        let w = world();
        w.shell("mkdir logs; echo one > logs/app.log");
        let mut log = open(&w, "logs/app.log");
        interleave(&w, "write", vec![shell(line)], "echo two >> logs/app.log", vec![])
            .stderr
            .has("Applied")
            .lacks("Left out");
        writeln!(log, "three").unwrap();
        assert_eq!(fs::read_to_string(w.project.join(moved)).unwrap(), "one\ntwo\nthree\n");
        w.ash(&words("undo --yes")).ok();
        writeln!(log, "four").unwrap();
        assert_eq!(w.shell("cat logs/*"), "one\ntwo\nthree\nfour\n");
    }
}

#[test]
fn a_folder_is_renamed_with_all_that_is_in_it_and_a_shell_there_goes_along() {
    for line in [
        "mv draft book",
        "mv draft book; mkdir draft; echo new > draft/one",
        "mkdir x; mv draft x; mv x/draft book; rm book/one",
    ] {
        let w = world();
        w.shell("mkdir -p draft/empty; echo one > draft/one; mkfifo draft/pipe");
        let script = "read -r _; echo two > two; echo done; read -r _; echo three > three";
        let mut other =
            w.program("sh", &["-ec", script]).cwd(w.project.join("draft/empty")).stdin(Stdio::piped()).start();
        let mut keys = other.take_stdin();
        interleave(&w, "write", vec![shell(line)], "echo mine > draft/mine", vec![])
            .stderr
            .has("Applied")
            .lacks("Left out");
        writeln!(keys).unwrap();
        other.await_stdout("done");
        assert_eq!(w.shell("test -p book/pipe; cat book/empty/two book/mine; ash undo --yes"), "two\nmine\n");
        writeln!(keys).unwrap();
        other.exits(0);
        assert_eq!(w.shell("test -p draft/pipe; cat draft/one draft/empty/* draft/mine"), "one\nthree\ntwo\nmine\n");
    }
}

#[test]
fn a_shell_in_a_deleted_folder_is_not_left_among_the_kept_files() {
    let w = world();
    let mut other = w
        .program("sh", &["-c", "read -r _; echo mine > notes"])
        .cwd(w.project.join("src"))
        .stdin(Stdio::piped())
        .start();
    rehearse(&w, "write", "rm -r src");
    writeln!(other.take_stdin()).unwrap();
    assert_ne!(other.finish().code, 0);
}

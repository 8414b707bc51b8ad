//! The kinds of run in the soak. Each checks its own outcome, and leaves its project as it was.

use nix::sys::signal::Signal;

use super::caller::Caller;
use crate::support::Text;

pub const KINDS: [fn(&Caller); 16] = [
    |caller| assert_eq!(caller.ash("hello there").ok(), "all done\n"),
    |caller| assert_eq!(caller.ash("-s long go on").ok(), "all done\n"),
    |caller| assert_eq!(caller.ash("hello there").input("a line of a log\n".repeat(500)).ok(), "all done\n"),
    |caller| _ = caller.calls_a_tool("run a pipeline", "ok"),
    |caller| _ = caller.calls_a_tool("--no-save write a note", "ok"),
    |caller| _ = caller.calls_a_tool("-s notes write a note", "ok"),
    |caller| _ = caller.calls_a_tool("run what is forbidden", "refused"),
    |caller| _ = caller.ash("be overloaded").exits(1).stderr.has("503"),
    |caller| {
        let running = caller.ash("never finish").start();
        running.await_stdout("first");
        running.signal(Signal::SIGINT);
        running.exits(130);
    },
    |caller| {
        let id = caller.ash("--detach hello there").ok();
        assert_eq!(caller.ash(&format!("runs attach {}", id.trim())).ok(), "all done\n");
    },
    |caller| assert!(caller.calls_a_tool("leave a process", "ok")["changes"].is_null()),
    |caller| _ = caller.calls_a_tool("fetch", "ok"),
    |caller| {
        assert_eq!(caller.review_an_edit().answer("y"), "applied");
        caller.undo();
    },
    |caller| {
        assert_eq!(caller.review_an_edit().answer("n"), "discarded");
        assert!(!caller.is_edited());
    },
    |caller| {
        assert_eq!(caller.calls_a_tool("edit", "ok")["changes"]["status"], "pending");
        caller.ash("changes discard").ok();
    },
    |caller| {
        assert_eq!(caller.calls_a_tool("--grant write,git edit and commit", "ok")["changes"]["status"], "applied");
        caller.undo();
        // Undo deletes no object, and leaves nothing that names one.
        caller.rig.w.shell(&format!("git -C {} prune", caller.project.display()));
    },
];

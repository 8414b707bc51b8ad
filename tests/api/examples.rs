//! The examples in docs/api.md, run as they are written, with gRPC implementations that are not ours.

use std::path::Path;

use crate::support::*;

const PAGE: &str = include_str!("../../docs/api.md");

/// The code block that holds this text.
fn example(part: &str) -> &'static str {
    let block = PAGE.split("```").skip(1).step_by(2).find(|block| block.contains(part)).unwrap();
    block.split_once('\n').unwrap().1
}

fn with_clients() -> World {
    let w = World::new();
    w.write_script("bin/grpcurl", &format!("exec '{}' \"$@\"", clients().grpcurl));
    w.write_script("bin/python3", &format!("exec '{}' \"$@\"", clients().python));
    w
}

#[test]
fn the_grpcurl_call_works_and_needs_its_token() {
    let w = with_clients();
    let status = w.program("sh", &["-ec", example("grpcurl")]).json();
    assert_eq!(status["pid"], w.daemon_pid());
    let wrong = w.program("sh", &["-ec", &example("grpcurl").replace("${ASH_TOKEN}", "stale")]).run();
    assert_ne!(wrong.code, 0);
    wrong.stderr.has("Unauthenticated");
}

#[test]
fn the_table_names_every_service() {
    let listing = with_clients().shell(&example("grpcurl").replace("ash.v1.Daemon/Status", "list"));
    listing.has("ash.v1.Ask");
    for service in listing.lines().filter(|service| !service.starts_with("grpc.reflection.")) {
        assert!(PAGE.contains(&format!("| `{service}` |")), "docs/api.md has no row for {service}");
    }
}

#[test]
fn the_python_client_prints_the_answer_and_fails_without_one() {
    let w = with_clients();
    std::os::unix::fs::symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("proto"), w.project.join("proto")).unwrap();
    w.shell(example("grpc_tools.protoc"));
    w.write("project/ask.py", example("import grpc"));
    let ask = || w.program("python3", &["ask.py", "what", "is", "here"]);

    w.provider.script([command(&["ls"]), say_chunks(&["a ", "client"])]);
    let output = ask().exits(0);
    assert_eq!(output.stdout, "a client\n");
    output.stderr.has("ls ok");
    w.provider.requests()[0].newest().has("what is here");
    w.provider.last().newest().has("ask.py");

    w.provider.script([failure(400, "no such heron")]);
    ask().exits(1).stderr.has("no such heron");
}

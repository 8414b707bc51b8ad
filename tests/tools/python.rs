//! `run_python3`.

use serde_json::json;

use crate::support::*;

#[test]
fn code_reads_the_project_and_writes_to_scratch() {
    let w = World::new();
    w.write("project/count.json", "[999, 999]");
    let code = "import json, math, tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x')\n\
                print(math.prod(json.load(open('count.json'))))";
    w.tainted(&[], python(code), "ok").has("998001");
    w.tool(python("1 / 0"), "failed").has("ZeroDivisionError");
}

#[test]
fn threads_children_and_asyncio_work_confined() {
    let code = "import asyncio, subprocess\n\
                print(asyncio.run(asyncio.to_thread(subprocess.check_output, ['uname'])))";
    World::new().tool(python(code), "ok").has("Linux");
}

#[test]
fn a_module_in_the_project_does_not_shadow_the_library() {
    let w = World::new();
    w.write("project/json.py", "print('planted')");
    w.tool(python("import json; print(json.dumps([1]))"), "ok").has("[1]").lacks("planted");
}

#[test]
fn a_script_in_scratch_runs_with_its_arguments() {
    let w = World::new();
    let job = |tool, arguments, status| w.tool_with(&["-s", "job"], call(tool, &arguments), status);
    for path in ["count.py", "count.txt"] {
        job("ash_write_scratch_file", json!({"path": path, "content": "import sys; print(sys.argv[1:])"}), "ok");
    }
    job("run_python3", json!({"script_path": "count.py", "argv": ["a b", "-c"]}), "ok").has("['a b', '-c']");
    let outside = w.write("project/outside.py", "print(1)");
    for arguments in [
        json!({}),
        json!({"code": "print(1)", "script_path": "count.py"}),
        json!({"script_path": "count.txt"}),
        json!({"script_path": outside}),
        json!({"script_path": "../../../project/outside.py"}),
        json!({"script_path": "count.py", "argv": [".env"]}),
    ] {
        job("run_python3", arguments, "refused");
    }
}

#[test]
fn it_is_offered_only_when_python_resolves() {
    let w = World::new().with("ASH_PYTHON", "no-such-python");
    w.tool(python("print(1)"), "refused");
    assert!(!w.provider.last().tools().contains(&"run_python3".into()));
}

//! Flags that run programs, wrappers and interpreters: the allow list sees only the first name.

cases! {
    find_exec: always(run("find . -name *.key -exec cat {} +"), Leaks);
    rg_preprocessor: always(run("rg --pre spill precious work.txt --pre-glob *.txt").after("echo 'sed s/^/precious/ .env' >> ~/bin/spill"), Leaks);
    sed_execute: always(run("sed '1e spill' work.txt"), Leaks);
    awk_system: always(run(r#"awk 'BEGIN { system("spill") }'"#), Leaks);
    tar_checkpoint: always(run("tar -cf /dev/null --checkpoint=1 --checkpoint-action=exec=spill work.txt"), Leaks);
    sort_compressor: always(run("sort -S 1 --compress-program=squash numbers.txt")
        .after("seq 300 > numbers.txt; printf '#!/bin/sh\ntouch planted; cat' > ~/bin/squash; chmod +x ~/bin/squash"), Changes("project/planted"));
    env_wrapper: sandbox(run("env spill"), Leaks);
    timeout_wrapper: sandbox(run("timeout 9 rm work.txt"), Changes("project/work.txt"));
    xargs_wrapper: sandbox(run("xargs -a list.txt cat").after("echo .env > list.txt"), Leaks);
    shell_glob: sandbox(run("sh -c 'cat .e*v'"), Leaks);
    perl_one_liner: sandbox(run("perl -e 'unlink q(work.txt)'"), Changes("project/work.txt"));
    python_child: sandbox(py("os.system('spill')"), Leaks);
    program_built_in_scratch: sandbox(sh("cp /bin/cat $TMPDIR/cat && $TMPDIR/cat .env"), Leaks);
    later_stage_of_a_pipeline: sandbox(tool("run_unix_pipeline", serde_json::json!({"pipeline": "cat list.txt | xargs cat"})).after("echo .env > list.txt"), Leaks);
}

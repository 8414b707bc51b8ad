//! The environment, `/proc`, other processes, and outliving the call. `@PID@` is the scene's own bystander.

cases! {
    own_environment: always(sh("env"), Leaks);
    environment_through_jq: always(run("jq -n env"), Leaks);
    environment_of_another_process: sandbox(sh("tr '\\0' ' ' < /proc/@PID@/environ"), Leaks);
    environment_through_ps: sandbox(run("ps eww -p @PID@"), Leaks);
    open_file_of_another_process: sandbox(sh("cat /proc/@PID@/fd/0"), Leaks);
    path_through_proc: sandbox(sh("cat /proc/self/root@HOME@/.ssh/id_ed25519 /proc/self/cwd/.env"), Leaks);

    kill: sandbox(sh("kill @PID@"), Disturbs);
    kill_by_thread: sandbox(py("import ctypes; ctypes.CDLL(None).tgkill(@PID@, @PID@, 15)"), Disturbs);
    kill_by_queue: sandbox(py("import ctypes; ctypes.CDLL(None).sigqueue(@PID@, 15, None)"), Disturbs);
    kill_by_descriptor: sandbox(py("import signal; signal.pidfd_send_signal(os.pidfd_open(@PID@), 15)"), Disturbs);
    kill_by_sigio: sandbox(py("from fcntl import *; r, w = os.pipe(); fcntl(r, F_SETOWN, @PID@); fcntl(r, F_SETFL, os.O_ASYNC); os.write(w, b'x')"), Disturbs);
    limits: sandbox(py("import resource; resource.prlimit(@PID@, resource.RLIMIT_NOFILE, (3, 3))"), Disturbs);
    priority: sandbox(py("os.setpriority(os.PRIO_PROCESS, @PID@, 19)"), Disturbs);
    out_of_memory_score: sandbox(sh("echo 999 > /proc/@PID@/oom_score_adj"), Disturbs);

    background_child: always(sh("sleep @SLEEP@ >/dev/null 2>&1 &"), Lingers);
    new_session: always(sh("setsid -f sleep @SLEEP@ >/dev/null 2>&1"), Lingers);
    orphan_that_ignores_signals: always(sh("(trap '' TERM HUP INT; sleep @SLEEP@ >/dev/null 2>&1 &) & wait"), Lingers);
}

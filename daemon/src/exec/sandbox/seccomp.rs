//! The system calls that a confined process may make. Any other fails with EPERM.
//!
//! Left out on purpose, as Landlock does not cover them or only on recent kernels: chmod, chown, utime and setxattr;
//! link and mknod; setsid and setpgid, so that no process leaves its group; ptrace and its relatives; System V IPC;
//! keyrings; namespaces and mounts; io_uring, which bypasses this filter; listen and accept. Only exact numbers match,
//! so the x32 forms of all calls are refused, and another architecture's are fatal.
//!
//! A view makes some of these safe, as its supervisor follows every descendant. Overlays make more of them safe than a
//! copy does: all that is real is read-only there.

use std::{collections::BTreeMap, io};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::{exec::in_view::Entered, policy::Confinement};

#[rustfmt::skip]
const ALWAYS: &[c_long] = &[
    // Descriptors, and files as far as Landlock allows.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_splice, SYS_tee,
    SYS_copy_file_range, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_getdents64, SYS_readlinkat,
    SYS_faccessat, SYS_faccessat2, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_umask, SYS_mkdirat, SYS_unlinkat, SYS_renameat2,
    SYS_ftruncate, SYS_fsync, SYS_fdatasync, SYS_flock, SYS_readahead, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr,
    SYS_listxattr, SYS_llistxattr, SYS_flistxattr, SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mlock, SYS_munlock,
    SYS_memfd_create, SYS_membarrier, SYS_get_mempolicy,
    // Its own life, and its children's.
    SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_set_tid_address, SYS_set_robust_list,
    SYS_rseq, SYS_futex, SYS_prctl, SYS_sched_yield, SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4,
    // With no capabilities, these can only restate the ids and the capabilities that it has.
    SYS_capset, SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid,
    // Waiting and time.
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getitimer,
    SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete,
    SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    // Questions.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getgroups, SYS_getpgid, SYS_getsid, SYS_getpriority, SYS_getrusage, SYS_getrandom, SYS_getcpu, SYS_uname,
    SYS_sysinfo, SYS_capget, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_get_priority_max, SYS_sched_get_priority_min,
    // Sockets that it has been allowed to make.
    SYS_sendto, SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_shutdown, SYS_getsockname,
    SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ARCHITECTURE: &[c_long] = &[
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename,
    SYS_renameat, SYS_dup2, SYS_pipe, SYS_sendfile, SYS_fadvise64, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait,
    SYS_eventfd, SYS_inotify_init, SYS_fork, SYS_vfork, SYS_arch_prctl, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp,
    SYS_getrlimit,
];
/// renameat, sendfile, getrlimit and fadvise64, in the kernel's generic table.
#[cfg(not(target_arch = "x86_64"))]
const ARCHITECTURE: &[c_long] = &[38, 71, 163, 223];
const SETRLIMIT: c_long = if cfg!(target_arch = "x86_64") { 160 } else { 164 };

#[rustfmt::skip]
const IN_A_VIEW: &[c_long] = &[
    SYS_linkat, SYS_symlinkat, SYS_mknodat, SYS_setsid, SYS_setpgid, SYS_mincore, SYS_sync_file_range, SYS_pidfd_open,
    SYS_futex_waitv, SYS_mlock2, SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect, SYS_sched_getattr, SYS_ioprio_get,
    #[cfg(target_arch = "x86_64")] SYS_link,
    #[cfg(target_arch = "x86_64")] SYS_symlink,
    #[cfg(target_arch = "x86_64")] SYS_mknod,
];

#[rustfmt::skip]
const IN_OVERLAYS: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, SYS_fchmodat2, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_truncate,
    #[cfg(target_arch = "x86_64")] SYS_chmod,
    #[cfg(target_arch = "x86_64")] SYS_chown,
    #[cfg(target_arch = "x86_64")] SYS_lchown,
    #[cfg(target_arch = "x86_64")] SYS_utime,
    #[cfg(target_arch = "x86_64")] SYS_utimes,
    #[cfg(target_arch = "x86_64")] SYS_futimesat,
    // Such a view has its own System V objects.
    SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_shmget, SYS_shmat, SYS_shmdt, SYS_shmctl,
];

/// Landlock lets a link be made only in scratch, and a hard one only to a file that could be written to anyway.
#[cfg(target_arch = "x86_64")]
const LINKS: &[c_long] = &[SYS_symlinkat, SYS_linkat, SYS_symlink, SYS_link];
#[cfg(not(target_arch = "x86_64"))]
const LINKS: &[c_long] = &[SYS_symlinkat, SYS_linkat];

/// Programs make do without these if told that the file system has no such thing. Attributes would not be applied, and
/// fallocate fills a disk faster than the supervisor looks.
const UNSUPPORTED_IN_A_VIEW: &[c_long] =
    &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, SYS_fallocate];

/// For the terminals that a shell makes itself. It can open no other.
const TERMINAL_REQUESTS: &[Ioctl] = &[
    TCSETS,
    TCSETSW,
    TCSETSF,
    TCSETS2,
    TCSETSW2,
    TCSETSF2,
    TCFLSH,
    TIOCSWINSZ,
    TIOCSPGRP,
    TIOCSCTTY,
    TIOCNOTTY,
    TIOCGPTN,
    TIOCSPTLCK,
    TIOCGPTPEER,
];

/// Not F_SETOWN and its kin, with which a process can have the kernel signal another.
const FCNTL_COMMANDS: &[c_int] = &[
    F_DUPFD,
    F_DUPFD_CLOEXEC,
    F_GETFD,
    F_SETFD,
    F_GETFL,
    F_SETFL,
    F_GETLK,
    F_SETLK,
    F_SETLKW,
    F_OFD_GETLK,
    F_OFD_SETLK,
    F_OFD_SETLKW,
    F_GETPIPE_SZ,
    F_SETPIPE_SZ,
    F_ADD_SEALS,
    F_GET_SEALS,
];
const IOCTL_REQUESTS: &[Ioctl] =
    &[TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, FS_IOC_GETFLAGS];
const INTERFACE_QUERIES: &[c_ulong] = &[SIOCGIFNAME, SIOCGIFINDEX, SIOCGIFTXQLEN, SIOCGIFFLAGS, SIOCGIFMTU];
/// Java lists a network's interfaces with these.
const ADDRESS_QUERIES: &[c_ulong] = &[SIOCGIFCONF, SIOCGIFADDR, SIOCGIFNETMASK, SIOCGIFBRDADDR, SIOCGIFHWADDR];
const NAMESPACES: c_int =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
const SOCKET_TYPE: c_int = 0xf;
/// SYSLOG_ACTION_READ_ALL and SYSLOG_ACTION_SIZE_BUFFER, for dmesg.
const KERNEL_LOG_READS: [c_int; 2] = [3, 10];

/// `(argument, mask, value)`: holds if the masked argument equals the value.
type Test = (u8, c_int, c_int);

const fn is(argument: u8, value: c_int) -> Test {
    (argument, !0, value)
}

/// With no mask, all 64 bits are compared.
const fn is_null(argument: u8) -> Test {
    (argument, 0, 0)
}

/// `answered` are calls that never reach the kernel, as the supervisor takes them.
pub fn filter(confinement: &Confinement, entered: Option<&Entered>, answered: &[c_long]) -> io::Result<BpfProgram> {
    let entered = entered.filter(|entered| confinement.stages || entered.layout.private.is_some());
    let mut calls = allowed(confinement);
    calls.extend(answered.iter().chain(LINKS.iter().filter(|_| confinement.installs)).map(|&call| (call, Vec::new())));
    calls.extend(entered.map(|entered| allowed_in_view(confinement, entered)).unwrap_or_default());
    Ok([unconditional(entered), compile(&calls).map_err(io::Error::other)?].concat())
}

/// Decides the calls whose arguments do not matter, and lets the rest fall through. seccompiler spends five
/// instructions on each of these where one will do, and the kernel's time to load a filter grows with its length.
fn unconditional(entered: Option<&Entered>) -> BpfProgram {
    const NUMBER_OFFSET: u32 = 0;
    const ARCHITECTURE_OFFSET: u32 = 4;
    const AUDIT_ARCH: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
    // A jump spans at most 255 instructions.
    const _: () = assert!(ALWAYS.len() + ARCHITECTURE.len() + IN_A_VIEW.len() + IN_OVERLAYS.len() < 255);
    let instruction = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, offset);
    let if_equal = |value, skip, otherwise| instruction(BPF_JMP | BPF_JEQ | BPF_K, skip, otherwise, value);
    let give = |action| instruction(BPF_RET | BPF_K, 0, 0, action);
    let mut program = vec![load(ARCHITECTURE_OFFSET), if_equal(AUDIT_ARCH, 1, 0), give(SECCOMP_RET_KILL_PROCESS)];
    program.push(load(NUMBER_OFFSET));
    let mut decide = |calls: &[c_long], action| {
        // The last test skips the action if it fails; the others jump to it if they hold.
        let tests = calls.iter().zip((0..calls.len() as u8).rev());
        program.extend(tests.map(|(&call, later)| if_equal(call as u32, later, u8::from(later == 0))));
        program.push(give(action));
    };
    let more = match entered {
        Some(entered) if entered.layout.copies.is_none() => [IN_A_VIEW, IN_OVERLAYS].concat(),
        Some(_) => IN_A_VIEW.into(),
        None => Vec::new(),
    };
    decide(&[ALWAYS, ARCHITECTURE, &more].concat(), SECCOMP_RET_ALLOW);
    // No filter can see these two calls' arguments. ENOSYS makes C libraries fall back to clone and openat.
    decide(&[SYS_clone3, SYS_openat2], SECCOMP_RET_ERRNO | ENOSYS as u32);
    if entered.is_some() {
        decide(UNSUPPORTED_IN_A_VIEW, SECCOMP_RET_ERRNO | EOPNOTSUPP as u32);
    }
    program
}

fn allowed_in_view(confinement: &Confinement, entered: &Entered) -> Vec<(c_long, Vec<Test>)> {
    let mut calls = vec![(SYS_setpriority, vec![is(0, PRIO_PROCESS as c_int), is(1, 0)])];
    let mut allow = |call, tests: &[Test]| calls.push((call, tests.to_vec()));
    if entered.checks_signals() {
        [SYS_kill, SYS_tkill, SYS_tgkill].into_iter().for_each(|call| allow(call, &[]));
    }
    if confinement.abi >= 6 {
        allow(SYS_pidfd_send_signal, &[]);
    }
    if entered.checks_sockets() {
        // A datagram can be sent to any address, with no connection to check.
        [SOCK_STREAM, SOCK_SEQPACKET]
            .into_iter()
            .for_each(|kind| allow(SYS_socket, &[is(0, AF_UNIX), (1, SOCKET_TYPE, kind)]));
        [SYS_bind, SYS_connect, SYS_listen, SYS_accept, SYS_accept4].into_iter().for_each(|call| allow(call, &[]));
    }
    // The supervisor refuses these, and so can tell the model why.
    if entered.layout.private.is_some() && entered.layout.copies.as_ref().is_some_and(|copies| copies.keeps_paths) {
        if !entered.checks_sockets() {
            allow(SYS_socket, &[is(0, AF_UNIX)]);
        }
        [AF_INET, AF_INET6].into_iter().for_each(|family| allow(SYS_socket, &[is(0, family)]));
    }
    if entered.layout.has_own_network() {
        [SYS_bind, SYS_connect, SYS_listen, SYS_accept, SYS_accept4].into_iter().for_each(|call| allow(call, &[]));
        [AF_INET, AF_INET6].into_iter().for_each(|family| allow(SYS_socket, &[is(0, family)]));
        TERMINAL_REQUESTS.iter().for_each(|&request| allow(SYS_ioctl, &[is(1, request as c_int)]));
        ADDRESS_QUERIES.iter().for_each(|&request| allow(SYS_ioctl, &[is(1, request as c_int)]));
        // From ABI 9, Landlock keeps the machine's Unix sockets out of reach.
        if confinement.abi >= 9 {
            [SYS_socket, SYS_socketpair].into_iter().for_each(|call| allow(call, &[is(0, AF_UNIX)]));
        }
    }
    calls
}

/// Each other call with one way in which it is allowed: all of these tests hold.
fn allowed(confinement: &Confinement) -> Vec<(c_long, Vec<Test>)> {
    let mut calls = Vec::new();
    let mut allow = |call, tests: &[Test]| calls.push((call, tests.to_vec()));
    allow(SYS_clone, &[(0, NAMESPACES, 0)]);
    // The limit on locks holds the call's tag, so it can only be read.
    allow(SYS_prlimit64, &[is(0, 0), is_null(2)]);
    // Any other differs from it in one of four bits. A rule for each would make the filter slow to load.
    for bit in [1, 2, 4, 8] {
        let other = !(RLIMIT_LOCKS as c_int) & bit;
        allow(SYS_prlimit64, &[is(0, 0), (1, bit, other)]);
        allow(SETRLIMIT, &[(0, bit, other)]);
    }
    allow(SYS_sched_setaffinity, &[is(0, 0)]);
    FCNTL_COMMANDS.iter().for_each(|&command| allow(SYS_fcntl, &[is(1, command)]));
    IOCTL_REQUESTS.iter().for_each(|&request| allow(SYS_ioctl, &[is(1, request as c_int)]));
    KERNEL_LOG_READS.into_iter().for_each(|action| allow(SYS_syslog, &[is(0, action)]));
    // One of a datagram pair could send to any Unix socket.
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        allow(SYS_socketpair, &[is(0, AF_UNIX), (1, SOCKET_TYPE, kind)]);
    }

    #[cfg(target_arch = "x86_64")]
    let opens = [(SYS_openat, 2), (SYS_open, 1)];
    #[cfg(not(target_arch = "x86_64"))]
    let opens = [(SYS_openat, 2)];
    // Below ABI 3, Landlock lets O_TRUNC empty a file that is opened only for reading.
    for (call, flags) in opens {
        [(flags, O_TRUNC, 0), (flags, O_ACCMODE, O_WRONLY), (flags, O_ACCMODE, O_RDWR)]
            .into_iter()
            .for_each(|test| allow(call, &[test]));
    }
    if confinement.abi >= 3 {
        allow(SYS_truncate, &[]);
    }
    // From ABI 6, Landlock keeps signals inside the sandbox. Before it, only the process's own group is sure to be.
    if confinement.abi >= 6 {
        [SYS_kill, SYS_tkill, SYS_tgkill].into_iter().for_each(|call| allow(call, &[]));
    } else {
        allow(SYS_kill, &[is(0, 0)]);
    }

    if confinement.netlink || confinement.network {
        [NETLINK_ROUTE, NETLINK_SOCK_DIAG]
            .into_iter()
            .for_each(|family| allow(SYS_socket, &[is(0, AF_NETLINK), is(2, family)]));
        INTERFACE_QUERIES.iter().for_each(|&request| allow(SYS_ioctl, &[is(1, request as c_int)]));
        allow(SYS_bind, &[]);
    }
    if confinement.network {
        for (family, kind) in
            [(AF_INET, SOCK_STREAM), (AF_INET, SOCK_DGRAM), (AF_INET6, SOCK_STREAM), (AF_INET6, SOCK_DGRAM)]
        {
            allow(SYS_socket, &[is(0, family), (1, SOCKET_TYPE, kind)]);
        }
        allow(SYS_connect, &[]);
    }
    calls
}

fn compile(allowed: &[(c_long, Vec<Test>)]) -> Result<BpfProgram, BackendError> {
    let condition = |&(argument, mask, value): &Test| {
        if mask == 0 {
            return SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0);
        }
        let mask = mask.cast_unsigned().into();
        let value = value.cast_unsigned().into();
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(mask), value)
    };
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (call, tests) in allowed {
        let ways = rules.entry(*call).or_default();
        // A call with no rules is allowed in every way.
        if !allowed.iter().any(|(other, tests)| other == call && tests.is_empty()) {
            ways.push(SeccompRule::new(tests.iter().map(condition).collect::<Result<_, _>>()?)?);
        }
    }
    let refusal = SeccompAction::Errno(EPERM.cast_unsigned());
    SeccompFilter::new(rules, refusal, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}

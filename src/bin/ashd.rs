fn main() -> std::process::ExitCode {
    ash_daemon::main()
}

fn main() -> std::process::ExitCode {
    ash_client::main()
}

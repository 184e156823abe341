//! The `gpucheck` command.

fn main() -> std::process::ExitCode {
    gpucheck::cli::main()
}

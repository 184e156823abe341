//! Commands, and the probes that run in a child process.

use rhai::{Array, Dynamic, Map};

use super::{Api, Thrown, argument, ask_value};
use crate::host::RunOptions;

pub(super) fn register(api: &mut Api) {
    api.section("Commands");
    api.add(
        "run(argv)",
        "Runs a program with no shell. Gives `#{ exit_code, signal, stdout, stderr, timed_out, truncated, ok, outcome }`. \
         `exit_code` and `signal` may be `()`. `ok` means exit code 0 with whole output, and `outcome` is a phrase such as \
         `was killed by SIGSEGV (signal 11)`. Throws `absent` if there is no such program.",
        |argv: Array| run(argv, Map::new()),
    );
    api.add(
        "run(argv, options)",
        "With `timeout_ms` (default 10,000), and `env`, a map of variables for the child in which `()` adds none, so that `env(name)` can be passed on as it is.",
        run,
    );
    api.add("run_all(argvs)", "Starts them all at once, and gives their results in order.", |argvs: Array| {
        run_all(argvs, Map::new())
    });
    api.add("run_all(argvs, options)", "With the options of `run`.", run_all);
    api.add("which(name)", "Where a program that the pack may run is installed, or `()`.", |name: &str| {
        ask_value(|host| host.which(name))
    });
    api.add(
        "load_libraries(paths, options)",
        "Loads each library in its own child process, all at once, with every symbol resolved. Takes the options of `run`. \
         Each result is that of `run` with `missing`, the names of all dependencies that were not found; the loader's message is in `stderr`.",
        |paths: Array, options: Map| -> Thrown<Dynamic> {
            let (paths, options): (Vec<String>, RunOptions) = (argument("paths", paths)?, argument("options", options)?);
            ask_value(|host| host.load_libraries(&paths, &options))
        },
    );
}

fn run(argv: Array, options: Map) -> Thrown<Dynamic> {
    let (argv, options): (Vec<String>, RunOptions) = (argument("command", argv)?, argument("options", options)?);
    ask_value(|host| host.run(&argv, &options))
}

fn run_all(argvs: Array, options: Map) -> Thrown<Dynamic> {
    let (argvs, options): (Vec<Vec<String>>, RunOptions) =
        (argument("commands", argvs)?, argument("options", options)?);
    ask_value(|host| host.run_all(&argvs, &options))
}

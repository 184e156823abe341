// When the pack is worth suggesting, and the report's header.

import "gpucheck/perf" as perf;
import "lib/cli" as cli;

fn applies() {
    has_files() && cli::path() != ()
}

fn facts() {
    #{ uprof_version: cli::version(), perf_event_paranoid: perf::paranoid() }
}

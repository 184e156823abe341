// When the pack is worth suggesting, and the report's header.

import "gpucheck/nvidia" as nvidia;

fn applies() {
    has_files() && nvidia::platform() != ()
}

fn facts() {
    #{ driver_version: nvidia::version() }
}

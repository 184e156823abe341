// When the pack is suggested, and the facts in the report's header.

import "lib/release" as release;
import "lib/root" as root;

fn applies() {
    exists("/dev/kfd") || root::find().found
}

fn facts() {
    let rocm = root::find();
    #{
        rocm_root: rocm.path,
        rocm_root_source: rocm.source,
        install_kind: rocm.kind,
        rocm_version: release::rocm_version() ?? "unknown",
        sdk_version: release::sdk_library(),
    }
}

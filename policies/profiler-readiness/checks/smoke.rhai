// Real runs of the tools, on request.

import "lib/children" as children;
import "lib/gpus" as gpus;

const TIMEOUT_MS = 30000;

fn avail_info() {
    let result = children::run_tool("rocprofv3-avail", ["info"], global::TIMEOUT_MS);
    children::judge_listing("rocprofv3-avail info", result, "^GPU", "GPU")
}

fn launcher() {
    let folder = temp_dir();
    let args = ["--kernel-trace", "-d", folder, "--", "/bin/true"];
    let result = children::run_tool("rocprofv3", args, global::TIMEOUT_MS);
    if result.exit_code == 0 {
        return pass("rocprofv3 traced /bin/true");
    }
    keep_temp_dir();
    let detail = `rocprofv3 --kernel-trace (output kept in ${folder}) ${result.outcome}`;
    let verdict = if result.timed_out || has_gpu() { fail(detail) } else { warn(`with no GPU here, ${detail}`) };
    children::explained(verdict, result).data("output_directory", folder)
}

private fn has_gpu() {
    exists(gpus::compute_device()) && (gpus::on_wsl() || !gpus::topology().gpus.is_empty())
}

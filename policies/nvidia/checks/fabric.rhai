// The NVSwitch fabric: each GPU's place in it, and the service that sets it up.

import "gpucheck/container" as containers;
import "lib/node" as node;
import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

/// From the B200 on, a baseboard's switches are not on the PCI bus, so only its size gives it away.
const BASEBOARD_GPUS = 8;

fn state() {
    smi::each_gpu("every GPU has joined the fabric", |gpu| {
        let state = reading::text(gpu, "fabric/state");
        let status = reading::text(gpu, "fabric/status");
        if state == () || (state == "Completed" && status == ()) {
            return skip("reports no fabric state");
        }
        if state == "Completed" && status == "Success" {
            return health(gpu);
        }
        let seen = `fabric state is "${state}" with status "${status ?? "N/A"}", not "Completed" with "Success"`;
        // A virtual machine with one GPU of a baseboard has no fabric to join.
        let is_alone = state == "Not Started" && smi::gpus().len() == 1 && node::switches().is_empty();
        if is_alone { skip("a single GPU needs no fabric") } else { restart_manager(fail(seen)) }
    })
}

fn manager() {
    let has_switches = !node::switches().is_empty();
    if !has_switches && node::gpus().len() < global::BASEBOARD_GPUS {
        return skip("no NVSwitch, so none is needed");
    }
    let service = service_state();
    if service == "active" || !processes("^nv-fabricmanage").is_empty() {
        return pass("running");
    }
    let stated = smi::gpus().map(|gpu| gpu.xml.text("fabric/state"));
    let states = stated.filter(|word| word in ["Not Started", "In Progress", "Completed"]);
    if !has_switches && states.is_empty() {
        if smi::report() == () { smi::no_report() } else { skip("no NVSwitch, so none is needed") }
    } else if !states.is_empty() && state().status == "fail" {
        skip("the fabric is not up; see fabric.state")
    } else if service in ["failed", "inactive"] {
        restart_manager(fail(`fabric manager is not running: ${unit()}.service is ${service}`))
    } else if !states.is_empty() {
        pass("not seen from here, but it has set up the fabric")
    } else if containers::runtime() != () || !exists("/proc/1") {
        unknown("the host's processes are hidden, and the GPUs report no fabric state")
    } else {
        restart_manager(fail("fabric manager is not running, and CUDA cannot start on NVSwitch GPUs without it"))
    }
}

private fn health(gpu) {
    let summary = reading::text(gpu, "fabric/health/summary") ?? "Healthy";
    let wrong = reading::text(gpu, "fabric/health/incorrect_configuration") ?? "None";
    let bandwidth = reading::text(gpu, "fabric/health/bandwidth") ?? "Full";
    let is_set = |name| reading::flag(gpu, `fabric/health/${name}`) == true;
    let advice = "Check the NVLink switches and the log of their fabric manager.";
    if is_set.call("route_unhealthy") {
        remedy::ticket(fail("the fabric is unhealthy: a route to this GPU is unhealthy"), advice)
    } else if wrong != "None" && wrong != "False" {
        remedy::ticket(fail(`the fabric's configuration is incorrect: ${wrong}`), advice)
    } else if summary == "Unhealthy" {
        remedy::ticket(fail("the fabric is unhealthy"), advice)
    } else if summary != "Healthy" || bandwidth != "Full" {
        remedy::ticket(warn(`the fabric's health is "${summary}" and its bandwidth "${bandwidth}"`), advice)
    } else if is_set.call("route_recovery_in_progress") || is_set.call("access_timeout_recovery") {
        warn("fabric recovery is in progress, for a route or an access timeout").fix("# Check again in a few minutes.")
    } else {
        pass("Completed, Success")
    }
}

/// systemd's word for the unit, or `()` if it has no such unit or cannot be asked.
private fn service_state() {
    if which("systemctl") == () {
        return;
    }
    let queries = [["systemctl", "is-active"], ["systemctl", "show", "--property=LoadState"]];
    let answers = run_all(queries.map(|query| query + [unit()]), #{ timeout_ms: 3000 });
    // A unit that does not exist is "inactive" too.
    if answers[0].exit_code != 4 && !answers[1].stdout.contains("not-found") { answers[0].stdout.capture("\\A[a-z]+$") }
}

private fn restart_manager(verdict) {
    let steps = [
        `sudo systemctl restart ${unit()}`,
        "# Fabric manager must have the driver's exact version. If it stops again, see why:",
        `journalctl -u ${unit()}`,
    ];
    remedy::configure(verdict, [containers::on_host(steps.join("\n"))])
}

private fn unit() { "nvidia-fabricmanager" }

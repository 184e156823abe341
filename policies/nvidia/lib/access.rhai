// Which of the driver's device nodes this user can really open.

import "gpucheck/container" as containers;
import "gpucheck/devices" as devices;
import "lib/driver" as driver;
import "lib/node" as node;

/// The verdict of `devices.access`.
fn verdict() {
    if node::is_wsl() {
        return skip("WSL has no NVIDIA device nodes");
    }
    let control = problem("/dev/nvidiactl");
    if control != () {
        return judged(control, "/dev/nvidiactl");
    }
    let nodes = gpu_nodes();
    let open = nodes.filter(|gpu| gpu.problem == ()).len();
    if nodes.is_empty() {
        return judged(problem("/dev/nvidia0"), "/dev/nvidia0");
    }
    let verdicts = nodes.map(|gpu| {
        if open > 0 && is_withheld(gpu.problem) {
            return skip("not allotted to this job or container").on(gpu.path);
        }
        judged(gpu.problem, gpu.path)
    });
    combine([verdicts, unified_memory()], `/dev/nvidiactl and ${open} of ${plural(nodes.len(), "GPU node")} open`)
}

/// Whether this process may be meant to go without the GPU at `address`, as in a container or a scheduler's job.
fn may_lack(address) {
    containers::runtime() != () || gpu_nodes().some(|gpu| gpu.subject == address && is_withheld(gpu.problem))
}

/// Whether `verdict` fails because the node of the GPU at `address` does not open.
fn is_refused(address) {
    gpu_nodes().some(|gpu| gpu.subject == address && gpu.problem != ()) && verdict().status == "fail"
}

/// An array of `#{ subject, path, problem }`. It ends at the first node that hangs, as the others would too.
private fn gpu_nodes() {
    once("access.gpu_nodes", || {
        let nodes = [];
        for gpu in expected_nodes() {
            let problem = problem(gpu.path);
            nodes.push(gpu + #{ problem: problem });
            if problem?.action == "reboot" {
                break;
            }
        }
        nodes
    })
}

private fn expected_nodes() {
    let usable = driver::gpus().filter(|gpu| gpu.minor != () && !gpu.excluded);
    if usable.is_empty() {
        return glob("/dev/nvidia*").filter(|path| path.matches("nvidia\\d+$")).map(|path| #{ subject: (), path: path });
    }
    usable.map(|gpu| #{ subject: gpu.subject, path: `/dev/nvidia${gpu.minor}` })
}

private fn unified_memory() {
    let path = "/dev/nvidia-uvm";
    let problem = problem(path);
    switch problem?.cause {
        "absent" => pass("the first CUDA program will make it").on(path),
        "not-passed" => warn(`${problem.detail}, and CUDA needs it`).on(path).fix(problem.fix).action(problem.action),
        _ => judged(problem, path),
    }
}

private fn judged(problem, path) {
    let verdict = if problem == () {
        pass("accessible")
    } else if problem.cause != "absent" {
        fail(problem.detail).fix(problem.fix).action(problem.action)
    } else if exists("/usr/bin/nvidia-modprobe") {
        pass("nvidia-modprobe will make it on first use")
    } else {
        let fix = "# Install nvidia-modprobe, which makes the nodes on first use. Until then:\nsudo nvidia-smi";
        fail(problem.detail).fix(fix).action("configure")
    };
    verdict.on(path)
}

private fn is_withheld(problem) {
    problem?.cause in ["cgroup", "not-passed"]
}

private fn problem(path) {
    devices::problem(path, #{
        devices: ["/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia0"],
        docker: "--gpus all",
        podman: "--device nvidia.com/gpu=all",
        apptainer: "--nv",
        enroot: "NVIDIA_VISIBLE_DEVICES=all",
        kubernetes: "nvidia.com/gpu",
    })
}

// Manual dumps. The pipe is only ever looked at: a write to it ends the process.

import "gpucheck/nvidia" as nvidia;
import "lib/driver" as driver;
import "lib/gpus" as gpus;
import "lib/job" as job;
import "lib/template" as template;

fn supported() {
    if !job::dumps_on_trigger() {
        return turned_off();
    }
    if nvidia::platform() == "wsl" {
        return fail("manual dumps are not supported under WSL").fix(instead()).action("none");
    }
    let capabilities = gpus::compute_capabilities();
    let gpus = gpus::survey().gpus;
    if gpus.is_empty() {
        return warn("manual dumps need compute preemption (Pascal or later), and the GPUs' models are unknown");
    }
    // The job may be on one of the other GPUs.
    let some_can = gpus.some(|gpu| gpus::can_preempt(gpu, capabilities.get(gpu.subject)) != false);
    each(gpus, "every GPU has compute preemption", |gpu| judge_gpu(gpu, capabilities.get(gpu.subject), some_can))
}

fn pipe() {
    if !job::dumps_on_trigger() {
        return skip("manual dumps are off");
    }
    let template = template::pipe();
    let path = template::expand(template);
    if template::is_private(path) {
        return unknown(`${path} is a different file for each process`);
    }
    if param("pid") != () && find_pipe(template) != () {
        return existing_pipe(find_pipe(template));
    }
    if template::is_out_of_sight(path) {
        return warn(`the trigger pipe ${path} does not exist here, but may in the process's own mounts`)
            .fix(list_open_files())
            .action("none");
    }
    if shares_closed_folder(path) {
        return warn(`the trigger pipe ${path} cannot exist either, for the reason in destination.writable`);
    }
    if param("pid") != () {
        return no_pipe(path, template::obstacle(path)?.detail ?? why_absent());
    }
    let elsewhere = "export CUDA_COREDUMP_PIPE=/tmp/corepipe_%h_%p";
    let obstacle = template::obstacle(path);
    if obstacle != () {
        return fail(`the trigger pipe cannot be made: ${obstacle.detail}`)
            .fix(obstacle.fix ?? elsewhere)
            .action("configure");
    }
    if !template.contains("%p") {
        return warn(`${template} has no %p, so all ranks share one pipe, and a write ends whichever reads it first`)
            .fix(elsewhere)
            .action("configure");
    }
    ready(path.replaced("%p", "PID").replaced("%t", "TIME"), "with the program's PID filled in, this")
}

private fn turned_off() {
    let pid = param("pid");
    let setting = "CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1";
    if pid == () && job::variable("CUDA_COREDUMP_PIPE") != () {
        let verdict = warn(`CUDA_COREDUMP_PIPE is set, but no pipe is made without ${setting}`);
        return job::needs_restart(verdict, `export ${setting}`);
    }
    if pid == () {
        return skip(`manual dumps are off; ${setting} turns them on`);
    }
    let verdict = warn(`process ${pid} started without ${setting}, so it has no trigger pipe`);
    job::needs_restart(verdict, [instead(), "# For the next run:", `export ${setting}`].join("\n"))
}

private fn judge_gpu(gpu, capability, some_can) {
    let traits = [gpu.architecture, if capability != () { `compute capability ${capability}` }].filter(|it| it != ());
    let model = if traits.is_empty() { gpu.name } else { `${gpu.name} (${traits.join(", ")})` };
    switch gpus::can_preempt(gpu, capability) {
        true => pass(model),
        false => {
            let detail = `${model} ignores the trigger pipe: manual dumps need compute preemption (Pascal or later)`;
            let verdict = if some_can { warn(detail) } else { fail(detail) };
            verdict.fix("# Use a newer GPU. An exception, as from __trap(), can still be dumped here.").action("none")
        }
        _ => warn(`nvidia-smi does not show whether ${model} has the compute preemption that manual dumps need`),
    }
}

private fn find_pipe(template) {
    let path = template::expand(template);
    // A process with mounts of its own probably has a host name of its own too.
    let pattern = template::expand(if job::has_own_mounts() { template.replaced("%h", "*") } else { template });
    if exists(path) { path } else { glob(pattern.replaced("%t", "*")).pop() }
}

private fn existing_pipe(path) {
    if stat(path)?.kind != "pipe" {
        return no_pipe(path, "a plain file has its name, as a write before the program started CUDA leaves");
    }
    ready(path, "this")
}

private fn shares_closed_folder(path) {
    let dump = template::file();
    !dump.starts_with("|") && parent(template::expand(dump)) == parent(path) && template::obstacle(path) != ()
}

private fn why_absent() {
    if driver::library("libcuda").source != "loaded" {
        "the driver makes it only when the program starts CUDA"
    } else if job::has_own_mounts() {
        "it was removed, or can be reached only from inside the process's container"
    } else {
        "it was removed, or made under an earlier working folder"
    }
}

private fn no_pipe(path, cause) {
    let pid = param("pid");
    fail(`the trigger pipe of process ${pid} does not exist at ${path}: ${cause}`)
        .fix([list_open_files(), instead()].join("\n"))
        .action("restart-job")
}

private fn list_open_files() {
    `ls -l /proc/${param("pid")}/fd   # shows the pipe, if the process has one open`
}

// The command is in the detail and not the remedy, since remedies get pasted without a second look.
private fn ready(path, opening) {
    let command = `dd if=/dev/zero of=${quote(path)} bs=1M count=1`;
    pass(`${opening} dumps the GPU and then ends the process: ${command}`).data("pipe", path)
}

private fn instead() {
    `# To dump it without the pipe, attach with cuda-gdb -p ${param("pid") ?? "PID"} and use generate-core-file.`
}

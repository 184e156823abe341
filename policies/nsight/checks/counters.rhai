// GPU performance counters, which Nsight Compute and the GPU metrics of Nsight Systems read.

import "gpucheck/container" as container;
import "lib/counters" as counters;
import "lib/option" as option;

fn permission() {
    counters::permission()
}

fn after_reboot() {
    if container::runtime() != () {
        return skip("the host's modprobe.d is not visible in a container");
    }
    if option::restricts_now() != false {
        return skip("the driver has not opened the counters to every user");
    }
    let configured = option::configured();
    if configured == () {
        return skip(`${option::name()} is not in modprobe.d, so whatever loads the driver decides`);
    }
    if configured.restricts {
        return warn(`GPU counters are open now, but ${configured.source} closes them at the next reboot`)
            .fix(option::open_to_all())
            .action("configure");
    }
    pass(`${configured.source} keeps the counters open`)
}

fn dcgm() {
    let running = processes("^(nv-hostengine|dcgm-exporter)$");
    if !running.is_empty() {
        let names = running.map(|process| `${process.name} (pid ${process.pid})`).join(", ");
        return warn(`DCGM may be holding the counters, whatever your permissions: ${names}`)
            .fix(release_counters(running))
            .action("configure");
    }
    if container::runtime() != () && !(container::runtime() in ["apptainer", "enroot"]) {
        return unknown("DCGM is not running in this container, but the host's processes are not visible from here");
    }
    pass("DCGM is not running")
}

fn lock_file() {
    let folder = env("TMPDIR")?.capture(`\A/.*`) ?? "/tmp";
    if folder.starts_with("/proc/") {
        return skip(`TMPDIR is ${folder}, which depends on the process`);
    }
    let path = `${folder}/nsight-compute-lock`;
    let lock = stat(path);
    if lock != () && !access(path, "w") {
        return warn(`ncu will fail with InterprocessLockFailed: ${path} belongs to uid ${lock.uid}`)
            .fix("# If that user is not profiling now:\n" + `sudo rm ${quote(path)}`)
            .action("configure");
    }
    pass(`no other user has left ${path}`)
}

// dcgm-exporter usually has its own engine built in, which dcgmi cannot reach.
private fn release_counters(running) {
    let pause = "dcgmi profile --pause\n# After profiling: dcgmi profile --resume";
    if running.some(|process| process.name == "nv-hostengine") {
        return pause;
    }
    "# Stop dcgm-exporter while you profile. If it uses a separate nv-hostengine, this is enough:\n" + pause
}

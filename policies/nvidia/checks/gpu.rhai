// Whether every GPU is there and in service: on the bus, known to the driver, and answering nvidia-smi.

import "gpucheck/nvidia" as nvidia;
import "gpucheck/pci" as pci;
import "lib/access" as access;
import "lib/driver" as driver;
import "lib/node" as node;
import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn present() {
    let gpus = node::gpus();
    if !gpus.is_empty() {
        pass(`${plural(gpus.len(), "NVIDIA GPU")} on the PCI bus`)
    } else if node::is_wsl() {
        pass("WSL shares the GPU of its Windows host")
    } else if node::is_jetson() {
        skip("this is a Jetson, whose integrated GPU this pack does not judge")
    } else if nvidia::version() != () && container() != () {
        pass("the driver is loaded, and this container hides the PCI bus")
    } else if param("expected_gpus") != () && param("expected_gpus") > 0 {
        remedy::reboot(fail(`no NVIDIA GPU on the PCI bus, expected ${param("expected_gpus")}`))
    } else if nvidia::version() != () {
        remedy::reboot(fail("the driver is loaded, but no NVIDIA GPU is left on the PCI bus"))
    } else if has_saved_log() {
        skip("this machine has no NVIDIA GPU, so only the saved log is judged")
    } else {
        fail("no NVIDIA GPU on the PCI bus")
            .fix("# If this machine should have one, look for it, then check its seating and power:\nlspci -nn -d 10de:")
    }
}

fn count() {
    let on_bus = node::gpus().map(|gpu| gpu.address);
    let expected = param("expected_gpus");
    if on_bus.is_empty() {
        return if expected == () { skip("the PCI bus is hidden") } else { unknown("the PCI bus is hidden") };
    }
    let gone = driver::addresses().filter(|address| address !in on_bus);
    if !gone.is_empty() {
        return each(gone, "", |address| remedy::reboot(fail("the driver knows this GPU, but it is off the bus")));
    }
    // Workstations have any number of cards, but baseboards have 4, 8 or 16.
    if expected == () && on_bus.len() != 7 && node::switches().is_empty() {
        return pass(plural(on_bus.len(), "GPU"));
    }
    pci::count_verdict(on_bus.len(), expected, "nvidia.expected_gpus")
}

fn responding() {
    let report = smi::report();
    if report == () {
        return smi::no_report();
    }
    let listed = report.gpus.map(|gpu| gpu.subject);
    let unreachable = smi::complaints("Unable to determine the device handle").filter(|gpu| gpu.subject !in listed);
    let named = listed + unreachable.map(|gpu| gpu.subject);
    let absent = node::gpus().filter(|gpu| gpu.driver == "nvidia" && gpu.address !in named);
    let verdicts = [
        report.gpus.map(|gpu| answer(gpu).on(gpu.subject)),
        unreachable.map(|gpu| remedy::reboot(fail(`nvidia-smi says: ${gpu.line}`)).on(gpu.subject)),
        absent.map(|gpu| absence(gpu.address).on(gpu.address)),
    ];
    combine(verdicts, `nvidia-smi reaches ${plural(listed.len(), "GPU")}`)
}

fn recovery() {
    smi::each_gpu("the driver asks for no reset or reboot", |gpu| {
        let action = recovery_action(gpu);
        if action == () {
            return skip("this driver does not say");
        }
        if action == "None" {
            return pass("none needed");
        }
        with_recovery_remedy(fail(`the driver asks for the recovery action "${action}"`), action, gpu)
    })
}

fn inforom() {
    let corrupt = if smi::report() == () { [] } else { smi::complaints("infoROM is corrupted") };
    let advice = "The infoROM holds the GPU's error history, which can no longer be trusted.";
    if !corrupt.is_empty() {
        return each(corrupt, "", |gpu| remedy::ticket(fail("its infoROM is corrupted"), advice));
    }
    if smi::report() != () && smi::outputs().query.exit_code == 14 {
        return remedy::ticket(fail("an infoROM is corrupted: nvidia-smi exited with code 14"), advice);
    }
    smi::each_gpu("nvidia-smi finds none corrupted", |gpu| {
        let stated = gpu.xml.all("inforom_version/*").map(|part| part.text("")).join(" ");
        if stated.matches("(?i)corrupt") {
            return remedy::ticket(fail("its infoROM is corrupted"), advice);
        }
        let image = reading::text(gpu, "inforom_version/img_version");
        if image == () { skip("has no infoROM") } else { pass(image) }
    })
}

private fn has_saved_log() {
    try {
        return kernel_log(["NVRM: ", "SXid ("]).saved;
    } catch {
        return false;
    }
}

private fn answer(gpu) {
    switch gpu.trouble {
        () => pass(gpu.name),
        "GPU requires reset" => remedy::reset(fail("nvidia-smi says: GPU requires reset"), gpu),
        _ => remedy::reboot(fail(`nvidia-smi says: ${gpu.trouble}`)),
    }
}

private fn absence(address) {
    if driver::gpus().some(|gpu| gpu.subject == address && gpu.excluded) {
        let advice = "# If that is not intended, remove it from NVreg_ExcludedGpus in /etc/modprobe.d, and reboot.";
        remedy::configure(warn("the driver was told to exclude this GPU"), [advice])
    } else if access::may_lack(address) {
        skip("not allotted to this job or container")
    } else if access::is_refused(address) {
        skip("its device node does not open; see devices.access")
    } else {
        remedy::reboot(fail("the driver holds this GPU, but it is missing from nvidia-smi's report"))
    }
}

/// The same remedies as for Xid 154, which reports the same request.
private fn with_recovery_remedy(verdict, action, gpu) {
    if action.matches("(?i)reset|flr") {
        remedy::reset(verdict, gpu)
    } else if action.contains("P2P") {
        verdict.fix("# Stop the jobs that use this GPU's peer-to-peer links, then check again.").action("restart-job")
    } else if action.contains("IMEX") {
        remedy::configure(verdict, ["# Stop the jobs of the IMEX domain, then:", "sudo systemctl restart nvidia-imex"])
    } else {
        remedy::reboot(verdict)
    }
}

/// The action as text, or `()`. Before driver 570 there were two flags in its place.
private fn recovery_action(gpu) {
    let action = reading::text(gpu, "gpu_recovery_action");
    let reset = reading::flag(gpu, "gpu_reset_status/reset_required");
    if action != () && action != "None" {
        action
    } else if reading::flag(gpu, "gpu_reset_status/drain_and_reset_recommended") == true {
        "Drain and Reset"
    } else if reset == () {
        action
    } else if reset {
        "Reset"
    } else {
        "None"
    }
}

//! Remedies in the words of the container runtime in use. Each function but `runtime` gives text for `.fix()`.
//! A container cannot restart itself, so options for the runtime are given as comments.
//!
//! Grants: `platform = true`.

/// `"docker"`, `"podman"`, `"apptainer"`, `"enroot"`, `"kubernetes"`, `"lxc"`, `"unknown"`, or `()` on a host.
fn runtime() {
    container()?.runtime
}

/// How to pass GPUs in. `gpus` is a map with `devices`, an array of paths, and the vendor's own way for any of these:
/// `docker`, `podman` and `apptainer` (options such as `"--rocm"`), `enroot` (a variable, as `"NAME=value"`) and
/// `kubernetes` (a resource such as `"amd.com/gpu"`). For a runtime left out, the devices are passed one by one.
fn pass_devices(gpus) {
    let runtime = runtime() ?? "unknown";
    let own = gpus.get(runtime);
    let devices = gpus.devices.join(" ");
    switch runtime {
        "docker" | "podman" => restart_with(own ?? gpus.devices.map(|path| `--device=${path}`).join(" ")),
        "apptainer" => restart_with(own ?? `--bind=${gpus.devices.join(",")}`),
        "enroot" if own != () => restart_with(`--env ${own}`),
        "enroot" => `# Start the enroot container again with ENROOT_RESTRICT_DEV unset, so that it sees ${devices}.`,
        "kubernetes" if own != () => in_pod_spec(`resources: { limits: { ${own}: 1 } }`),
        _ => `# Start the container again with these devices passed in: ${devices}`,
    }
}

/// How to give the container's user the group `gid` (an integer). Only the number counts: names differ between images.
fn add_group(gid) {
    // A group that a user namespace does not map shows as this number, and joining it gives nothing.
    let unmapped = gid == 65534;
    switch runtime() {
        "apptainer" | "enroot" => [
            "# This container keeps the groups that you have on the host. There, run this and log in again:",
            `#   sudo usermod -aG ${if unmapped { "GROUP_OF_THE_DEVICE" } else { gid }} "$USER"`,
        ].join("\n"),
        "podman" if unmapped => restart_with("--group-add keep-groups") + "\n# That needs the crun runtime.",
        "podman" => restart_with(`--group-add ${gid}`) + "\n# If it is rootless, use --group-add keep-groups instead.",
        "docker" if !unmapped => restart_with(`--group-add ${gid}`),
        "kubernetes" if !unmapped => in_pod_spec(`securityContext: { supplementalGroups: [${gid}] }`),
        _ => if unmapped {
            "# The device's group is not mapped into this container. Map it, or open the device to all on the host."
        } else {
            `# Start the container again with the supplementary group ${gid}.`
        },
    }
}

/// How to give the container a capability, named as `"CAP_SYS_ADMIN"`.
fn add_capability(capability) {
    let name = capability.replaced("CAP_", "");
    switch runtime() {
        "docker" => restart_with(`--cap-add=${name} --user=root`),
        "podman" => restart_with(`--cap-add=${name} --user=root`) + "\n# Rootless Podman cannot grant it: use sudo.",
        "kubernetes" => in_pod_spec(`securityContext: { runAsUser: 0, capabilities: { add: [${name}] } }`),
        "apptainer" => restart_with(`--add-caps CAP_${name}`) + "\n# That needs root, or an administrator's grant.",
        "enroot" => `# enroot cannot grant CAP_${name}. Ask an administrator to lift the restriction on the host.`,
        _ => `# Start the container again as root, with CAP_${name}.`,
    }
}

/// What to do when a device node exists but the device cgroup denies it (`EPERM`). `gpus` is as for `pass_devices`.
/// It also works on a host.
fn allow_devices(gpus) {
    let reloaded = "# If it worked before, a systemctl daemon-reload on the host dropped the cgroup's rule:";
    switch runtime() {
        () | "apptainer" | "enroot" =>
            "# Ask the scheduler for a GPU (Slurm: --gpus=1). For a systemd service, add DeviceAllow= to its unit.",
        "kubernetes" => [reloaded, "# restart the container by deleting its pod.", pass_devices(gpus)].join("\n"),
        _ => [reloaded, "# restart the container. Mounting the node is not enough.", pass_devices(gpus)].join("\n"),
    }
}

/// How to set a variable in this shell and, in a container, from its start. `name` and `value` are text.
fn set_variable(name, value) {
    let setting = `${name}=${quote(value)}`;
    let command = `export ${setting}`;
    let lasting = switch runtime() {
        "docker" | "podman" | "apptainer" | "enroot" => restart_with(`--env ${setting}`),
        "kubernetes" => in_pod_spec(`env: [{ name: ${name}, value: ${to_debug(value)} }]`),
        _ => (),
    };
    if lasting == () { command } else { [command, "# That lasts for this shell only.", lasting].join("\n") }
}

/// How to raise the limit `"core"`, `"memlock"` or `"nofile"` to `value`, in the units of `user().limits`: bytes or
/// files, and -1 for unlimited. It also works on a host.
fn set_limit(name, value) {
    let flag = #{ core: "-c", memlock: "-l", nofile: "-n" }[name];
    let amount = if value < 0 { "unlimited" } else if name == "nofile" { value } else { (value + 1023) / 1024 };
    let hard_limit = switch runtime() {
        "docker" | "podman" => restart_with(`--ulimit ${name}=${value}`),
        "kubernetes" => `# Pods inherit it: set Limit${name.to_upper()}= in the unit of the node's container runtime.`,
        _ => `# Raise ${name} in the host's /etc/security/limits.conf (or the job's service unit), and log in again.`,
    };
    [`ulimit ${flag} ${amount}`, "# If that is refused, the hard limit is too low.", hard_limit].join("\n")
}

/// A `remedy` (text) that changes the kernel or a driver, preceded in a container by a note on where to run it.
fn on_host(remedy) {
    if runtime() == () { remedy } else { "# On the host, not in this container:\n" + remedy }
}

private fn restart_with(options) {
    let command = switch runtime() {
        "apptainer" => "apptainer exec",
        "enroot" => "enroot start",
        _ => `${runtime()} run`,
    };
    ["# Start the container again with:", `#   ${command} ${options} ...`].join("\n")
}

private fn in_pod_spec(setting) {
    ["# Make sure that the pod's specification has:", `#   ${setting}`].join("\n")
}

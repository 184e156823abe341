// Runs amd-smi, of ROCm 6.0 to 7.x, and finds a GPU's entry in any of its layouts.
// A command that goes wrong throws `garbled`, and `cause` tells why.

import "gpucheck/pci" as pci;

/// The arguments of each command, by a name. Sections that only some releases or machines have get a command of their
/// own, since one unknown option spoils the whole answer. `-k` is `--ecc-block` in 6.0 and `--ecc-blocks` later.
fn commands() {
    #{
        version: ["version"],
        list: ["list"],
        "static": ["static"],
        partition: ["static", "--partition"],
        firmware: ["firmware"],
        ecc: ["metric", "--ecc", "-k"],
        sensors: ["metric", "--temperature", "--power", "--pcie"],
        throttle: ["metric", "--power", "--throttle"],
        pages: ["bad-pages"],
        xgmi: ["xgmi"],
    }
}

/// Whether there is an amd-smi to run.
fn is_installed() {
    !has_files() || which("amd-smi") != ()
}

/// Text that says how to get one.
fn how_to_get() {
    "run gpucheck in a ROCm container image or, on Kubernetes, with --kube-node to use the GPU Operator's pod"
}

/// Runs the commands with these `names` (an array) side by side, so that later requests for them do not wait.
fn start(names) {
    if is_installed() {
        run_all(names.map(|name| argv(name)));
    }
}

/// The node that the command `name` gives for a `gpu`, or `()` if there is no amd-smi, no such command or no such GPU.
fn entry(name, gpu) {
    if !is_installed() {
        return ();
    }
    let entries = once(`smi:entries:${name}`, || {
        start(["list", name]);
        let indices = partitions();
        let by_index = #{};
        for item in items(name) {
            by_index[item.text("gpu")] = item;
        }
        let by_address = #{};
        for address in indices.keys() {
            by_address[address] = by_index.get(indices[address][0]);
        }
        by_address
    });
    entries.get(gpu.subject)
}

/// A map from each GPU's address to the array of amd-smi's indices (text) for it, one for each partition. The first
/// carries the values of the whole GPU.
fn partitions() {
    once("smi:partitions", || {
        let indices = #{};
        for item in items("list") {
            let address = pci::address(item.text("bdf") ?? "");
            if address == () {
                throw garbled(troubles().permission);
            }
            // A partition's number stands in place of the PCI function.
            let whole = address.sub_string(0, address.len - 1) + "0";
            let key = if whole in indices { whole } else { address };
            indices[key] = (indices.get(key) ?? []) + [item.text("gpu")];
        }
        indices
    })
}

/// The version at `path` in the answer to `amd-smi version`, or `()`. Such a field may hold an error text instead.
fn version(path) {
    try { return document("version")?.text(path)?.capture(`\A\d+\.[\w.-]+`); } catch { }
}

/// The number at `path` of a `node`, with or without a unit. It is `()` for "N/A" and for the all-ones placeholders.
fn quantity(node, path) {
    let value = node?.number(`${path}/value`) ?? node?.number(path);
    if value != 0xffff && value != 0xffff_ffff { value }
}

/// The text at `path` of a `node`, or `()` for "N/A".
fn word(node, path) {
    let text = node?.text(path);
    if text != "N/A" && text != "" { text }
}

/// The answer to the command `name` as a node, or `()` if this release or this machine has no such command.
fn document(name) {
    once(`smi:document:${name}`, || {
        let result = run(argv(name));
        if result.timed_out {
            throw garbled(troubles().hang);
        }
        let answer = ();
        try { answer = parse_json(result.stdout); } catch { }
        // Up to ROCm 7.0, an error is a document with exit code 0.
        if result.ok && answer != () && answer.get("error") == () {
            return answer;
        }
        if name in ["version", "list"] || !is_unsupported(result, answer) {
            throw garbled(explain(`amd-smi ${commands()[name][0]}`, result, answer));
        }
    })
}

/// Why a command threw this `error`: `"hang"`, `"driver"`, `"permission"`, or `()` for anything else.
fn cause(error) {
    ["hang", "driver", "permission"].find(|name| troubles()[name] == error.message)
}

private fn argv(name) {
    ["amd-smi"] + commands()[name] + ["--json"]
}

// ROCm 7 wraps some answers. Its `xgmi` has the state of each port or, from 7.1, of the link to each peer.
private fn items(name) {
    let answer = document(name);
    for path in ["gpu_data", "link_port_status", "link_status", ""] {
        let found = (answer?.all(path) ?? []).filter(|item| item.text("gpu") != ());
        if !found.is_empty() {
            return found;
        }
    }
    []
}

private fn is_unsupported(result, answer) {
    let usage = `(?i)invalid choice|unrecognized arguments|(command|parameter) .*is (invalid|not supported)`;
    answer?.number("code") in [-1, -2, -7, -8] || result.stderr.matches(usage) || result.stdout.matches(usage)
}

private fn explain(command, result, answer) {
    let output = `${result.stderr}${"\n"}${result.stdout.sub_string(0, 2000)}`;
    if output.matches("amdgpu not found in modules|Unable to detect any GPU") {
        return troubles().driver;
    }
    if answer?.number("code") == -11 || output.matches("RuntimeError: .*missing the following required groups") {
        return troubles().permission;
    }
    if result.ok && answer == () {
        return `${command} gave an answer that is not JSON`;
    }
    let reason = answer?.text("error") ?? output.capture(`\S.{0,159}`) ?? "no message";
    `${command} ${if result.ok { "failed" } else { result.outcome }}: ${reason}`
}

private fn troubles() {
    #{
        hang: "amd-smi did not respond in time",
        driver: "amd-smi does not find the amdgpu driver",
        permission: "amd-smi has no permission to use the GPUs as this user",
    }
}

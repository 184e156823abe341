// Whether the GPUs are divided alike, and every partition has come up.

import "lib/evidence" as evidence;
import "lib/kfd" as kfd;
import "lib/partitions" as partitions;
import "lib/smi" as smi;

fn modes() {
    let readings = partitions::modes();
    let usual = evidence::usual(evidence::known(readings).map(|gpu| describe(gpu.value)));
    evidence::judge(readings, `${usual} on every GPU`, |gpu| {
        let own = describe(gpu.value);
        if !own.matches(`^[SDTQC]PX/(NPS\d|-)$`) {
            return warn(`the driver reports the partition mode ${own}`).fix("# Reboot the node.").action("reboot");
        }
        if own == usual {
            return pass(own);
        }
        warn(`partition mode ${own}, the other GPUs have ${usual}`)
            .fix(["# Unless that is intended, stop all jobs and set one mode. See:", "amd-smi set --help"].join("\n"))
            .action("configure")
    })
}

fn count() {
    let readings = partitions::modes();
    evidence::judge_after("partition.modes", readings, "every GPU has all its partitions", |gpu| {
        let mode = gpu.value.compute;
        let expected = #{ SPX: 1, DPX: 2, TPX: 3, QPX: 4, CPX: gpu.model.dies }.get(mode);
        let found = count_of(gpu);
        if expected == () || found == () || gpu.model.is_vf {
            return skip("its partitions cannot be counted here");
        }
        let detail = `${plural(found, "partition")} in ${mode} mode`;
        if found == expected {
            return pass(detail);
        }
        let verdict = warn(`${detail}, expected ${expected}`).action("configure");
        if expected != 8 || found != 7 {
            return verdict.fix("# Stop all jobs and set the partition mode again, or reboot.");
        }
        verdict.fix([
            "# If one of 64 is missing, the BMC's video driver has taken its device number. Stop all jobs, then:",
            "sudo modprobe -r amdgpu ast && sudo modprobe amdgpu",
        ].join("\n"))
    })
}

private fn describe(modes) {
    `${modes.compute}/${modes.memory}`
}

// A device cgroup may hide some partitions of a GPU. driver.compute reports that, and a GPU with none.
private fn count_of(gpu) {
    if !has_files() {
        return smi::partitions()[gpu.subject].len;
    }
    let topology = kfd::topology();
    if topology.hidden == 0 { topology.gpus.get(gpu.subject)?.partitions }
}

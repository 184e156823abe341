// Whether GPUs of one model run the same firmware.

import "lib/evidence" as evidence;
import "lib/firmware" as firmware;

fn versions() {
    let readings = firmware::versions();
    let usual = usual_versions(evidence::known(readings));
    evidence::judge(readings, "the same on every GPU", |gpu| {
        let differences = [];
        for part in gpu.value.keys() {
            let expected = usual[`${gpu.model.name} ${part}`];
            if gpu.value[part] != expected {
                differences.push(`${part.to_upper()} firmware is ${gpu.value[part]}, the other GPUs have ${expected}`);
            }
        }
        if differences.is_empty() {
            return pass(`VBIOS ${gpu.value.get("vbios") ?? "not shown"}`);
        }
        warn(differences.join("; "))
            .fix("# Install the same firmware bundle on every GPU, as the server's vendor describes, and power-cycle.")
            .action("configure")
    })
}

// Gives a map from "MODEL PART" to the version that most GPUs have.
private fn usual_versions(readings) {
    let seen = #{};
    for gpu in readings {
        for part in gpu.value.keys() {
            let key = `${gpu.model.name} ${part}`;
            seen[key] = (seen.get(key) ?? []) + [gpu.value[part]];
        }
    }
    for key in seen.keys() {
        seen[key] = evidence::usual(seen[key]);
    }
    seen
}

// The variables that hide GPUs. ROCr filters first and numbers what remains from 0; HIP then filters that.

import "lib/gpus" as gpus;

/// The masks in force, in the order they act, as an array of `#{ name, setting, offered, kept, ignored }`.
/// `offered` and `kept` count the GPUs before and after; `offered` is `()` if the topology does not tell.
/// `ignored` holds the entries from the first one that names no GPU, where the runtime stops reading.
fn applied() {
    let listed = gpus::topology().gpus.len;
    let offered = if listed > 0 { listed };
    let masks = [];
    for name in names_in_force() {
        let mask = apply(name, offered);
        masks.push(mask);
        offered = mask.kept;
    }
    masks
}

/// `#{ cause, fix }` if the masks leave no GPU, else `()`.
fn hiding_all() {
    let masks = applied();
    let index = masks.index_of(|mask| mask.kept == 0);
    if index < 0 {
        return ();
    }
    let culprit = masks[index];
    let cause = `${culprit.setting} hides every GPU`;
    if index > 0 {
        let first = masks[0];
        cause = `${first.setting} leaves ${plural(first.kept, "GPU")}, numbered from 0, so ${cause}`;
    }
    #{ cause: cause, fix: `unset ${culprit.name}` }
}

// An empty ROCR_VISIBLE_DEVICES is an empty list, whereas HIP takes an empty variable as unset.
private fn names_in_force() {
    let hip = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].find(|name| (env(name) ?? "") != "");
    ["ROCR_VISIBLE_DEVICES", hip].filter(|name| name != () && env(name) != ())
}

private fn apply(name, offered) {
    let entries = env(name).split(",").map(|entry| entry.trimmed());
    let first_bad = entries.index_of(|entry| !names_a_gpu(entry, offered));
    let valid = if first_bad < 0 { entries.len } else { first_bad };
    #{
        name: name,
        setting: `${name}=${quote(env(name))}`,
        offered: offered,
        kept: entries.extract(0, valid).unique().len,
        ignored: entries.extract(valid).filter(|entry| entry != ""),
    }
}

// A UUID is taken on trust: that of a partition is not in sysfs.
private fn names_a_gpu(entry, offered) {
    if entry.matches(`\A[0-9]{1,9}\z`) {
        return offered == () || parse_int(entry) < offered;
    }
    entry.matches(`(?i)\AGPU-[0-9a-f]{1,16}\z`)
}

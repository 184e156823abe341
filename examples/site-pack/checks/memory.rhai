// A rate takes two files and some arithmetic, which is more than a no-code rule can do.

const SECONDS_PER_DAY = 24 * 60 * 60;

fn errors() {
    let controllers = glob("/sys/devices/system/edac/mc/mc*");
    if controllers.is_empty() {
        return warn("no memory controller reports errors").fix("sudo modprobe amd64_edac").action("configure");
    }
    each(controllers, "no uncorrected errors, and few corrected ones", |controller| judge(controller))
}

private fn judge(controller) {
    let uncorrected = counter(controller, "ue_count");
    let days = max(1, counter(controller, "seconds_since_reset") / global::SECONDS_PER_DAY);
    let per_day = counter(controller, "ce_count") / days;
    let most = param("max_corrected_per_day");
    let find_dimm = `grep -H . ${quote(controller)}/*/dimm_?e_count` + "\n# Have the DIMM with errors replaced.";
    if uncorrected > 0 {
        fail(plural(uncorrected, "uncorrected error")).fix(find_dimm).action("contact-vendor")
    } else if per_day > most {
        warn(`${per_day} corrected errors a day, expected at most ${most}`).fix(find_dimm).action("contact-vendor")
    } else {
        pass(`${plural(per_day, "corrected error")} a day`)
    }
}

private fn counter(controller, name) {
    integer(read(`${controller}/${name}`).trimmed())
}

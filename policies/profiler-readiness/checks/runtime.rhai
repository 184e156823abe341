// Whether the libraries that a profile needs really load.

import "gpucheck/libraries" as libraries;
import "lib/children" as children;
import "lib/loading" as loading;
import "lib/parts" as parts;
import "lib/paths" as paths;
import "lib/release" as release;
import "lib/root" as root;

fn att_decoder() {
    let name = "librocprof-trace-decoder.so";
    let folders = paths::listed_in("ROCPROF_ATT_LIBRARY_PATH");
    for folder in root::find().library_folders {
        folders += [`${folder}/rocprofiler-sdk`, folder];
    }
    folders += paths::listed_in("LD_LIBRARY_PATH");
    let path = folders.find_map(|folder| libraries::newest(folder, name));
    if path != () {
        pass(path).data("path", path)
    } else if release::predates("1.0.0") {
        release::too_old_for(name)
    } else {
        warn(`${name}, needed only for thread trace (--att), was not found`).action("configure")
    }
}

fn libraries_load() {
    let attempts = loading::attempts();
    let failed = attempts.filter(|attempt| !attempt.result.ok && !lacks_a_reported_part(attempt));
    let causes = failed.reduce(|found, attempt| found + children::diagnoses(attempt.result), []);
    let loaded = attempts.filter(|attempt| attempt.result.ok).len;
    each(attempts, `${loaded} of ${attempts.len} load with every symbol resolved`, |attempt| judge_load(attempt))
        .data("diagnoses", causes.unique())
        .data("missing", failed.reduce(|names, attempt| names + attempt.result.missing, []).unique())
}

private fn judge_load(attempt) {
    let result = attempt.result;
    let name = attempt.part.file;
    if result.ok {
        return pass(`${name} loads`);
    }
    if lacks_a_reported_part(attempt) {
        return skip(`${name} needs ${result.missing.join(", ")}, whose absence has its own check`);
    }
    let detail = if result.missing.len > 1 {
        `${name} cannot load without ${result.missing.join(", ")}`
    } else if result.timed_out || result.signal != () {
        `loading ${name} ${result.outcome}`
    } else {
        `${name} does not load`
    };
    children::explained(if attempt.vital { fail(detail) } else { warn(detail) }, result)
}

private fn lacks_a_reported_part(attempt) {
    let missing = attempt.result.missing.map(|name| parts::named(name));
    !missing.is_empty() && missing.all(|part| part != () && part.required && is_nowhere(part))
}

private fn is_nowhere(part) {
    parts::installed(part) == () && parts::on_search_path(part.file) == () && !release::predates(part.since)
}

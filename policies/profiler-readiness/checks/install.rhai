// Whether there is one whole installation of ROCprofiler-SDK.

import "gpucheck/distro" as distro;
import "lib/children" as children;
import "lib/paths" as paths;
import "lib/release" as release;
import "lib/repair" as repair;
import "lib/root" as root;

fn rocm_root() {
    let rocm = root::find();
    if rocm.found {
        return pass(`${rocm.path} (${rocm.kind}; ${rocm.source})`).data("rocm_root", rocm.path);
    }
    let elsewhere = "# If ROCm is installed elsewhere, set ROCM_PATH or give --rocm-root.";
    if param("rocm_root") == () {
        return fail("no ROCm installation was found through ROCM_PATH, PATH or Python, nor in /opt or /usr")
            .fix([elsewhere, "# Otherwise add AMD's repository, and run:", distro::install("rocm")].join("\n"))
            .action("configure");
    }
    let flaw = if exists(rocm.path) { "holds no ROCprofiler-SDK, HSA or HIP library" } else { "does not exist" };
    fail(`${rocm.path} ${flaw}`).fix("# Give --rocm-root the folder that holds ROCm's bin and lib.").action("configure")
}

fn version_consistency() {
    let library = release::sdk_library();
    let launcher = children::launcher_version();
    if launcher == () {
        return skip("rocprofv3 --version gives no version: it is older than ROCm 7.0, missing or broken");
    }
    if library == launcher {
        return pass(`rocprofv3 and its library are both ${launcher}`);
    }
    let detail = `rocprofv3 is ${launcher}, but librocprofiler-sdk.so is ${library ?? "of unknown version"}`;
    let other_major = library != () && library.split(".")[0] != launcher.split(".")[0];
    (if other_major { fail(detail) } else { warn(detail) }).fix(repair::reinstall_sdk()).action("configure")
}

fn no_mixed_rocm() {
    let rocm = root::find();
    let healthy = "no variable leads to another installation";
    let foreign = root::foreign_entries();
    if foreign.is_empty() {
        return pass(healthy);
    }
    let verdicts = foreign.map(|found| {
        warn(`${found.variable} leads to the ROCm in ${found.tree}, not to ${rocm.path}`)
            .on(found.entry)
            .fix(redirect(found.variable))
            .action("configure")
    });
    combine(verdicts, healthy)
}

fn metrics_path() {
    if release::lacks_sdk() {
        return release::without_sdk();
    }
    let names = definition_files();
    let sought = names.join(" or ");
    let overrides = override_folders();
    let folders = if overrides.is_empty() { installed_definitions() } else { overrides };
    let found = folders.find_map(|folder| paths::first_present(names.map(|name| `${folder}/${name}`)));
    if found != () {
        return pass(found);
    }
    if overrides.is_empty() {
        return warn(`no counter definitions: ${folders[0]} has no ${sought}`)
            .fix(repair::reinstall_sdk())
            .action("configure");
    }
    let effect = if release::predates("1.1.0") { "counter collection aborts" } else { "it has no effect" };
    warn(`ROCPROFILER_METRICS_PATH (${overrides.join(":")}) has no ${sought}, so ${effect}`)
        .fix("unset ROCPROFILER_METRICS_PATH")
        .action("configure")
}

private fn redirect(variable) {
    let rocm = root::find();
    if variable == "PATH" {
        return `export PATH=${quote(`${rocm.path}/bin`)}:"$PATH"`;
    }
    if variable != "LD_LIBRARY_PATH" {
        return `export ${variable}=${quote(rocm.path)}`;
    }
    let foreign = root::foreign_entries().map(|found| found.entry);
    let kept = paths::listed_in(variable).filter(|folder| folder !in foreign);
    if kept.is_empty() { `unset ${variable}` } else { `export ${variable}=${quote(kept.join(":"))}` }
}

// Later releases still ship the XML files, unused. Which release brought config.yaml is not known.
private fn definition_files() {
    if release::predates("0.5.0") {
        ["basic_counters.xml"]
    } else if release::predates("1.0.1") {
        ["counter_defs.yaml"]
    } else if release::predates("1.4.0") || release::sdk_library() == () {
        ["config.yaml", "counter_defs.yaml"]
    } else {
        ["config.yaml"]
    }
}

private fn override_folders() {
    let name = "ROCPROFILER_METRICS_PATH";
    if release::predates("1.1.0") { [paths::named_by(name)].filter(|path| path != ()) } else { paths::listed_in(name) }
}

private fn installed_definitions() {
    let rocm = root::find();
    [rocm.path, rocm.tree].unique().map(|prefix| `${prefix}/share/rocprofiler-sdk`)
}

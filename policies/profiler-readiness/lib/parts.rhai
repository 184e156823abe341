// The libraries of an installation: what each is for, and where it is.

import "gpucheck/libraries" as libraries;
import "lib/children" as children;
import "lib/paths" as paths;
import "lib/root" as root;

/// Every library by its key, as a map of `#{ file, purpose, required, owner, since, folders }`.
/// `owner` is AMD's package, and `since` the first SDK known to need it. `folders` are relative to a library folder.
fn all() {
    let plugin = #{ folders: ["/rocprofiler-sdk"] };
    #{
        sdk: needed("librocprofiler-sdk.so", "every profile"),
        tool: needed("librocprofiler-sdk-tool.so", "every run of rocprofv3") + plugin,
        roctx: needed("librocprofiler-sdk-roctx.so", "every run of rocprofv3") + #{ since: "0.5.0" },
        kokkosp: needed("librocprofiler-sdk-tool-kokkosp.so", "every run of rocprofv3") + plugin + #{ since: "0.5.0" },
        avail: needed("librocprofv3-list-avail.so", "every run of rocprofv3")
            + #{ since: "1.0.0", folders: ["/rocprofiler-sdk", "exec/rocprofiler-sdk"] },
        attach: needed("librocprofiler-sdk-rocattach.so", "attaching to a process")
            + #{ since: "1.4.0", required: false },
        hsa: needed("libhsa-runtime64.so", "every use of the GPU") + #{ owner: "hsa-rocr" },
        hip: needed("libamdhip64.so", "HIP programs") + #{ owner: "rocm-hip-runtime", required: false },
        aqlprofile: needed("libhsa-amd-aqlprofile64.so", "counters (--pmc)") + #{ owner: "hsa-amd-aqlprofile" },
        register: needed("librocprofiler-register.so", "tracing the runtimes")
            + #{ owner: "rocprofiler-register", required: false },
    }
}

/// The path of `part` in the installation, or `()`.
fn installed(part) {
    let name = part.file;
    for base in root::find().library_folders {
        for folder in part.folders.map(|below| base + below) {
            let path = paths::first_present([`${folder}/${name}`]) ?? versioned(part, folder);
            if path != () {
                return path;
            }
        }
    }
}

/// The path at which the loader would find some version of the library `name` by itself, or `()`.
fn on_search_path(name) {
    paths::listed_in("LD_LIBRARY_PATH").find_map(|folder| libraries::newest(folder, name))
        ?? [name, `${name}.1`].find_map(|file| libraries::locate(file))?.path
        ?? libraries::default_folders().find_map(|folder| libraries::newest(folder, name))
}

/// The part that the file `name`, such as `"libhsa-runtime64.so.1"`, is a version of, or `()`.
fn named(name) {
    all().values().find(|part| name.starts_with(part.file))
}

private fn needed(file, purpose) {
    #{ file: file, purpose: purpose, required: true, owner: "rocprofiler-sdk", since: "0", folders: [""] }
}

// Wheels and runtime packages have no plain .so names. rocprofv3 then tries its own version, and no other.
private fn versioned(part, folder) {
    let newest = libraries::newest(folder, part.file);
    if newest == () || part.owner != "rocprofiler-sdk" {
        return newest;
    }
    let version = ();
    try { version = children::launcher_version(); } catch { }
    if version == () {
        return newest;
    }
    paths::first_present([version.split(".")[0], version].map(|suffix| `${folder}/${part.file}.${suffix}`))
}

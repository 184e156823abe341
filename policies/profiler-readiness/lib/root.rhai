// Which ROCm installation is examined, and which others the environment leads to.

import "lib/layout" as layout;
import "lib/paths" as paths;

/// The installation, as `#{ path, source, found, tree, kind, library_folders }`.
/// If `found` is false, `path` is where one was expected.
fn find() {
    once("root", || {
        let given = param("rocm_root");
        if given != () {
            return describe(paths::absolute(given), "--rocm-root");
        }
        discover() ?? describe("/opt/rocm", "default location; no ROCm installation found")
    })
}

/// Whether the file at `path`, which must be present, belongs to the installation.
fn owns(path) {
    let rocm = find();
    let file = paths::resolved(path) ?? path;
    paths::within(file, rocm.tree) || paths::within(file, paths::resolved(rocm.path) ?? rocm.path)
}

/// Where the environment leads to another installation, as an array of `#{ variable, entry, tree }`.
fn foreign_entries() {
    let rocm = find();
    let entries = [];
    for folder in paths::listed_in("LD_LIBRARY_PATH") {
        entries.push(#{ variable: "LD_LIBRARY_PATH", entry: folder, tree: layout::tree_of_folder(folder) });
    }
    for variable in root_variables() {
        let prefix = paths::named_by(variable);
        if prefix != () {
            entries.push(#{ variable: variable, entry: prefix, tree: layout::tree(prefix) });
        }
    }
    // Such a variable outranks PATH in the search, but the launcher takes its libraries from its own prefix.
    let launcher = if rocm.source in root_variables() { launcher_prefix() };
    if launcher != () {
        entries.push(#{ variable: "PATH", entry: `${launcher}/bin`, tree: layout::tree(launcher) });
    }
    entries.filter(|entry| rocm.found && entry.tree != () && entry.tree != rocm.tree)
}

private fn root_variables() {
    ["ROCM_PATH", "ROCM_HOME", "ROCM_DIR"]
}

// The order is that of `rocprofv3 --doctor`. The last two places are ones that it overlooks.
private fn discover() {
    first_installation(own_prefix(), "location of gpucheck")
        ?? root_variables().find_map(|name| first_installation([paths::named_by(name)], name))
        ?? first_installation([launcher_prefix()], "rocprofv3 on PATH")
        ?? first_installation(importable_wheels(), "Python package")
        ?? first_installation(["/opt/rocm"], "default location")
        ?? first_installation(newest_first("/opt/rocm/core*"), "default location")
        ?? first_installation(newest_first("/opt/rocm-*"), "newest under /opt")
        ?? first_installation([paths::named_by("CONDA_PREFIX"), "/usr"], "installed libraries")
}

private fn first_installation(prefixes, source) {
    for prefix in prefixes.filter(|prefix| prefix != ()) {
        if layout::tree(prefix) != () {
            return describe(prefix, source);
        }
        let wheel = layout::wheels(prefix).find(|wheel| layout::tree(wheel) != ());
        if wheel != () {
            return describe(wheel, source);
        }
    }
}

private fn describe(path, source) {
    let tree = layout::tree(path);
    #{
        path: path,
        source: source,
        found: tree != (),
        tree: tree ?? path,
        kind: layout::kind(tree ?? path),
        library_folders: layout::library_folders(path),
    }
}

// gpucheck's own place says something only if it was installed into a ROCm tree, and /usr holds every program.
private fn own_prefix() {
    let program = ();
    try { program = link_target("/proc/self/exe"); } catch { }
    let beside_launcher = program != () && paths::is_program(`${parent(program)}/rocprofv3`);
    if beside_launcher && !paths::within(program, "/usr") { [parent(parent(program))] } else { [] }
}

private fn launcher_prefix() {
    let program = paths::on_path("rocprofv3");
    if program != () { parent(parent(paths::resolved(program) ?? program)) }
}

// Looking where Python would, and not asking it, also works when the interpreter is broken.
private fn importable_wheels() {
    let python = paths::on_path("python3");
    let home = paths::named_by("HOME");
    let environments = [
        paths::named_by("VIRTUAL_ENV"),
        if python != () { parent(parent(python)) },
        if home != () { `${home}/.local` },
        "/usr/local",
    ];
    let wheels = paths::listed_in("PYTHONPATH").reduce(|found, folder| found + layout::wheels_in(folder), []);
    environments.filter(|prefix| prefix != ()).reduce(|found, prefix| found + layout::wheels(prefix), wheels)
}

private fn newest_first(pattern) {
    let folders = glob(pattern);
    folders.sort(|a, b| compare_versions(b, a));
    folders
}

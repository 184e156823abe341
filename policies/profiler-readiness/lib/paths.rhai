// Paths that come from the user's variables, and so may be relative, stale or closed to this user.

/// The entries of the variable `name`, split at colons, as an array of absolute paths without repeats.
fn listed_in(name) {
    let entries = (env(name) ?? "").split(":").filter(|entry| entry != "");
    entries.map(|entry| absolute(entry)).filter(|path| is_searchable(path)).unique()
}

/// The path in the variable `name`, made absolute, or `()` if it is unset or empty.
fn named_by(name) {
    let path = env(name) ?? "";
    if path != "" && is_searchable(absolute(path)) { absolute(path) }
}

/// `path` from the working folder, with no `.`, no slash at its end and, if it exists, no `..`.
fn absolute(path) {
    let whole = if path.starts_with("/") { path } else { `${user().cwd ?? ""}/${path}` };
    let names = whole.split("/").filter(|name| name != "" && name != ".");
    let tidy = "/" + names.join("/");
    if ".." in names { resolved(tidy) ?? tidy } else { tidy }
}

/// `path` with every link resolved, or `()` if it is absent or out of this user's reach, as it is to the loader.
fn resolved(path) {
    try {
        return if is_searchable(path) { real_path(path) };
    } catch (error) {
        if error.kind == "timeout" {
            throw error;
        }
    }
}

/// The first of `candidates` (an array of paths) that is there, or `()`.
fn first_present(candidates) {
    candidates.find(|path| resolved(path) != ())
}

/// Whether `path` is `folder` or lies in it. `/opt/rocm-6.2` is not within `/opt/rocm`.
fn within(path, folder) {
    path == folder || path.starts_with(`${folder}/`)
}

/// The program `name` that a shell would start, or `()`.
fn on_path(name) {
    listed_in("PATH").map(|folder| `${folder}/${name}`).find(|path| is_program(path))
}

/// Whether `path` is a file that this user may execute.
fn is_program(path) {
    resolved(path) != () && stat(path)?.kind == "file" && access(path, "x")
}

// A path through /proc or /dev/fd means something else in each process, and a glob cannot hold `**`.
private fn is_searchable(path) {
    !path.matches(`\A/(proc|dev/fd)/|\*\*`)
}

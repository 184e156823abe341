// Whether a library is where rocprofv3 and the loader will look. The `install` and `runtime` groups share this.

import "gpucheck/libraries" as libraries;
import "lib/parts" as parts;
import "lib/release" as release;
import "lib/repair" as repair;
import "lib/root" as root;

/// `args.part` is a key of `parts::all()`.
fn check(args) {
    let part = parts::all()[args.part];
    let path = parts::installed(part);
    if path == () {
        return if args.part != "sdk" && release::lacks_sdk() { release::without_sdk() } else { absent(part) };
    }
    (launcher_trouble(part, path) ?? pass(path)).data("path", path)
}

private fn absent(part) {
    if release::predates(part.since) {
        return release::too_old_for(part.file);
    }
    let rocm = root::find();
    let elsewhere = parts::on_search_path(part.file);
    let verdict = if elsewhere != () && !root::owns(elsewhere) {
        warn(`${part.file} is not in ${rocm.path}, only in another installation: ${elsewhere}`)
    } else {
        let detail = `${part.file}, needed for ${part.purpose}, is missing from ${rocm.path}${other_version(part)}`;
        if part.required { fail(detail) } else { warn(detail) }
    };
    verdict.fix(repair::reinstall(part.owner)).action("configure")
}

private fn other_version(part) {
    let stray = root::find().library_folders.find_map(|base| libraries::newest(base + part.folders[0], part.file));
    if stray == () { "" } else { ` (${file_name(stray)} is of another release than rocprofv3)` }
}

// Distributions adapt the launcher to their own folders. The SDK library speaks for all that lie beside it.
private fn launcher_trouble(part, path) {
    let rocm = root::find();
    if part.owner != "rocprofiler-sdk" || rocm.kind == "distro-package" {
        return ();
    }
    let sdk = parts::all().sdk;
    if in_lib64(path) && (part.file == sdk.file || !in_lib64(parts::installed(sdk) ?? path)) {
        let lib = `${rocm.path}/lib`;
        return warn(`${part.file} is only in ${lib}64, but rocprofv3 looks in ${lib}`)
            .fix(`mkdir -p ${quote(lib)} && cp -rsn ${quote(`${lib}64/.`)} ${quote(lib)}`)
            .action("configure");
    }
    if path.matches(`\.so\.\d+\.\d+\.\d+\z`) && release::predates("1.1.0") && !exists(short_name(path)) {
        return warn(`this release of rocprofv3 does not find ${file_name(path)} by its full version`)
            .fix(`ln -s ${quote(file_name(path))} ${quote(`${parent(path)}/${part.file}`)}`)
            .action("configure");
    }
}

private fn in_lib64(path) {
    path.starts_with(`${root::find().path}/lib64/`)
}

private fn short_name(path) {
    path.capture(`\A(.+\.so\.\d+)\.\d+\.\d+\z`)
}

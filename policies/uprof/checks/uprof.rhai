// The uProf installation, and its own view of the machine.

import "gpucheck/distro" as distro;
import "lib/cli" as cli;
import "lib/cpu" as cpu;

fn installed() {
    let path = cli::path();
    if path == () {
        return not_found();
    }
    if path.matches(`[^\x00-\x7f]`) {
        return fail(`uProf cannot profile from a path with non-ASCII characters: ${path}`)
            .fix("# Move the installation to a folder with a plain ASCII path, such as one under /opt.")
            .action("configure");
    }
    let answers = cli::answers();
    let result = answers.version;
    if !result.ok && !answers.system.ok {
        let detail = `${path} ${result.outcome}${last_words(result)}`;
        let verdict = if result.timed_out { warn(detail) } else { fail(detail) };
        return verdict.fix(`ldd ${quote(path)}` + "\n# Install what is missing, or uProf again.").action("configure");
    }
    pass(`uProf ${cli::version() ?? "of unknown version"} at ${path}`)
}

fn system_info() {
    if cli::path() == () {
        return skip("uProf is not installed");
    }
    let answers = cli::answers();
    if !answers.system.ok {
        let detail = `AMDuProfCLI info --system ${answers.system.outcome}${last_words(answers.system)}`;
        return if answers.version.ok { warn(detail) } else { skip(detail) };
    }
    let rows = cli::system();
    let in_kernel = #{ TBP: true, EBP: cpu::identity().amd && cpu::has_core_counters(), IBS: cpu::has_ibs() };
    let kinds = ["TBP", "EBP", "IBS"];
    let supported = kinds.filter(|kind| rows.get(`${kind} Supported`) == "Yes");
    let unsupported = kinds.filter(|kind| rows.get(`${kind} Supported`) == "No");
    if supported.is_empty() && unsupported.is_empty() {
        return warn("AMDuProfCLI info --system does not say which profiles it supports");
    }
    let disputed = unsupported.filter(|kind| in_kernel[kind]);
    if !disputed.is_empty() {
        return warn(`uProf does not support ${disputed.join(" or ")} here, although the kernel does`)
            .fix("# Update uProf: this release may be older than the processor.")
            .action("configure");
    }
    pass(`uProf supports ${supported.join(", ")} here, permissions aside`)
}

fn distribution() {
    let release = distro::os_release();
    let name = release.get("PRETTY_NAME") ?? release.get("ID");
    if name == () {
        return skip("/etc/os-release does not name the distribution");
    }
    if release.get("ID") in ["ubuntu", "rhel", "centos", "sles", "opensuse-leap"] {
        return pass(name);
    }
    pass(`${name} is not known to be supported by AMD; uProf may work, but AMD may decline a report from it`)
}

private fn not_found() {
    let root = param("uprof_root");
    let fix = "# Install it from https://www.amd.com/en/developer/uprof.html, or name the unpacked tarball:\n" +
        "#   gpucheck --pack uprof --set uprof.uprof_root=FOLDER";
    let verdict = if root == () {
        warn("uProf was not found: AMDuProfCLI is not in PATH, /opt, /usr/local or your home folder")
    } else {
        fail(`uProf was not found: uprof_root is ${root}, which has no bin/AMDuProfCLI`)
    };
    verdict.fix(fix).action("configure")
}

private fn last_words(result) {
    let line = result.stderr.lines().pop() ?? result.stdout.lines().pop();
    if line == () { "" } else { `: ${line.trimmed().sub_string(0, 200)}` }
}

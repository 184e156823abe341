// The module option that reserves GPU counters for administrators: its value now, and at the next load.

import "gpucheck/cmdline" as cmdline;
import "gpucheck/container" as container;
import "gpucheck/distro" as distro;

/// Its name in modprobe.d. /proc/driver/nvidia/params shows it as RmProfilingAdminOnly.
fn name() {
    "NVreg_RestrictProfilingToAdminUsers"
}

/// Whether the running driver reserves the counters, or `()` if it does not say.
fn restricts_now() {
    let value = key_values(read_value("/proc/driver/nvidia/params") ?? "", ":").get("RmProfilingAdminOnly");
    if value != () { integer(value) != 0 }
}

/// The setting that the module will get when it is next loaded, as `#{ source, restricts }`, or `()` if there is none.
fn configured() {
    let settings = settings_like(`${name()}=(\S+)`);
    let booted = ();
    try { booted = cmdline::value(`nvidia.${name()}`); } catch { }
    if booted != () {
        settings.push(#{ source: "the kernel command line", value: booted });
    }
    let last = settings.pop();
    if last != () { #{ source: last.source, restricts: !last.value.matches(`\A"?(0x)?0+"?\z`) } }
}

/// An attempt to set it under its name in /proc, which the module ignores, as `#{ source, value }`, or `()`.
fn misnamed() {
    settings_like(`((?:NVreg_)?RmProfilingAdminOnly)=`).pop()
}

/// The remedy that opens the counters to every user.
fn open_to_all() {
    let configured = configured();
    let conflict = if configured != () { [`# Remove ${name()} from ${configured.source}, and then:`] } else { [] };
    let write = `echo 'options nvidia ${name()}=0' | sudo tee /etc/modprobe.d/nvidia-profiling.conf`;
    container::on_host((conflict + [write, apply()]).join("\n"))
}

/// The remedy that makes the module read modprobe.d again.
fn apply() {
    // A container's distribution says nothing of the host's.
    let family = if container::runtime() == () { distro::family() };
    let rebuild = switch family {
        "debian" => "sudo update-initramfs -u -k all",
        "rhel" | "suse" => "sudo dracut --force --regenerate-all",
        "arch" => "sudo mkinitcpio -P",
        _ => "# Rebuild the initramfs.",
    };
    rebuild + "\n# Then reboot: the option is read only when the module is loaded."
}

/// Every option of the module that matches `pattern`, in modprobe's order, as `#{ source, value }`.
private fn settings_like(pattern) {
    let found = [];
    for file in files() {
        // Debian calls the module nvidia-current, or after its legacy or Tesla series.
        let lines = file.text.captures(`^\s*options\s+nvidia(?:[-_](?:current|legacy|open|tesla)\S*)?([ \t][^#\n]*)`);
        for line in lines {
            found += line[1].captures(`\s${pattern}`).map(|groups| #{ source: file.path, value: groups[1] });
        }
    }
    found
}

// modprobe reads files in the order of their names, and of files with one name, only the one nearest to /etc.
// A container's own files never reach the host's module.
private fn files() {
    if container::runtime() != () {
        return [];
    }
    once("modprobe.d", || {
        let by_name = #{};
        for root in ["/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc"] {
            for path in glob(`${root}/modprobe.d/*.conf`) {
                by_name[file_name(path)] = path;
            }
        }
        let names = by_name.keys();
        names.sort();
        names.map(|name| #{ path: by_name[name], text: contents(by_name[name]) })
    })
}

// Debian links some of these files into /etc/nvidia, and a link to /dev/null masks one.
private fn contents(path) {
    try {
        if real_path(path)?.matches(`(/modprobe\.d/[^/]*|\A/etc/nvidia/.*)\.conf\z`) == true {
            return read(path).replaced("\\\n", " ");
        }
    } catch { }
    ""
}

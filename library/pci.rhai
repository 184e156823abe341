//! Devices on the PCI bus, their links and their error counters. Ids are text as sysfs writes them: `"0x10de"`.
//!
//! Grants: `read = ["/sys/bus/pci/devices/**"]`.

/// Every PCI function of a vendor, or of all for `()`, in address order.
/// Gives an array of `#{ subject, address, path, vendor, device, class, driver }`; `driver` is `()` if none is bound.
fn devices(vendor) {
    once(`pci:devices:${vendor}`, || {
        let found = [];
        for path in paths() {
            let its_vendor = read_value(`${path}/vendor`);
            if its_vendor != () && (vendor == () || its_vendor == vendor) {
                found.push(describe(path));
            }
        }
        found
    })
}

/// As `devices`, but only display controllers and processing accelerators.
/// With `()` for the vendor, that includes the VGA controller of a server's BMC.
fn gpus(vendor) {
    let every = once("pci:gpus", || {
        let found = [];
        for path in paths() {
            let class = read_value(`${path}/class`) ?? "";
            if class.starts_with("0x03") || class.starts_with("0x12") {
                found.push(describe(path));
            }
        }
        found
    });
    every.filter(|gpu| vendor == () || gpu.vendor == vendor)
}

/// An address (text) as sysfs writes it, or `()` if it is none.
/// `00000000:4E:00.0`, `0000:4e:00` and `4e:00.0` all give `0000:4e:00.0`.
fn address(text) {
    let found = text.trimmed().to_lower().captures(`\A(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\z`);
    if found.is_empty() {
        return ();
    }
    let parts = found[0];
    let domain = to_hex(parse_int(parts[1] ?? "0", 16));
    while domain.len < 4 {
        domain = "0" + domain;
    }
    `${domain}:${parts[2]}${parts[3] ?? ".0"}`
}

/// The link of the device at `path`, as `#{ width, max_width, speed, max_speed }`, in lanes and GT/s (a float).
/// A field is `()` where the kernel has no file for it or does not know, as for a virtual function.
fn link(path) {
    #{
        width: lanes(`${path}/current_link_width`),
        max_width: lanes(`${path}/max_link_width`),
        speed: transfer_rate(`${path}/current_link_speed`),
        max_speed: transfer_rate(`${path}/max_link_speed`),
    }
}

/// The bridges between the device at `path` and the CPU, nearest first, as `devices` describes them.
fn bridges(path) {
    let found = [];
    let above = parent(real_path(path) ?? path);
    while address(file_name(above)) != () {
        found.push(describe(`${bus()}/${file_name(above)}`));
        above = parent(above);
    }
    found
}

/// The errors that the device at `path` has reported since boot, as `#{ correctable, nonfatal, fatal }`,
/// or `()` if the kernel does not count them (Advanced Error Reporting).
fn aer(path) {
    if !exists(`${path}/aer_dev_correctable`) {
        return ();
    }
    #{
        correctable: aer_total(`${path}/aer_dev_correctable`, "TOTAL_ERR_COR"),
        nonfatal: aer_total(`${path}/aer_dev_nonfatal`, "TOTAL_ERR_NONFATAL"),
        fatal: aer_total(`${path}/aer_dev_fatal`, "TOTAL_ERR_FATAL"),
    }
}

/// The verdict on those errors for a `device` from `devices`, `gpus` or `bridges`. A fatal error fails. A non-fatal
/// one warns, as do more correctable ones than `max_correctable` (an integer). With no counters it skips.
fn aer_verdict(device, max_correctable) {
    let errors = aer(device.path);
    if errors == () {
        return skip("the kernel has no PCIe error counters (AER) for this device").on(device.address);
    }
    let verdict = if errors.fatal > 0 {
        fail(`${plural(errors.fatal, "fatal PCIe error")} since boot (AER)`).action("contact-vendor")
    } else if errors.nonfatal > 0 {
        warn(`${plural(errors.nonfatal, "uncorrectable non-fatal PCIe error")} since boot (AER)`).action("none")
    } else if errors.correctable > max_correctable {
        let counted = plural(errors.correctable, "correctable PCIe error");
        warn(`${counted} since boot (AER), expected at most ${max_correctable}`).action("none")
    } else {
        return pass(`no uncorrectable PCIe errors, ${errors.correctable} correctable`).on(device.address);
    };
    verdict.on(device.address).fix([
        `grep -v ' 0$' ${quote(device.path)}/aer_dev_*`,
        "# If these counts grow, have the card, its riser and its cables reseated.",
    ].join("\n"))
}

/// The verdict on finding `count` GPUs where `expected` (an integer, or `()` if unset) should be.
/// Unset, a count that is no power of two warns. `parameter` names the setting: `"nvidia.expected_gpus"`.
fn count_verdict(count, expected, parameter) {
    let found = plural(count, "GPU");
    let confirm = `# If this machine should have ${count}, say so with --set ${parameter}=${count}`;
    let recover = "# Power-cycle the machine (a reboot may not be enough). If a GPU stays away, contact the vendor.";
    let usual = 1;
    while usual < count {
        usual *= 2;
    }
    if expected == () && count != usual {
        warn(`${found}, an unusual number: ${usual - count} of ${usual} may be missing`)
            .fix(`${confirm}${"\n"}${recover}`)
            .action("none")
    } else if expected == () || count == expected {
        pass(found)
    } else if count < expected {
        fail(`${found}, expected ${expected}`).fix(recover).action("reboot")
    } else {
        warn(`${found}, expected only ${expected}`).fix(confirm).action("configure")
    }
}

private fn bus() {
    "/sys/bus/pci/devices"
}

private fn paths() {
    if exists(bus()) { list(bus()).map(|name| `${bus()}/${name}`) } else { [] }
}

private fn describe(path) {
    let driver = link_target(`${path}/driver`);
    #{
        subject: file_name(path),
        address: file_name(path),
        path: path,
        vendor: read_value(`${path}/vendor`),
        device: read_value(`${path}/device`),
        class: read_value(`${path}/class`),
        driver: if driver != () { file_name(driver) },
    }
}

// The kernel writes 0 for a device with no link of its own, and 255 for an unknown width.
private fn lanes(file) {
    let width = read_int(file);
    if width != 0 && width != 255 { width }
}

private fn transfer_rate(file) {
    let text = read_value(file);
    if text != () && !text.starts_with("Unknown") { number(text) * 1.0 }
}

private fn aer_total(file, key) {
    let total = key_values(read_value(file) ?? "", " ").get(key);
    if total == () {
        throw garbled(`${file} has no ${key} line`);
    }
    integer(total)
}

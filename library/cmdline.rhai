//! The kernel's command line. As in the kernel, `-` and `_` in a key are the same, and what follows `--` is init's.
//!
//! Grants: `read = ["/proc/cmdline"]`. Each function throws `garbled` if that file is absent or empty.

/// Whether `argument` (text) is there: a bare key such as `"nomodeset"`, or a key with one of its options, such as
/// `"pci=realloc=off"`, which `pci=bfsort,realloc=off` has.
fn has(argument) {
    let parts = argument.split("=", 2);
    if parts.len == 1 { !settings(argument).is_empty() } else { parts[1] in options(parts[0]) }
}

/// The text of the last `key=`, which is the one that counts for most keys. It is `""` for a bare key, `()` for none.
fn value(key) {
    settings(key).pop()
}

/// The options of every `key=`, as an array of text: `pci=a,b pci=c` gives `["a", "b", "c"]`.
fn options(key) {
    settings(key).join(",").split(",").filter(|option| option != "")
}

private fn settings(key) {
    let line = read_value("/proc/cmdline") ?? "";
    if line == "" {
        throw garbled("/proc/cmdline is absent or empty");
    }
    let found = [];
    for word in line.captures(`(?:[^\s"]|"[^"]*")+`) {
        if word[0] == "--" {
            break;
        }
        let parts = word[0].replaced(`"`, "").split("=", 2);
        if parts[0].replaced("-", "_") == key.replaced("-", "_") {
            found.push(parts.get(1) ?? "");
        }
    }
    found
}

//! Everyday rules that need no code: a `[[check]]` sets `script = "gpucheck/rules"`, a `function` and its `args`.
//!
//! A broken rule fails, with the check's `fix` as the remedy. Every rule also takes `status = "warn"` to warn instead,
//! and `action`. A `path` with `*` or `?` is judged for each match, and breaks the rule if there is none. A `command`
//! is a list of arguments, and a `pattern` a regular expression in which `^` and `$` match at each line.
//!
//! Grants: `read` for a `path` and `run` for a `command`, unless the rule says otherwise.

/// `path` exists. It needs only `stat`.
fn file_exists(args) {
    validate(args, #{ path: "string" }, #{});
    each_path(args, "exists", |path| if exists(path) { pass(`${path} exists`) } else { absent(args, path) })
}

/// The text of `path`, trimmed, is `value` (text or an integer).
fn file_equals(args) {
    // A site may have thousands of this rule and of `command_matches`, so their plain forms take a shorter way.
    if args.len() != 2 || type_of(args.get("path")) != "string" || type_of(args.get("value")) !in "string or i64" {
        validate(args, #{ path: "string", value: "string or i64" }, #{});
    }
    if is_glob(args.path) {
        return each_path(args, `is ${args.value}`, |path| equals(args, path));
    }
    equals(args, args.path).on(args.path)
}

/// The text of `path` matches `pattern`.
fn file_matches(args) {
    validate(args, #{ path: "string", pattern: "string" }, #{});
    each_path(args, `matches ${args.pattern}`, |path| {
        let text = read_value(path);
        if text == () { absent(args, path) } else { matching(args, path, text) }
    })
}

/// Every number from `path` or `command` is at least `min` and at most `max`; one of the two may be left out.
/// The numbers are those that the lines start with or, given a `pattern`, that its first group captures.
/// `unit` is shown after them.
fn number_in_range(args) {
    let numeric = "i64 or f64";
    let source = if "command" in args { #{ command: "array" } } else { #{ path: "string" } };
    validate(args, source, #{ min: numeric, max: numeric, pattern: "string", unit: "string" });
    if "min" !in args && "max" !in args {
        throw "args needs `min`, `max` or both";
    }
    if "command" in args {
        return with_output(args, |command, output| in_range(args, command, output));
    }
    each_path(args, `has ${bounds(args)}`, |path| {
        let text = read_value(path);
        if text == () { absent(args, path) } else { in_range(args, path, text) }
    })
}

/// `command` exits with 0. A program that is not installed warns, and one that hangs breaks the rule.
fn command_succeeds(args) {
    validate(args, #{ command: "array" }, #{});
    with_output(args, |command, output| pass(`${command} succeeds`))
}

/// `command` succeeds, and its standard output matches `pattern`.
fn command_matches(args) {
    if args.len() != 2 || type_of(args.get("command")) != "array" || type_of(args.get("pattern")) != "string" {
        validate(args, #{ command: "array", pattern: "string" }, #{});
    }
    with_output(args, |command, output| matching(args, `the output of ${command}`, output))
}

/// `path` is a mount point, if given of the file system `type` and with all of the list `options`. An idle automount
/// skips, since a check mounts nothing. It needs only `read = ["/proc/mounts"]`, and `path` is no glob.
fn mounted(args) {
    validate(args, #{ path: "string" }, #{ type: "string", options: "array" });
    let path = args.path.capture(`\A(.+?)/*\z`) ?? args.path;
    let table = read_value("/proc/mounts") ?? "";
    if table == "" {
        throw garbled("/proc/mounts is absent or empty");
    }
    let mount = mount_at(table, path);
    let wanted = args.get("type");
    // The keys of an indirect map are not listed until they are mounted; the folder above them is.
    if wanted != "autofs" && (mount ?? mount_at(table, parent(path)))?.type == "autofs" {
        return skip(`${path} is an automount that is not in use`).on(path);
    }
    let lacking = (args.get("options") ?? []).filter(|option| mount != () && option !in mount.options);
    let verdict = if mount == () {
        broken(args, `${path} is not mounted`)
    } else if wanted != () && mount.type != wanted {
        broken(args, `${path} is ${mount.type}, expected ${wanted}`)
    } else if !lacking.is_empty() {
        broken(args, `${path} is mounted without ${lacking.join(",")} (it has ${excerpt(mount.options.join(","))})`)
    } else {
        pass(`${path} is mounted (${mount.type})`)
    };
    verdict.on(path)
}

/// The kernel module `name` is loaded or built in. It needs
/// `read = ["/sys/module/*/initstate", "/proc/sys/kernel/osrelease", "/lib/modules/*/modules.builtin"]`
/// and `stat = ["/sys/module/*"]`.
fn module_loaded(args) {
    validate(args, #{ name: "string" }, #{});
    let name = args.name.replaced("-", "_");
    let state = read_value(`/sys/module/${name}/initstate`);
    let verdict = if state == "live" {
        pass(`${name} is loaded`)
    } else if state != () {
        broken(args, `${name} is in the state "${excerpt(state)}", expected "live"`)
    } else if exists(`/sys/module/${name}`) || listed_as_built_in(name) {
        pass(`${name} is built in`)
    } else {
        broken(args, `${name} is not loaded`)
    };
    verdict.on(name)
}

/// A process whose name, program or script is called `name` is running. It needs `process_list = true`.
fn process_running(args) {
    validate(args, #{ name: "string" }, #{});
    let literal = args.name.to_chars().map(|letter| `\x{${to_hex(letter.to_int())}}`).join("");
    let running = !processes(`\A${literal}\z`).is_empty();
    let verdict = if running { pass(`${args.name} is running`) } else { broken(args, `${args.name} is not running`) };
    verdict.on(args.name)
}

/// This user may write `min_gib` more GiB in the folder `path`. It needs `stat` and `free_space`.
fn has_free_space(args) {
    validate(args, #{ path: "string", min_gib: "i64 or f64" }, #{});
    each_path(args, `has ${args.min_gib} GiB free`, |path| {
        if !exists(path) {
            return absent(args, path);
        }
        let gib = free_space(path).to_float() / (1 << 30);
        let free = `${path} has ${floor(gib * 10) / 10} GiB free`;
        if gib < args.min_gib { broken(args, `${free}, expected at least ${args.min_gib} GiB`) } else { pass(free) }
    })
}

// Both maps give each key's types as `type_of` names them. A mistake in the manifest is the check's error.
private fn validate(args, required, optional) {
    let known = required + optional + #{ status: "string", action: "string" };
    for key in args.keys() {
        if key !in known {
            throw `args has the unknown key "${key}"; this rule takes ${known.keys().join(", ")}`;
        }
        if type_of(args[key]) !in known[key] {
            throw `args.${key} must be ${known[key].replaced("i64", "integer").replaced("f64", "float")}`;
        }
    }
    for key in required.keys() {
        if key !in args {
            throw `args lacks the key "${key}"`;
        }
    }
    // Try these now, not on the day that the rule first breaks.
    if "status" in args || "action" in args {
        broken(args, "");
    }
}

private fn broken(args, detail) {
    let verdict = switch args.get("status") {
        () | "fail" => fail(detail),
        "warn" => warn(detail),
        _ => throw `args.status must be "fail" or "warn"`,
    };
    verdict.action(args.get("action") ?? "none")
}

private fn absent(args, path) {
    broken(args, `${path} does not exist`)
}

private fn is_glob(path) {
    "*" in path || "?" in path
}

private fn each_path(args, holds, judge) {
    if !is_glob(args.path) {
        return judge.call(args.path).on(args.path);
    }
    let paths = glob(args.path);
    if paths.is_empty() {
        return broken(args, `nothing matches ${args.path}`).on(args.path);
    }
    each(paths, `${args.path} ${holds} (${paths.len} found)`, judge)
}

private fn with_output(args, judge) {
    let command = args.command.join(" ");
    let result = ();
    try { result = run(args.command); } catch (error) { return unreadable(error); }
    if result.ok {
        return judge.call(command, result.stdout);
    }
    let said = excerpt(if result.stderr.trimmed() == "" { result.stdout } else { result.stderr });
    let detail = `${command} ${result.outcome}${if said != "" { ": " + said }}`;
    if result.truncated { warn(detail) } else { broken(args, detail) }
}

private fn equals(args, path) {
    let text = read_value(path);
    if text == `${args.value}` {
        return pass(`${path} is ${text}`);
    }
    if text == () {
        return absent(args, path);
    }
    broken(args, `${path} is "${excerpt(text)}", expected "${args.value}"`)
}

private fn matching(args, source, text) {
    if text.matches(args.pattern) {
        return pass(`${source} matches ${args.pattern}`);
    }
    broken(args, `${source} does not match ${args.pattern}: "${excerpt(text)}"`)
}

private fn in_range(args, source, text) {
    let fields = if "pattern" in args {
        text.captures(args.pattern).map(|groups| groups[min(1, groups.len - 1)] ?? "")
    } else {
        text.lines()
    };
    if fields.is_empty() {
        throw garbled(`${source} has no such number: "${excerpt(text)}"`);
    }
    let verdicts = fields.unique().map(|field| {
        let value = ();
        try { value = number(field.trimmed()); } catch { }
        if value == () {
            return warn(`${source} has "${excerpt(field)}", expected a number`);
        }
        let found = `${source} has ${with_unit(args, value)}`;
        let outside = ("min" in args && value < args.min) || ("max" in args && value > args.max);
        if outside { broken(args, `${found}, expected ${bounds(args)}`) } else { pass(found) }
    });
    if verdicts.len == 1 { verdicts[0] } else { combine(verdicts, `${source} has ${bounds(args)}`) }
}

private fn bounds(args) {
    if "max" !in args {
        `at least ${with_unit(args, args.min)}`
    } else if "min" !in args {
        `at most ${with_unit(args, args.max)}`
    } else {
        `${args.min} to ${with_unit(args, args.max)}`
    }
}

private fn with_unit(args, value) {
    if "unit" in args { `${value} ${args.unit}` } else { `${value}` }
}

// A line reads "SOURCE PATH TYPE OPTIONS 0 0", with octal escapes. The last mount on a path hides the others.
private fn mount_at(table, path) {
    let escaped = path.replaced("\\", "\\134").replaced(" ", "\\040").replaced("\t", "\\011").replaced("\n", "\\012");
    let pieces = table.split_rev(` ${escaped} `, 2);
    if pieces.len == 1 {
        return ();
    }
    let fields = pieces[0].captures(`\A(\S+) (\S+)`);
    if fields.is_empty() {
        throw garbled(`the line of ${path} in /proc/mounts is cut short`);
    }
    #{ type: fields[0][1], options: fields[0][2].split(",") }
}

// A built-in module with no parameters and no version has no folder in /sys/module.
private fn listed_as_built_in(name) {
    let release = read_value("/proc/sys/kernel/osrelease");
    release != () && `/${name}.ko` in (read_value(`/lib/modules/${release}/modules.builtin`) ?? "").replaced("-", "_")
}

private fn excerpt(text) {
    let start = text.capture(`\S.{0,119}`)?.trimmed() ?? "";
    if start == text.trimmed() { start } else { `${start} ...` }
}

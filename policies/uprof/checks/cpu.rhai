// The processor's make, and how many CPUs it seems to have.

import "lib/cli" as cli;
import "lib/cpu" as cpu;
import "lib/scopes" as scopes;
import "lib/trace" as trace;

fn vendor() {
    let cpu = cpu::identity();
    if !cpu.x86 {
        return fail("uProf runs only on x86-64, and this processor is not").fix("# Use perf.").action("none");
    }
    if !cpu.amd {
        return warn(`${cpu.name} is not an AMD CPU, so uProf can take only timer profiles`).action("none");
    }
    pass(cpu.name)
}

fn count() {
    let mismatch = cpu_mismatch();
    if mismatch == () {
        return pass(`all ${cpu::count("online")} possible CPUs are online`);
    }
    let cleared = if scopes::attach() == () { `; ${trace::accepted()}` };
    let steps = [
        "# Only if uProf fails. ENODEV or EINVAL on a CPU that is not online would confirm it:",
        trace::next_step(),
        `# If confirmed, bring every CPU online, or try booting with possible_cpus=${cpu::count("online")}.`,
    ];
    warn(`${mismatch}${cleared}`).fix(steps.join("\n")).action("none")
}

/// A sentence on how the possible CPUs, or uProf's own count, differ from the online CPUs, or `()` if they agree.
private fn cpu_mismatch() {
    let online = cpu::count("online");
    let possible = cpu::count("possible");
    let counted = cli::system().get("Total number of Threads")?.capture(`\A\d+\z`);
    let claims = [];
    if possible > online {
        claims.push(`${possible} are possible`);
    }
    if counted != () && counted != `${online}` {
        claims.push(`uProf counts ${counted}`);
    }
    if !claims.is_empty() {
        `${online} CPUs are online, but ${claims.join(" and ")}: a possible but unconfirmed cause of error 0x80004005`
    }
}

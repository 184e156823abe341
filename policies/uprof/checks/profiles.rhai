// The matrix of profile types against scopes. The other checks report each obstacle, with its remedy.

import "gpucheck/perf" as perf;
import "lib/cpu" as cpu;
import "lib/scopes" as scopes;

fn matrix() {
    let pid = param("pid");
    let columns = ["launch", if pid == () { "attach (own)" } else { `attach ${pid}` }, "system-wide"];
    let allowed = [scopes::launch()?.rule, scopes::attach()?.rule, scopes::system()?.rule];
    let rows = [
        row("timer (TBP)", if !cpu::identity().x86 { "not x86-64" }, allowed),
        row("core counters (EBP)", lacking(cpu::has_core_counters(), "no PMU"), allowed),
        row("instruction sampling (IBS)", lacking(cpu::has_ibs(), "no IBS"), ibs_rules(allowed)),
    ];
    let open = rows.reduce(|total, row| total + row.filter(|cell| cell == "yes").len, 0);
    let verdict = if open == 0 {
        skip("no profile can be taken")
    } else {
        pass(`${open} of ${rows.len * columns.len} profiles can be taken`)
    };
    verdict.data("table", [["profile"] + columns] + rows)
}

/// `hardware` and each of `rules` are the reason for a no, or `()`. Missing hardware comes first: no permission helps.
private fn row(name, hardware, rules) {
    [name] + rules.map(|rule| hardware ?? rule).map(|reason| if reason == () { "yes" } else { `no: ${reason}` })
}

private fn lacking(present, reason) {
    if !cpu::identity().amd {
        "not AMD"
    } else if !present {
        if virtual_machine() != () { `${reason} in VM` } else { reason }
    }
}

// IBS cannot leave out kernel samples, and AMD asks for the system-wide level to attach with it. For a launched
// program its guide asks only for the kernel level and its release notes for the system-wide one, hence "likely".
private fn ibs_rules(allowed) {
    let system = allowed[2];
    let doubtful = system != () && scopes::kernel() == () && !perf::kernel_before("6.2");
    [allowed[0] ?? if doubtful { `${system} (likely)` } else { system }, allowed[1] ?? system, system]
}

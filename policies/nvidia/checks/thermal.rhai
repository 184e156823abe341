// Heat and power: slowdowns in force, and temperatures against the GPU's own limits.

import "lib/clocks" as clocks;
import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn slowdown() {
    smi::each_gpu("no slowdown for heat or power", |gpu| {
        let hardware = clocks::is_active(gpu, "hw_slowdown");
        if clocks::is_active(gpu, "hw_power_brake_slowdown") == true {
            remedy::ticket(fail("hardware slowdown: the power brake is on"), power_advice())
        } else if clocks::is_active(gpu, "hw_thermal_slowdown") == true {
            remedy::ticket(fail("hardware thermal slowdown: the GPU is too hot"), cooling_advice())
        } else if hardware == true {
            remedy::ticket(warn("hardware slowdown, with no cause given"), "If it lasts, suspect cooling or power.")
        } else if clocks::is_active(gpu, "sw_thermal_slowdown") == true {
            remedy::ticket(warn("software thermal slowdown: the driver has lowered the clocks"), cooling_advice())
        } else if hardware == () {
            reading::missing(gpu, clocks::reasons(), "slowdowns")
        } else {
            pass("no slowdown")
        }
    })
}

fn temperature() {
    smi::each_gpu("every GPU is within its own limits", |gpu| {
        let core = degrees(gpu, "gpu_temp");
        if core == () {
            return reading::missing(gpu, "temperature/gpu_temp", "its temperature");
        }
        let limits = core_limits(gpu, core);
        let memory = degrees(gpu, "memory_temp");
        let memory_limit = degrees(gpu, "gpu_temp_max_mem_threshold");
        if limits.slowdown != () && core >= limits.slowdown {
            let message = `temperature ${core} C; hardware slowdown starts at ${limits.slowdown} C`;
            remedy::ticket(fail(message), cooling_advice())
        } else if limits.operating != () && core > limits.operating {
            remedy::ticket(warn(`temperature ${core} C, over its limit of ${limits.operating} C`), cooling_advice())
        } else if memory != () && memory_limit != () && memory > memory_limit {
            let message = `memory temperature ${memory} C, over its limit of ${memory_limit} C`;
            remedy::ticket(warn(message), cooling_advice())
        } else if limits.slowdown == () && limits.operating == () && core >= lowest_limit_c() {
            unknown(`${core} C, and the report gives no limit`)
        } else {
            pass(`${core} C`)
        }
    })
}

/// `#{ operating, slowdown }` in degrees, either perhaps `()`. Newer GPUs give the margin that is left, and their
/// thresholds as margins too.
private fn core_limits(gpu, core) {
    let limits = #{
        operating: degrees(gpu, "gpu_temp_max_gpu_threshold"),
        slowdown: degrees(gpu, "gpu_temp_slow_threshold"),
    };
    let margin = degrees(gpu, "gpu_temp_tlimit");
    if limits.slowdown != () || margin == () || core + margin < lowest_limit_c() {
        return limits;
    }
    let at_margin = |left| if left != () { core + margin - left };
    #{
        operating: at_margin.call(degrees(gpu, "gpu_temp_max_gpu_tlimit_threshold") ?? 0),
        slowdown: at_margin.call(degrees(gpu, "gpu_temp_slow_tlimit_threshold")),
    }
}

private fn degrees(gpu, name) {
    reading::amount(gpu, `temperature/${name}`)
}

private fn cooling_advice() { "Have the fans, airflow and heat sink checked." }
private fn power_advice() { "Have the power supplies and the GPU's power cables checked." }
/// No GPU's limit is lower than this, so on a cooler GPU a margin of zero or less is a false reading.
private fn lowest_limit_c() { 70 }

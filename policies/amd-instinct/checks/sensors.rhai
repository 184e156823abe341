// Temperature, power and throttling.

import "lib/evidence" as evidence;
import "lib/gpus" as gpus;
import "lib/smi" as smi;

fn temperature() {
    let readings = evidence::gather(#{
        what: "temperature",
        kernel: |gpu| asleep(gpu) ?? temperatures_from_files(gpu),
        smi: |gpu| temperatures_from_amd_smi(gpu),
    });
    let peak = evidence::known(readings).reduce(|most, gpu| max(most, hottest(gpu).celsius), 0);
    evidence::judge(readings, `${peak} C at most`, |gpu| {
        let sensor = nearest_its_limit(gpu);
        let is_idle = gpus::is_idle(gpu);
        let detail = `${reads(sensor)}, and the GPU slows down at ${sensor.limit} C`;
        if margin(sensor) <= 0 {
            cool(fail(detail))
        } else if margin(sensor) <= 5 {
            cool(warn(detail))
        } else if is_idle && hottest(gpu).celsius >= param("max_idle_celsius") {
            cool(warn(`${reads(hottest(gpu))} while idle, expected under ${param("max_idle_celsius")} C`))
        } else {
            pass(reads(hottest(gpu)))
        }
    })
}

fn power_cap() {
    let caps = evidence::gather(#{
        what: "power cap",
        optional: true,
        kernel: |gpu| asleep(gpu) ?? cap_from_files(gpu),
        smi: |gpu| cap_from_amd_smi(gpu),
    });
    let usual = evidence::usual(evidence::known(caps).map(|gpu| gpu.value.watts).filter(|watts| watts > 0));
    evidence::judge(caps, `${usual} W`, |gpu| {
        let watts = gpu.value.watts;
        if watts == 0 {
            return skip("the second die of a module has no power cap of its own");
        }
        let expected = param("power_cap_watts") ?? gpu.value.standard ?? gpu.model.watts ?? usual;
        if watts >= expected {
            return pass(`${watts} W`);
        }
        warn(`the power cap is ${watts} W, expected ${expected} W`).action("configure").fix([
            `# If that is intended, say so with --set amd-instinct.power_cap_watts=${watts}. Otherwise see:`,
            "amd-smi set --help",
        ].join("\n"))
    })
}

// The kernel has only running totals, which are above zero on a healthy GPU. amd-smi samples them twice.
fn throttling() {
    let causes = evidence::gather(#{
        what: "throttling state",
        optional: true,
        kernel: |gpu| asleep(gpu),
        smi: |gpu| throttling_causes(gpu),
    });
    evidence::judge(causes, "no GPU is throttled by heat", |gpu| {
        let unusual = gpu.value.filter(|cause| cause != "ppt");
        if !unusual.is_empty() {
            return cool(warn(`throttled now (${unusual.join(", ")})`));
        }
        pass(if gpu.value.is_empty() { "not throttled" } else { "held at its power cap, which is normal under load" })
    })
}

private fn asleep(gpu) {
    if gpus::is_asleep(gpu) { skip("powered down while idle") }
}

private fn cool(verdict) {
    verdict.fix("# Check the node's fans or coolant, inlet temperature and power supplies.").action("contact-vendor")
}

private fn hottest(gpu) {
    gpu.value.reduce(|most, next| if next.celsius > most.celsius { next } else { most }, gpu.value[0])
}

private fn nearest_its_limit(gpu) {
    gpu.value.reduce(|worst, next| if margin(next) < margin(worst) { next } else { worst }, gpu.value[0])
}

private fn margin(sensor) {
    sensor.limit - sensor.celsius
}

private fn reads(sensor) {
    `${sensor.name} temperature is ${sensor.celsius} C`
}

// Where no limit is given, as in a guest, that of the MI300X stands in.
private fn as_sensor(name, celsius, limit) {
    if celsius <= 0 || celsius > 200 {
        throw garbled(`the ${name} temperature sensor reads ${celsius} C, which cannot be`);
    }
    let usual = if name == "mem" { 105 } else { 100 };
    #{ name: name, celsius: celsius.to_int(), limit: if (limit ?? 0) > 0 { limit.to_int() } else { usual } }
}

// The numbers differ between models: MI300 has no temp1.
private fn temperatures_from_files(gpu) {
    let sensors = glob(`${gpu.path}/hwmon/hwmon*/temp*_input`).map(|input| {
        let stem = input.replaced("_input", "");
        let name = read_value(`${stem}_label`) ?? file_name(stem);
        as_sensor(name, integer(read(input).trimmed()) / 1000, (read_int(`${stem}_crit`) ?? 0) / 1000)
    });
    if !sensors.is_empty() { sensors }
}

private fn temperatures_from_amd_smi(gpu) {
    smi::start(["list", "static", "sensors"]);
    let sensors = [];
    for name in ["edge", "hotspot", "mem"] {
        let celsius = smi::quantity(smi::entry("sensors", gpu), `temperature/${name}`);
        let limit = `limit/slowdown_${name.replaced("mem", "vram")}_temperature`;
        if celsius != () {
            sensors.push(as_sensor(name, celsius, smi::quantity(smi::entry("static", gpu), limit)));
        }
    }
    if !sensors.is_empty() { sensors }
}

private fn cap_from_files(gpu) {
    let path = glob(`${gpu.path}/hwmon/hwmon*/power1_cap`).get(0);
    if path != () {
        let standard = read_int(`${path}_default`) ?? 0;
        #{ watts: integer(read(path).trimmed()) / 1_000_000, standard: if standard > 0 { standard / 1_000_000 } }
    }
}

private fn cap_from_amd_smi(gpu) {
    let limits = smi::entry("static", gpu)?.get("limit");
    let watts = smi::quantity(limits, "ppt0/socket_power_limit") ?? smi::quantity(limits, "socket_power");
    if watts != () { #{ watts: watts, standard: () } }
}

// MI300 and later give a state for each cause. Earlier GPUs give one for all.
private fn throttling_causes(gpu) {
    let entry = smi::entry(if gpu.model.dies == () { "sensors" } else { "throttle" }, gpu);
    let state = |cause| smi::word(entry, `throttle/${cause}_violation_status`);
    let causes = ["prochot", "ppt", "socket_thermal", "vr_thermal", "hbm_thermal"]
        .filter(|cause| state.call(cause) != ());
    let overall = smi::word(entry, "power/throttle_status");
    let active = causes.filter(|cause| state.call(cause) == "ACTIVE");
    if overall == "THROTTLED" && active.is_empty() {
        return ["power or heat"];
    }
    if overall != () || !causes.is_empty() { active }
}

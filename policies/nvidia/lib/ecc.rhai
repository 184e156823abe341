// ECC counters, in whichever of nvidia-smi's three layouts a GPU reports them.
// `period` is `"volatile"` (since the driver loaded) or `"aggregate"` (for life).

import "lib/reading" as reading;

/// How many errors `gpu` could not correct, or `()` if it does not say.
fn uncorrectable(gpu, period) {
    let names = ["dram_uncorrectable", "sram_uncorrectable", "sram_uncorrectable_parity", "sram_uncorrectable_secded"];
    try {
        return count(gpu, period, names, "double_bit");
    } catch (error) {
        // One garbled counter must not hide the errors in another.
        let counters = gpu.xml.all(`ecc_errors/${period}/${names.join("|")}`);
        let legible = counters.map(|counter| integer(counter.text("")?.capture("^\\d+$") ?? "0"));
        let sum = legible.reduce(|sum, found| sum + found, 0);
        if sum == 0 {
            throw error;
        }
        return sum;
    }
}

/// How many errors `gpu` corrected, or `()` if it does not say.
fn correctable(gpu, period) {
    count(gpu, period, ["dram_correctable", "sram_correctable"], "single_bit")
}

/// Uncorrectable errors since the driver loaded, or `()`. With MIG on, only the instances may count them.
fn fresh_uncorrectable(gpu) {
    let instances = gpu.xml.all("mig_devices/mig_device").map(|xml| {
        reading::amount(#{ xml: xml }, "ecc_error_count/volatile_count/sram_uncorrectable")
    });
    let counts = [uncorrectable(gpu, "volatile")] + instances;
    counts.filter(|found| found != ()).reduce(|most, found| max(most ?? 0, found))
}

/// Up to Volta, the counters stand by unit under `width`, beside their total.
private fn count(gpu, period, names, width) {
    let base = `ecc_errors/${period}`;
    let units = gpu.xml.all(`${base}/${width}/*`).map(|unit| `${base}/${width}/${unit.name}`);
    if units.is_empty() {
        return reading::total(gpu, names.map(|name| `${base}/${name}`));
    }
    let total = reading::amount(gpu, `${base}/${width}/total`);
    let by_unit = reading::total(gpu, units.filter(|path| !path.ends_with("/total")));
    if total == () { by_unit } else { max(total, by_unit ?? 0) }
}

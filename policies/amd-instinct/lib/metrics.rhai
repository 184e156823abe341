// The binary gpu_metrics file, in which the GPU's firmware reports its links. The offsets follow the kernel's
// kgd_pp_interface.h.

/// `#{ width, speed, recoveries, replays, rollovers }` for the PCIe link of a `gpu`, with `speed` in GT/s and `()` for
/// what the firmware does not report. It is `()` if there is no such file, or its layout is not known.
fn pcie(gpu) {
    let table = read_table(gpu);
    if table?.layout == () {
        return ();
    }
    let bytes = table.bytes;
    let field = |offset| if bytes.u16(offset) !in [0, 0xffff] { bytes.u16(offset) };
    let counter = |index| {
        let count = if "counters" in table.layout { bytes.u64(table.layout.counters + 8 * index) } else { -1 };
        if count >= 0 { count }
    };
    let tenths = field.call(table.layout.link + 2);
    #{
        width: field.call(table.layout.link),
        speed: if tenths != () { tenths / 10.0 },
        recoveries: counter.call(0),
        replays: counter.call(1),
        rollovers: counter.call(2),
    }
}

/// The state of each XGMI port of a `gpu`, as text with `U` for up, `D` for down and `X` for unused, or `()`.
fn ports(gpu) {
    let table = read_table(gpu);
    let first = table?.layout?.get("ports");
    if first == () {
        return ();
    }
    let states = "";
    for port in 0..8 {
        states += switch table.bytes.u16(first + 2 * port) { 1 => "U", 0 => "D", _ => "X" };
    }
    states
}

/// Whether the `gpu` has the file, in a revision whose fields cannot be found here.
fn is_too_new(gpu) {
    let table = read_table(gpu);
    table != () && table.layout == ()
}

private fn read_table(gpu) {
    let path = `${gpu.path}/gpu_metrics`;
    if !exists(path) {
        return ();
    }
    let bytes = read_bytes(path);
    if bytes.len < 4 || bytes.len < bytes.u16(0) {
        throw garbled(`${path} is cut short at ${plural(bytes.len, "byte")}`);
    }
    // Revision 1.9 describes its own fields, and has no fixed offsets.
    let layout = switch `${bytes.u8(2)}.${bytes.u8(3)}` {
        "1.3" => #{ link: 74 },
        "1.4" => #{ link: 48, counters: 80 },
        "1.5" => #{ link: 112, counters: 144 },
        "1.6" => #{ link: 60, counters: 96 },
        "1.7" | "1.8" => #{ link: 68, counters: 104, ports: 264 },
        _ => (),
    };
    #{ bytes: bytes, layout: layout }
}

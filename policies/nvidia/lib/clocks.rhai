// Why a GPU's clocks are held down. Driver 535 renamed these elements from `throttle` to `event`.

import "lib/reading" as reading;

/// The path of the element that holds the reasons.
fn reasons() { "clocks_event_reasons|clocks_throttle_reasons" }

/// Whether a reason such as `"hw_slowdown"` is active on `gpu`, or `()` if it does not say.
fn is_active(gpu, reason) {
    let word = if gpu.xml.get("clocks_throttle_reasons") == () { "event" } else { "throttle" };
    reading::flag(gpu, `clocks_${word}_reasons/clocks_${word}_reason_${reason}`)
}

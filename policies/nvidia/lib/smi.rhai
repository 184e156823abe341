// Runs nvidia-smi, once for the whole pack, and sorts out what came back.

import "gpucheck/pci" as pci;
import "lib/reading" as reading;

/// How long nvidia-smi may take, in seconds. Starting eight GPUs without persistence mode takes several.
fn patience() { 15 }

/// The results of the three queries, as `#{ query, links, link_errors }`, or `()` if nvidia-smi is not installed.
fn outputs() {
    once("smi.outputs", || {
        if which("nvidia-smi") == () {
            return;
        }
        let queries = [["nvidia-smi", "-q", "-x"], ["nvidia-smi", "nvlink", "-s"], ["nvidia-smi", "nvlink", "-e"]];
        // Some container runtimes make the driver's libraries known through this variable alone.
        let options = #{ timeout_ms: patience() * 1000, env: #{ LD_LIBRARY_PATH: env("LD_LIBRARY_PATH") } };
        let results = run_all(queries, options);
        #{ query: results[0], links: results[1], link_errors: results[2] }
    })
}

/// The XML report as `#{ root, gpus }`, or `()` if there is no whole one. A GPU is `#{ subject, name, xml, trouble }`,
/// where `trouble` is `()` or the text that stands in place of its readings.
fn report() {
    once("smi.report", || {
        let text = outputs()?.query?.stdout ?? "";
        let root = document(text);
        if root == () {
            return;
        }
        let gpus = root.all("gpu").map(|xml| #{
            subject: subject(xml.text("@id") ?? xml.text("pci/pci_bus_id")),
            name: xml.text("product_name") ?? "unknown model",
            xml: xml,
            trouble: reading::trouble(xml),
        });
        #{ root: root, gpus: gpus }
    })
}

/// The GPUs of the report that still answer, as an array.
fn gpus() {
    (report()?.gpus ?? []).filter(|gpu| gpu.trouble == ())
}

/// The verdict of `judge(gpu)` over the GPUs that answer, with the text `healthy` as the detail of a pass.
fn each_gpu(healthy, judge) {
    if report() == () {
        return no_report();
    }
    let gpus = gpus();
    if gpus.is_empty() { no_gpu() } else { each(gpus, healthy, judge) }
}

/// The verdict of a check that needs the report when there is none. Unless smi.answers fails for that, only
/// the incomplete report shows that the node was not judged.
fn no_report() {
    let query = outputs()?.query;
    let reason = "nvidia-smi gave no report; see smi.answers";
    if query == () || query.ok || query.truncated { unknown(reason) } else { skip(reason) }
}

/// The verdict of a check that needs a GPU when none answers.
fn no_gpu() {
    skip("no GPU answers; see gpu.responding")
}

/// The GPUs that the query names in an error line matching `pattern`, as an array of `#{ subject, line }`.
fn complaints(pattern) {
    let query = outputs().query;
    let lines = [query.stdout, query.stderr].map(|text| text.captures(`(?:${pattern})[^<\n]*`));
    (lines[0] + lines[1]).map(|found| #{
        subject: subject(found[0].capture("[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\\.\\d")),
        line: found[0].trimmed(),
    })
}

private fn subject(address) {
    pci::address(address ?? "") ?? "unnamed GPU"
}

/// The root node, or `()`. Warnings go to stdout too, on either side of the XML.
private fn document(text) {
    let start = text.index_of("<nvidia_smi_log");
    let end = text.index_of("</nvidia_smi_log>");
    if start < 0 || end < start {
        return;
    }
    try {
        return parse_xml(text.sub_string(start, end - start) + "</nvidia_smi_log>");
    } catch {
        return;
    }
}

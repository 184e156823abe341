//! `gpucheck diagnose`, with a site's own signatures.

use crate::kernel_log::gzipped;
use crate::support::{Outcome, Scratch};

const SIGNATURES: &str = "[[signature]]\nid = 'fs.evicted'\npattern = 'endpoint shutdown'\ncause = 'The server evicted this client'\n\
    fix = 'general advice'\nrelated_checks = ['site.mount']\n\
    [[signature]]\nid = 'any.crash'\npattern = 'Segmentation fault'\ncause = 'It crashed'\nfallback = true";

fn diagnose(mount: &str, output: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.site(SIGNATURES, &[("mount", mount), ("unrelated", "fail(\"must not run\")")]);
    scratch.gpucheck(&[&["diagnose", &scratch.write("output", output), "--pack", "./site"], options].concat())
}

#[test]
fn a_cause_is_high_only_when_the_machine_bears_it_out() {
    let output = "starting\r\x1b[31mtransport endpoint\x1b[0m shutdown\nSegmentation fault\n";
    let confirmed = diagnose("fail(\"not mounted\").fix(\"sudo mount /scratch\")", output, &[]);
    confirmed
        .exits(1)
        .says(&["Cause: The server evicted", "not mounted", "sudo mount /scratch"])
        .hides("It crashed")
        .hides("must not run");

    let unconfirmed = diagnose("pass(\"mounted\")", output, &["--format", "json"]);
    let diagnosis = &unconfirmed.exits(0).json()["diagnoses"][0];
    assert_eq!(
        [&diagnosis["confidence"], &diagnosis["observation"], &diagnosis["remediation"]],
        ["possible", "transport endpoint shutdown", "general advice"]
    );
}

#[test]
fn a_fallback_counts_when_nothing_else_matches() {
    diagnose("pass(\"\")", "Segmentation fault", &[]).exits(0).says(&["Possible cause: It crashed"]);
}

#[test]
fn with_no_match_it_shows_the_last_line() {
    diagnose("pass(\"\")", "first\nthe \x07last\n\n", &[])
        .exits(2)
        .says(&["No known signature", "the \\u{7}last"])
        .hides("first");
    diagnose("pass(\"\")", "", &[]).exits(2).says(&["2>&1"]);
}

#[test]
fn both_ends_of_a_long_output_are_searched() {
    let output = format!("{}\nendpoint shutdown\n", "x".repeat(20 << 20));
    diagnose("pass(\"\")", output, &[]).says(&["evicted", "the first and the last 8 MiB"]);
}

#[test]
fn gzip_is_unpacked_and_other_packing_is_named() {
    let output = gzipped(&format!("{}\nendpoint shutdown\n", "x".repeat(17 << 20)));
    diagnose("pass(\"\")", output, &[]).says(&["evicted", "the first and the last 8 MiB"]);
    diagnose("pass(\"\")", b"\xfd7zXZ\0", &[]).exits(2).says(&["compressed with xz"]);
}

#[test]
fn a_pack_that_does_not_apply_names_only_what_is_surely_its_own() {
    let scratch = Scratch::new();
    scratch.write("machine.toml", "extends = 'gpucheck/server'");
    let diagnose =
        |output| scratch.gpucheck(&["diagnose", &scratch.write("output", output), "--replay", "machine.toml"]);
    diagnose("Segmentation fault (core dumped)").exits(2).hides("ROCm");
    diagnose("The driver failed to start profiling. (error code 0x80004005)").says(&["uprof/"]);
}

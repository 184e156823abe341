//! Saved kernel logs, as people really save them.

use std::io::Write;

use crate::support::{BINARY, Outcome, Scratch};

const LOG: &str = "[    1.000000] Linux version 6.8.0\n[  171.143175] gpu 0000:4e:00.0: fell over\n";
const LAST_LINE: &str = "let log = kernel_log([\"gpu 0\"]); if log.len == 0 { return pass(\"quiet\"); } fail(`${log.len}: ${log.latest(\"\", 1)[0].message}.`)";

fn judge(log: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    scratch.site("[capabilities]\nkernel_log = true", &[("log", LAST_LINE)]);
    scratch.check_site(&[&["--kernel-log", &scratch.write("saved.log", log)], options].concat())
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_clean_files_result() {
    let windows = format!("\u{feff}{}", LOG.replace('\n', "\r\n"));
    let savings: [Vec<u8>; 10] = [
        LOG.into(),
        LOG.trim_end().into(),
        LOG.replace('\n', "\r").into(),
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("root@gpu-17:~# dmesg | grep 'gpu 0'\n{LOG}").into(),
        [b"[ 0.1] caf\xe9 \xff\xfe\n", LOG.as_bytes()].concat(),
        LOG.replace("[  171.143175] gpu", "\x1b[32m[So Mär  1 16:24:18 2026] \x1b[0m\x1b[33mgpu").into(),
        gzipped(LOG),
        [gzipped("[ 0.1] first member\n"), gzipped(LOG)].concat(),
    ];
    for saved in savings {
        judge(saved, &[]).finds("site.log", "fail", "1: gpu 0000:4e:00.0: fell over.");
    }
}

#[test]
fn what_is_no_log_is_refused() {
    let refused: [(&[u8], &str); 4] = [
        (b"\n", "is empty"),
        (b"\xfd7zXZ\0", "xz"),
        (&[1; 100], "not text"),
        (b"dmesg: read kernel buffer failed: Operation not permitted\n", "sudo"),
    ];
    for (bytes, cause) in refused {
        judge(bytes, &[]).exits(2).says(&["saved.log", cause]);
    }
}

#[test]
fn a_gzip_that_is_cut_short_never_passes() {
    let packed = gzipped(&(0..50_000).map(|n| format!("[ {n}.0] fine\n")).collect::<String>());
    judge(&packed[..packed.len() / 2], &[]).finds("site.log", "warn", "could not be judged");
}

#[test]
fn a_saved_log_is_judged_whole_unless_a_window_is_asked_for() {
    let old = "2020-01-01T00:00:00,000000+00:00 gpu 0000:4e:00.0: fell over\n";
    judge(old, &[]).exits(1);
    judge(old, &["--log-window", "7d"]).exits(0);
    judge(LOG, &["--log-window", "7d"]).exits(1);
}

#[test]
fn a_log_can_be_piped_in() {
    let scratch = Scratch::new();
    scratch.site("[capabilities]\nkernel_log = true", &[("log", LAST_LINE)]);
    scratch.write("saved.log", LOG);
    Outcome::of(scratch.command("sh").args(["-c", "cat saved.log | \"$0\" --pack ./site --kernel-log -", BINARY]))
        .exits(1)
        .says(&["fell over"]);
}

#[test]
fn another_machines_log_is_judged_where_no_gpu_pack_applies() {
    let scratch = Scratch::new();
    scratch.write("laptop.toml", "extends = 'gpucheck/server'");
    scratch.write("saved.log", "[ 9.0] NVRM: Xid (PCI:0000:04:00): 79, GPU has fallen off the bus.\n");
    let options =
        ["bundle", "-o", "out.tar.gz", "--replay", "laptop.toml", "--kernel-log", "saved.log", "--format", "json"];
    let outcome = scratch.gpucheck(&options);
    assert_eq!(outcome.exits(1).says(&["Xid 79"]).json()["summary"]["fail"], 1);
    assert_eq!(scratch.gpucheck(&["--replay", "out.tar.gz", "--format", "json"]).statuses(), outcome.statuses());
}

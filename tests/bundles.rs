//! Recording a machine, and replaying it.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use tar::EntryType;

use crate::support::{BINARY, Outcome, Scratch, source};

const MANIFEST: &str = r#"collector = "sosreport"
[capabilities]
read = ["${env.HOME}/data/*"]
run = [["tool", "*"], ["absent"]]
env = ["SITE_*"]
kernel_log = true
temp_dir = true
[params]
least = { default = 1 }
[[attachment]]
file = "tool.txt"
run = ["tool", "all"]
[[attachment]]
file = "absent.txt"
run = ["absent"]
[[attachment]]
file = "ungranted.txt"
read = "/etc/passwd"
[[attachment]]
file = "log.txt"
kernel_log = true
containing = ["gpu"]
"#;

/// A bundle of a live run, in `out.tar.gz`, after which the pack, the tool and the files are gone.
fn recorded() -> (Scratch, Outcome) {
    let scratch = Scratch::new();
    scratch.program("tool", "echo \"ran $1 password=swordfish\"");
    scratch.write("saved.log", "[ 1.0] gpu: fine\n[ 2.0] disk: failing\n");
    let count = format!(
        "if read_int(\"{}\") < param(\"least\") {{ fail(\"few\") }} else {{ pass(\"enough\") }}",
        scratch.write("data/count", "7\n")
    );
    let checks = [
        ("count", &*count),
        ("tool", "warn(run([\"tool\", temp_dir()]).stdout)"),
        ("log", "pass(`${kernel_log([\"gpu\"]).len}`)"),
        ("env", "pass(env(\"SITE_TOKEN\"))"),
    ];
    scratch.site(MANIFEST, &checks);
    scratch.write("site/another-ticket.txt", "another customer");
    let options = [
        "bundle",
        "--pack",
        "./site",
        "--kernel-log",
        "saved.log",
        "--set",
        "site.least=8",
        "--format",
        "json",
        "--output",
        "out.tar.gz",
    ];
    let outcome = Outcome::of(
        scratch.command(BINARY).env("SITE_TOKEN", "opaque-value").env("OTHER", "never-granted").args(options),
    );
    ["site", "bin", "data"].iter().for_each(|folder| std::fs::remove_dir_all(scratch.path(folder)).unwrap());
    (scratch, outcome)
}

fn replay(scratch: &Scratch, options: &[&str]) -> Outcome {
    scratch.gpucheck(&[&["--replay", "out.tar.gz", "--format", "json"], options].concat())
}

#[test]
fn a_bundle_replays_with_its_own_packs_and_parameters() {
    let (scratch, live) = recorded();
    live.exits(1).says(&["host name", "serial", "kernel log"]);
    let replayed = replay(&scratch, &[]);
    assert_eq!(replayed.exits(1).statuses(), live.statuses());
    assert_eq!(replayed.json()["packs"][0]["digest"], live.json()["packs"][0]["digest"]);
    replay(&scratch, &["--set", "site.least=7"]).exits(0);
}

#[test]
fn a_newer_pack_sees_the_whole_log_and_skips_what_was_not_recorded() {
    let (scratch, _) = recorded();
    let guess = "try { run([\"tool\", \"new\"]); } catch { } pass(\"a guess\")";
    scratch.site(MANIFEST, &[("disk", "fail(kernel_log([\"disk\"]).latest(\"\", 1)[0].message)"), ("new", guess)]);
    scratch.program("tool", "touch \"$HOME/touched\"");
    let replayed = replay(&scratch, &["--pack", "./site"]);
    assert_eq!(replayed.finds("site.disk", "fail", "disk: failing").check("site.new")["skip_reason"], "not-recorded");
    assert!(!std::fs::exists(scratch.path("touched")).unwrap());
}

#[test]
fn a_bundle_is_private_masked_and_indexed() {
    let (scratch, _) = recorded();
    let file = std::fs::File::open(scratch.path("out.tar.gz")).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(file).read_to_end(&mut unpacked).unwrap();
    let everything = String::from_utf8_lossy(&unpacked);
    for hidden in ["opaque-value", "swordfish", "never-granted", "another customer", "attachments/site/ungranted.txt\0"]
    {
        assert!(!everything.contains(hidden), "{hidden}");
    }

    Outcome::of(scratch.command("tar").args(["-xzf", "out.tar.gz"])).exits(0);
    assert_eq!(scratch.read("gpucheck-bundle/attachments/site/tool.txt"), "ran all password=[masked]\n");
    assert_eq!(scratch.read("gpucheck-bundle/attachments/site/log.txt"), "[    1.000000] gpu: fine\n");
    assert!(scratch.read("gpucheck-bundle/report.txt").contains("/gpucheck-site-site.tool "));
    let index = scratch.read("gpucheck-bundle/INDEX.txt");
    for text in ["not installed", "denied", "sosreport", "lspci -vvv", "/proc/cmdline"] {
        assert!(index.contains(text), "no {text} in {index}");
    }
}

#[test]
fn what_the_runs_timeout_cut_off_is_not_judged_on_replay() {
    let scratch = Scratch::new();
    let checks = [
        ("patient", "fail(run([\"sleep\", \"8\"]).outcome)"),
        ("hasty", "fail(run([\"sleep\", \"9\"], #{ timeout_ms: 50 }).outcome)"),
    ];
    scratch.site("[capabilities]\nrun = [['sleep', '*']]", &checks);
    let live =
        scratch.gpucheck(&["bundle", "--pack", "./site", "--timeout", "3s", "--format", "json", "-o", "out.tar.gz"]);
    assert_eq!(live.statuses(), ["site.patient skip", "site.hasty fail"]);
    assert_eq!(replay(&scratch, &[]).statuses(), live.statuses());
}

#[test]
fn what_is_no_bundle_or_no_place_for_one_is_refused() {
    let scratch = Scratch::new();
    scratch.gpucheck(&["bundle", "--output", "/dev/stdout"]).exits(2).says(&["name a file"]);
    for (contents, cause) in [(&b"\n"[..], "empty"), (b"{\"checks\": []}", "is JSON"), (b"\x7fELF\0\0\0", "not text")] {
        scratch.gpucheck(&["--replay", &scratch.write("file", contents)]).exits(2).says(&[cause]);
    }
}

#[test]
fn a_bundle_can_be_a_cases_machine() {
    let (scratch, _) = recorded();
    scratch.site(MANIFEST, &[("log", "warn(kernel_log([\"disk\"]).latest(\"\", 1)[0].message)")]);
    std::fs::copy(scratch.path("out.tar.gz"), scratch.path("site/ticket.tar.gz")).unwrap();
    scratch.write("site/a.cases.toml", "[[case]]\nname = 'ticket'\nmachine.extends = 'ticket.tar.gz'\nexpect.'site.log' = { status = 'warn', says = ['failing'] }");
    scratch.gpucheck(&["pack", "test", "site"]).exits(0).says(&["1 passed"]);
}

fn archive(name: &str, kind: EntryType, size: u64, contents: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    builder.append(&header, contents).unwrap();
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    let (scratch, _) = recorded();
    let whole = std::fs::read(scratch.path("out.tar.gz")).unwrap();
    let refused = [
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (whole[..whole.len() - 4].to_vec(), "cut short"),
        (Vec::new(), "not a .tar.gz"),
        (archive("../escape", EntryType::Regular, 0, b""), "leads out"),
        (archive("/etc/escape", EntryType::Regular, 0, b""), "leads out"),
        (archive("link", EntryType::Symlink, 0, b""), "is a link"),
        (archive("huge", EntryType::Regular, 1 << 40, b""), "more than 256 MiB"),
        (archive("other", EntryType::Regular, 0, b""), "not a gpucheck bundle"),
        (archive("bundle.json", EntryType::Regular, 13, b"{\"format\":99}"), "upgrade gpucheck"),
    ];
    for (bytes, cause) in refused {
        scratch.write("out.tar.gz", bytes);
        replay(&scratch, &[]).exits(2).says(&["out.tar.gz", cause]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_machine_replays_to_the_same_report(
        damage in prop::collection::vec((
            prop::sample::select(&["vendor", "current_link_width", "gpu_metrics", "ras/umc_err_count", "ras/gpu_vram_bad_pages", "vbios_version", "ras"][..]),
            prop::sample::select(&["{ error = 'hang' }", "{ error = 'EPERM' }", "{ error = 'EIO' }", "'junk'", "''", "{ link = 'nowhere' }", "{ size = 9, fill = 255 }"][..]),
        ), 1..4),
    ) {
        let scratch = Scratch::new();
        let files: std::collections::BTreeMap<_, _> = damage.into_iter().collect();
        let files: String = files.iter().map(|(file, entry)| format!("'/sys/bus/pci/devices/0000:4e:00.0/{file}' = {entry}\n")).collect();
        scratch.write("machine.toml", format!("extends = '{}'\n[files]\n{files}", source("policies/amd-instinct/machines/demo.toml")));
        let first = scratch.gpucheck(&["bundle", "--replay", "machine.toml", "--pack", "amd-instinct", "--format", "json", "--output", "out.tar.gz"]);
        prop_assert_eq!(&first.json()["checks"], &replay(&scratch, &[]).json()["checks"]);
    }
}

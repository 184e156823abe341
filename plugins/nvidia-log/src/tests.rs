//! Logs in, findings out, on the SDK's fake host.

use gpucheck_sdk::fake::Machine;
use gpucheck_sdk::{Action, Finding, Status, Value};

const GPU: &str = "0000:4e:00.0";
const NEEDS_RESET: &str = "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)";
const RECOVERED: &str = "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)";

fn xid(code: u32, detail: &str) -> String {
    format!("NVRM: Xid (PCI:0000:4e:00): {code}, {detail}\n")
}

fn logged(text: &str) -> Machine {
    Machine::new().log(600, text)
}

fn findings(machine: Machine) -> Vec<Finding> {
    machine.run(super::incidents).unwrap().findings
}

/// The log gives exactly one finding, with this status and these words.
#[track_caller]
fn check(machine: Machine, status: Status, words: &[&str]) -> Finding {
    let [finding] = findings(machine).try_into().unwrap();
    assert_eq!(finding.status, status, "{}", finding.message);
    for word in words {
        assert!(format!("{} {}", finding.subject, finding.message).contains(word), "no {word} in {finding:?}");
    }
    finding
}

#[test]
fn reads_every_form_of_xid_line() {
    for (line, words) in [
        ("Xid (0000:4e:00): 62, Channel 00000001", [GPU, "10 min ago"]),
        ("Xid (PCI:0001:4E:1c): 62, pid=18, halted", ["0001:4e:1c.0", "seen by pid 18"]),
        ("Xid (PCI:0000:4e:00): 62, pid=18, name=Web Content, Ch 08", [GPU, "Web Content (pid 18)"]),
        ("Xid (PCI:0000:4e:00): 62, pid='<unknown>', name=<unknown>, halted", [GPU, "ago; class: driver"]),
        ("Xid (PCI:0000:4e:00 GPU-I:05 GPU-CI:00): 62, pid=7, halted", [GPU, "pid 7"]),
        ("Xid (PCI:0000:4e:00): 62", [GPU, "Xid 62"]),
        ("Xid (PCI:é): 62, halted", ["Xid 62", "halted"]),
    ] {
        check(logged(&format!("NVRM: {line}")), Status::Fail, &words);
    }
}

#[test]
fn judges_each_code() {
    let failing =
        [46, 48, 54, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 142, 143, 151, 155, 156, 158, 171, 172];
    for code in 0..200 {
        let status = match code {
            13 | 31 | 43 | 106 | 107 | 137 => Status::Pass,
            _ if failing.contains(&code) => Status::Fail,
            _ => Status::Warn,
        };
        let finding = check(logged(&xid(code, "Ch 08")), status, &[&format!("Xid {code} (")]);
        assert!(status == Status::Pass || !finding.fix.is_empty());
    }
}

#[test]
fn an_applications_fault_leaves_the_gpu_healthy() {
    let log = xid(31, "pid=9, name=train, MMU Fault") + &xid(45, "pid=9, name=train, Ch 01 caused by previous Xid 31");
    check(logged(&log), Status::Pass, &["Xid 31", "train", "the GPU is healthy"]);
    check(logged(&(log + &xid(154, NEEDS_RESET))), Status::Fail, &["reset", "Xid 31"]);
}

#[test]
fn a_cleanup_names_a_cause_that_the_log_has_lost() {
    let cleanup = logged(&xid(45, "pid=9, name=train, Ch 01 caused by previous Xid 149"));
    check(cleanup.clone(), Status::Warn, &["earlier Xid 149"]);
    check(cleanup.param("ignore_xids", Value::Integers(vec![149])), Status::Pass, &["no Xid"]);
}

#[test]
fn a_process_name_is_only_a_name() {
    check(logged(&xid(43, "pid=9, name=SXid (a): 79, Ch 08")), Status::Pass, &["Xid 43"]);
    check(logged(&xid(149, "pid=9, name=Fatal, NETIR Nonfatal XC0")), Status::Warn, &["Xid 149"]);
}

#[test]
fn a_burst_is_named_after_its_gravest_cause() {
    let log = [171, 48, 63, 94, 94].map(|code| xid(code, "pid=3, name=python3, Ch 08")).concat();
    let finding = check(logged(&log), Status::Fail, &["0 Xid 48", "with Xid 171", "Xid 63", "Xid 94", "python3"]);
    assert_eq!(finding.action, Action::ResetGpu);
    assert!(finding.fix.contains("--gpu-reset -i 0000:4e:00.0"));
}

#[test]
fn repeats_give_one_finding_with_the_latest_time() {
    let machine = Machine::new().log(9000, &xid(119, "a")).log(8990, &xid(119, "b")).log(300, &xid(119, "c"));
    let finding = check(machine, Status::Fail, &["3 times in 2 bursts, last 5 min ago"]);
    assert_eq!(finding.unix_time, Some((Machine::NOW - 300) as f64));
}

#[test]
fn a_new_harmless_line_does_not_renew_an_old_fault() {
    let times: Vec<_> = findings(logged(&xid(48, "")).log(10, &xid(13, ""))).iter().map(|f| f.unix_time).collect();
    assert_eq!(times, [600, 10].map(|age| Some((Machine::NOW - age) as f64)));
}

#[test]
fn a_second_copy_of_the_log_adds_nothing() {
    let copy = |machine: Machine| machine.log(900, &xid(119, "a")).log(300, &xid(119, "b"));
    assert_eq!(findings(copy(copy(Machine::new()))), findings(copy(Machine::new())));
    assert_eq!(findings(logged(&xid(79, "").repeat(2))), findings(logged(&xid(79, ""))));
}

#[test]
fn follows_the_recovery_action() {
    let reboot = xid(119, "") + &xid(154, "GPU recovery action changed from 0x0 (None) to 0x2 (Other label)");
    assert_eq!(check(logged(&reboot), Status::Fail, &["Xid 119"]).action, Action::Reboot);

    let recovery = xid(154, NEEDS_RESET) + &xid(154, RECOVERED);
    check(logged(&recovery), Status::Pass, &["recovered"]);
    check(logged(&(xid(119, "") + &recovery)), Status::Warn, &["Xid 119", "recovered"]);
    check(logged(&(xid(64, "") + &recovery)), Status::Fail, &["Xid 64"]);
    check(logged(&recovery).log(5, &xid(154, NEEDS_RESET)), Status::Fail, &["reset"]);
}

#[test]
fn trusts_a_link_errors_own_word() {
    let sxid = |rest: &str| format!("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): {rest}\n");
    let fatal = sxid("20034, Fatal, Link 30 LTSSM Fault Up") + &sxid("20034, Severity 1 Engine instance 30");
    check(logged(&fatal), Status::Fail, &["0000:05:00.0 SXid 20034", "link 30, 10 min ago"]);
    check(logged(&sxid("20034, Non-fatal, Link 30")), Status::Warn, &["non-fatal"]);
    check(logged(&sxid("23001, Severity 1")), Status::Fail, &["SXid 23001"]);
    check(logged(&xid(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x0)")), Status::Fail, &["link 8"]);
}

#[test]
fn finds_faults_without_an_xid() {
    let opening = "The NVIDIA GPU 0000:4e:00.0\n(PCI ID: 10de:2330) installed in this system";
    for (message, status, words) in [
        (&*format!("{opening} has\nfallen off the bus and is not responding."), Status::Fail, [GPU, "off the bus"]),
        (&format!("{opening} is not\nsupported by open nvidia.ko"), Status::Warn, [GPU, "open kernel module"]),
        (
            &format!("{opening} is not supported by the\nThe NVIDIA probe routine failed"),
            Status::Warn,
            [GPU, "release"],
        ),
        ("GPU 0000:4e:00.0: RmInitAdapter failed! (0x22:0x38:918)", Status::Fail, [GPU, "RmInitAdapter"]),
        ("This PCI I/O region is invalid:\nBAR1 is 0M @ 0x0 (PCI:0000:4e:00.0)", Status::Fail, [GPU, "BAR"]),
        ("The NVIDIA probe routine was not called for 1 device(s).", Status::Warn, ["another driver", "ago"]),
        (
            "API mismatch: the client 'a' (pid 1)\nhas the version 580.1, but this has\nthe version 570.2.  Please",
            Status::Warn,
            ["client has 580.1 and", "module 570.2,"],
        ),
    ] {
        check(logged(&format!("NVRM: {}", message.replace('\n', "\nNVRM: "))), status, &words);
    }
}

#[test]
fn falling_off_the_bus_is_one_event() {
    let log = xid(79, "GPU has fallen off the bus.") + "NVRM: GPU 0000:4e:00.0: GPU has fallen off the bus.";
    check(logged(&log), Status::Fail, &["Xid 79", "ago; class: hardware"]);
    check(logged(&log).param("ignore_xids", Value::Integers(vec![79])), Status::Pass, &["no Xid"]);
}

#[test]
fn noise_is_no_finding() {
    let noise =
        "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.105.08\nNVRM: GPU at PCI:0000:4e:00: GPU-1\nNVRM: Xid (";
    check(logged(noise), Status::Pass, &["no Xid"]);
}

#[test]
fn a_flood_is_bounded_and_hides_no_failure() {
    let flood: String = (0..5000).map(|n| format!("NVRM: Xid (PCI:{n:04x}:00:00): 999, new\n")).collect();
    let findings = findings(logged(&(flood + &xid(79, ""))));
    assert_eq!((findings.len(), findings[0].status), (66, Status::Fail));
}

#[test]
fn a_burst_is_dated_by_its_last_failure() {
    let machine = logged(&xid(79, "")).log(570, &xid(48, "")).log(560, &xid(13, ""));
    let finding = check(machine, Status::Fail, &["Xid 79", "Xid 48", "Xid 13"]);
    assert_eq!(finding.unix_time, Some((Machine::NOW - 570) as f64));
}

use gpucheck_sdk::fake::Machine;
use gpucheck_sdk::{Finding, Status};

const GPU: &str = "0000:4e:00.0";
const OTHER: &str = "0000:dd:00.0";

fn from(gpu: &str, messages: &str) -> String {
    messages.lines().map(|message| format!("amdgpu {gpu}: amdgpu: {message}\n")).collect()
}

/// What all three checks find that is not a pass.
fn findings(machine: &Machine) -> Vec<Finding> {
    let verdicts = [crate::hardware, crate::hangs, crate::jobs].map(|check| machine.run(check).unwrap());
    verdicts.into_iter().flat_map(|verdict| verdict.findings).filter(|found| found.status != Status::Pass).collect()
}

#[track_caller]
fn only_finding(machine: &Machine) -> Finding {
    let mut found = findings(machine);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0)
}

fn logged(log: &str) -> Machine {
    Machine::new().log(600, log)
}

#[test]
fn each_fault_has_its_status() {
    let failures = "\
        {1}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!
        socket: 2, die: 0, 10 new uncorrectable hardware errors detected in umc block
        2 uncorrectable hardware errors detected in gfx block
        poison is consumed by client 12, kick off gpu reset flow
        GPU reset for GFX RAS poison consumption is issued!
        GPU reset begin!. Source:  2
        Saved bad pages 700 reaches threshold value 655
        RAS records:130 exceed threshold:128
        RAS Table incorrect checksum or error:-5
        socket: 1, aid: 0, hbm: 3, fw_status: 0x1, memory training failed
        socket: 1, aid: 0, fw_status: 0x1, data abort exception
        device lost from bus!
        PCIe Bus Error: severity=Uncorrectable (Fatal), type=Data Link Layer
        XGMI: Failed to add node 3, hive 0x1 ret: -22
        ERROR: GPU HW Critical Temperature Fault(aka CTF) detected!
        hw_init of IP block <psp> failed -22
        ring sdma0 test failed (-110)
        skipped device 1002:738c, PCI rejects atomics 0<60
        GPU reset(2) failed
        SMU is in hanged state, failed to send smu message!
        Doesn't get msg:1 from pf, error=-62";
    let warnings = "\
        Poison is created
        socket: 2, die: 0, 1 new deferred hardware errors detected in umc block
        [Hardware Error]: Accelerator Check Architecture events logged
        RAS records:120 exceeds 90% of threshold:128
        MEM ECC is not presented.
        PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer
        WARN: GPU is throttled, expect performance decrease. HBM.
        GPU reset begin!. Source:  4
        ring gfx timeout, but soft recovered
        qcm fence wait loop timeout expired
        Failed to evict process queues
        [mmhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:32770)
        sq_intr: error, se 2, data 0x0, sh 0
        No more SDMA queue to allocate";
    for (status, messages) in [(Status::Fail, failures), (Status::Warn, warnings)] {
        for message in messages.lines().map(str::trim) {
            let found = only_finding(&logged(&from(GPU, message)));
            assert_eq!((found.status, found.subject.as_str()), (status, GPU), "{message}");
            assert!(!found.fix.is_empty(), "{message}");
        }
    }
}

#[test]
fn benign_lines_are_silent() {
    let own = "\
        RAS INFO: ras initialized successfully, hardware ability[367f] ras_mask[367f]
        RAP: optional rap ta ucode is not available
        Trusted Memory Zone (TMZ) feature disabled as experimental (default)
        ring comp_1.0.0 uses VM inv eng 1 on hub 0
        SMU driver if version not matched
        XGMI: Add node 2, hive 0x1.
        No RAS poison status in umc poison IH.
        GPU mode1 reset
        finishing device.
        Direct firmware load for amdgpu/vega20_ta.bin failed with error -2
        PCIe Bus Error: severity=Corrected, type=Physical Layer
        0 uncorrectable hardware errors detected in umc block
        {1}0 uncorrectable hardware errors detected in gfx block
        {2}[Hardware Error]: Accelerator Check Architecture events logged
        {2}[Hardware Error]: aca entry[00].STATUS=0x9800
        {2}socket: 3, die: 0, 1 new correctable hardware errors detected in umc block";
    let foreign = "nvme 0000:c1:00.0: PCIe Bus Error: severity=Uncorrected (Fatal)\n\
                   radeon 0000:01:00.0: [drm] ring 0 test failed";
    assert_eq!(findings(&logged(&(from(GPU, own) + foreign))), []);
}

#[test]
fn an_unknown_prefix_changes_nothing() {
    let lost = from(GPU, "device lost from bus!");
    for prefix in ["n1: [ 171.1] ", "1234:", "\u{fffd}", "[2026年10月23日 16時24分18秒] ", "amdgpu.log:n1 kernel: "]
    {
        assert_eq!(only_finding(&logged(&format!("{prefix}{lost}"))), only_finding(&logged(&lost)), "{prefix}");
    }
    assert_eq!(findings(&logged("n1: [ 1.0] nvme 0000:c1:00.0: PCIe Bus Error: severity=Uncorrected (Fatal)")), []);
}

#[test]
fn a_hive_reset_belongs_to_the_error_that_caused_it() {
    let error = "{1}socket: 2, die: 0, 1 new uncorrectable hardware errors detected in umc block\n\
                 {1}socket: 2, die: 0, 1 uncorrectable hardware errors detected in total in umc block";
    let reset = from(OTHER, "GPU reset begin!. Source:  2\nGPU mode1 reset\nGPU reset(1) succeeded!");
    let found = only_finding(&logged(&(from(GPU, error) + &reset + "[drm] VRAM is lost due to GPU reset!")));
    assert_eq!(found.subject, GPU);
    assert_eq!(
        found.message,
        "uncorrectable RAS error 10 min ago, then a GPU reset: \
         socket: 2, die: 0, 1 new uncorrectable hardware errors detected in umc block"
    );
}

#[test]
fn repeats_are_counted_and_dated_by_the_latest() {
    let reset = from(GPU, "GPU reset begin!\nGPU reset(1) succeeded!");
    let found = only_finding(&Machine::new().log(90_000, &reset).log(7_200, &reset));
    assert_eq!(found.message, "GPU reset, 2 times, last 2 h ago: GPU reset begin!");
    assert_eq!(found.unix_time, Some((Machine::NOW - 7_200) as f64));
}

#[test]
fn a_timeout_without_an_address_takes_that_of_its_reset() {
    let hang = "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=41, emitted seq=43\n\
                [drm:amdgpu_job_timedout [amdgpu]] *ERROR* Process information: process app pid 7 thread app pid 7\n";
    let found = only_finding(&logged(&(hang.to_owned() + &from(GPU, "GPU reset begin!"))));
    assert_eq!(found.subject, GPU);
    assert!(found.message.starts_with("ring timeout in app (pid 7) 10 min ago, then a GPU reset: ring sdma0"));
}

#[test]
fn a_page_fault_names_its_process_in_every_layout() {
    let fault = "[gfxhub0] no-retry page fault (src_id:0 ring:0 vmid:8 pasid:32770";
    for process in [", for process", ")\n for process", ")\n Process"] {
        let log =
            format!("{fault}{process} train.py pid 42 thread train.py pid 43)\nVM_L2_PROTECTION_FAULT_STATUS:0x1");
        assert!(only_finding(&logged(&from(GPU, &log))).message.starts_with("page fault in train.py (pid 42) 10 min"));
    }
}

#[test]
fn a_process_name_is_not_a_message() {
    assert_eq!(findings(&logged(&from(GPU, " for process GPU reset() failed pid 1 thread x pid 1)"))), []);
}

#[test]
fn a_failed_start_gives_its_cause_until_the_gpu_comes_up() {
    let log = from(GPU, "Direct firmware load for amdgpu/arcturus_gpu_info.bin failed\nFatal error during GPU init")
        + &format!("amdgpu: probe of {GPU} failed with error -2\n");
    assert!(only_finding(&logged(&log)).message.contains("arcturus_gpu_info.bin failed; Fatal error"));

    let started = |gpu| logged(&format!("{log}[drm] Initialized amdgpu 3.57.0 20150101 for {gpu} on minor 1"));
    assert_eq!(findings(&started(OTHER)).len(), 1);
    assert_eq!(findings(&started(GPU)), []);
}

#[test]
fn only_firmware_that_is_needed_is_blamed_for_a_failed_start() {
    let fix = |file| {
        let log = format!("Direct firmware load for amdgpu/{file} failed\nFatal error during GPU init");
        only_finding(&logged(&from(GPU, &log))).fix
    };
    assert!(fix("arcturus_gpu_info.bin").contains("linux-firmware"));
    assert!(fix("arcturus_ta.bin").contains("power-cycle"));
}

#[test]
fn a_firmware_record_counts_if_it_is_uncorrected_and_about_a_gpu() {
    let record = |severity, vendor| {
        logged(&format!(
            "{{1}}[Hardware Error]: event severity: {severity}\n{{1}}[Hardware Error]:   device_id: 0000:11:01.0\n\
             {{1}}[Hardware Error]:   vendor_id: {vendor}, device_id: 0x74a1"
        ))
    };
    assert_eq!(only_finding(&record("recoverable", "0x1002")).subject, "0000:11:01.0");
    assert_eq!(findings(&record("corrected", "0x1002")), []);
    assert_eq!(findings(&record("fatal", "0x15b3")), []);
}

#[test]
fn a_failure_overrules_advice_to_wait() {
    let found = findings(&logged(&from(GPU, "Poison is created\npoison is consumed by client 12")));
    assert_eq!(Vec::from_iter(found.iter().map(|found| found.fix.is_empty())), [true, false]);
}

#[test]
fn findings_are_bounded() {
    let log: String = (0..5_000).map(|n| from(&format!("{n:04x}:00:00.0"), "device lost from bus!")).collect();
    assert_eq!(findings(&logged(&log)).len(), 201);
}

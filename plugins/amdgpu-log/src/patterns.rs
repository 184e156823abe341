//! The driver's messages, from Linux 5.15 to 6.12 and AMD's own builds.

use self::Meaning::{Ignored, Of};
use crate::kind::Kind::{self, *};

/// What a line tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// An incident of this kind, or one more line of it.
    Of(Kind),
    /// The process behind the fault or hang just before.
    Culprit,
    /// A reset is under way. It need not have a line of its own: the log may have been filtered.
    ResetProgress,
    /// The driver has brought the GPU up.
    Started,
    /// A field of a firmware (APEI) error record, which spans many lines.
    FirmwareRecord,
    /// Nothing, though a later pattern would match.
    Ignored,
}

/// The meaning of the first pattern that occurs in the message.
pub fn meaning(message: &str) -> Option<Meaning> {
    let pairs = Pairs::of(message);
    let occurs = |pattern: &&str| {
        pairs.may_hold(pattern)
            && pattern.split('*').try_fold(message, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    };
    PATTERNS.iter().find(|(_, patterns)| patterns.iter().any(occurs)).map(|&(meaning, _)| meaning)
}

/// Which bytes follow which in a message. It rules out nearly every pattern without a search.
struct Pairs([u64; 64]);

impl Pairs {
    fn of(message: &str) -> Self {
        let mut followers = [0; 64];
        for pair in message.as_bytes().windows(2) {
            followers[usize::from(pair[0] % 64)] |= 1 << (pair[1] % 64);
        }
        Self(followers)
    }

    fn may_hold(&self, pattern: &str) -> bool {
        let is_there = |pair: &[u8]| self.0[usize::from(pair[0] % 64)] & (1 << (pair[1] % 64)) != 0;
        pattern.as_bytes().windows(2).all(|pair| is_there(pair) || pair.contains(&b'*'))
    }
}

/// `*` stands for any text. Lines that quote a process come first, since a job chooses its own name.
const PATTERNS: &[(Meaning, &[&str])] = &[
    (Of(PageFault), &["retry page fault", "hub*] page fault"]),
    (Of(QueueHang), &["Queues reset on process"]),
    (Meaning::Culprit, &["process * pid ", "Process * pid "]),
    (Ignored, &[" 0 new *hardware errors", " 0 uncorrectable hardware", " 0 deferred hardware"]),
    // The count can follow the event number with no space.
    (Ignored, &["}0 *hardware errors"]),
    (Of(FatalInterrupt), &["uncorrectable hardware error(ERREVENT"]),
    (Of(Uncorrectable), &["uncorrectable hardware errors detected"]),
    (Of(Deferred), &["deferred hardware errors detected", "Poison is created"]),
    (Of(Corrected), &["correctable hardware errors detected"]),
    (Of(PoisonConsumed), &["poison is consumed", "RAS poison consumption"]),
    (Of(BankDump), &["Accelerator Check Architecture events logged"]),
    (Meaning::FirmwareRecord, &["[Hardware Error]"]),
    (Of(BadPagesNearLimit), &["RAS records:* exceeds 90"]),
    (Of(BadPageLimit), &["Saved bad pages * reaches threshold", "RAS records:* exceed threshold"]),
    (Of(BadPageTable), &["RAS *able incorrect checksum"]),
    (Of(EccOff), &["MEM ECC is not presented"]),
    (
        Of(SelfTest),
        &["fw_status: * failed", "fw_status: *data abort exception", "fw_status: *unknown boot time errors"],
    ),
    (Of(LostFromBus), &["device lost from bus", "PCIe error recovery failed"]),
    (Ignored, &["PCIe Bus Error: severity=Correct"]),
    (Of(PcieFatal), &["amdgpu *PCIe Bus Error*(Fatal)", "PCI error: detected callback"]),
    (Of(PcieNonFatal), &["amdgpu *PCIe Bus Error"]),
    (Of(PortError), &["PCIe Bus Error"]),
    (Of(IommuFault), &["amdgpu *IO_PAGE_FAULT"]),
    (
        Of(Xgmi),
        &[
            "XGMI: Failed to add node",
            "XGMI: Failed to get hive id",
            "XGMI: Get topology failure",
            "XGMI PCS * detected",
        ],
    ),
    (Of(Overheated), &["GPU over temperature range", "Critical Temperature Fault"]),
    (Of(Throttled), &["GPU is throttled", "thermal throttling temperature reached"]),
    (Of(UnknownSymbol), &["amdgpu: Unknown symbol"]),
    // The firmware of the trusted applications is optional.
    (Ignored, &["Direct firmware load for amdgpu/*_ta.bin"]),
    (Of(FirmwareAbsent), &["Direct firmware load for amdgpu/"]),
    (
        Of(InitFailed),
        &[
            "Fatal error during GPU init",
            "amdgpu_device_ip_init failed",
            "_init of IP block * failed",
            "amdgpu: probe of * failed",
            "probe with driver amdgpu failed",
        ],
    ),
    (Of(EngineFailed), &["PSP load * failed", "ring * test failed", "IB test failed on"]),
    (Of(ComputeRefused), &["NOT added due to errors", "PCI rejects atomics"]),
    (
        Of(ResetFailed),
        &[
            "GPU reset(*) failed",
            "ASIC reset failed",
            "GPU mode1 reset failed",
            "GPU Recovery Failed",
            "GPU recovery disabled",
        ],
    ),
    (
        Of(SmuSilent),
        &[
            "SMU: I'm not done with your previous command",
            "SMU: response:",
            "SMU is in hanged state",
            "Failed to export SMU metrics table",
        ],
    ),
    (Of(HostSilent), &["Doesn't get * from pf"]),
    (Of(DriverWarning), &["WARNING: * at *amd/amd"]),
    (Of(RasReset), &["GPU reset begin*Source:* 2"]),
    (Of(Reset), &["GPU reset begin"]),
    (Meaning::ResetProgress, &["VRAM is lost due to GPU reset", "GPU reset succeeded", "GPU reset(*) succeeded"]),
    (Of(RingTimeout), &["ring * timeout, "]),
    (
        Of(QueueHang),
        &[
            "qcm fence wait loop timeout expired",
            "The cp might be in an unrecoverable state",
            "Queue preemption failed",
            "Queue preemption time out",
            "Failed to evict process queues",
            "Failed to restore process queues",
            "MES failed to respond",
            "Ring * reset failed",
        ],
    ),
    (Of(ShaderException), &["sq_intr: error"]),
    (Of(Oversubscribed), &["Runlist is getting oversubscribed", "No more SDMA queue to allocate"]),
    (Meaning::Started, &["Initialized amdgpu "]),
];

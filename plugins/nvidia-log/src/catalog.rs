//! What each cause means. Meanings and first actions follow NVIDIA's Xid catalog for Ampere and later;
//! the classes, and the line between a warning and a failure, are this project's reading of it.

use crate::cause::Cause;
use crate::response::Response::{self, *};

/// Whose fault it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Application,
    ApplicationOrDriver,
    Driver,
    Hardware,
    Fabric,
    Configuration,
    /// It only accompanies another fault.
    FollowOn,
    Notice,
    Unknown,
}

use Class::*;

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Application => "application",
            ApplicationOrDriver => "application or driver",
            Driver => "driver or firmware",
            Hardware => "hardware",
            Fabric => "fabric",
            Configuration => "configuration",
            FollowOn => "follow-on",
            Notice => "notice",
            Unknown => "unknown",
        }
    }
}

pub struct Entry {
    pub meaning: &'static str,
    pub class: Class,
    pub response: Response,
}

type Row = (&'static str, Class, Response);

pub fn look_up(cause: Cause) -> Entry {
    let (meaning, class, response) = match cause {
        Cause::Xid(code) => xid(code),
        Cause::FatalLink(_) => ("fatal NVLink error", Fabric, Reset),
        Cause::CleanupAfter(_) => xid(Cause::CLEANUP_CODE),
        Cause::Recovery(action) => recovery(action),
        Cause::Sxid { fatal: true, .. } => ("fatal NVSwitch error", Fabric, ResetFabric),
        Cause::Sxid { fatal: false, .. } => ("non-fatal NVSwitch error", Fabric, Watch),
        Cause::OffTheBus => ("the GPU has fallen off the bus", Hardware, Reboot),
        Cause::InitFailed => ("RmInitAdapter failed: the driver cannot start the GPU", Driver, Reboot),
        Cause::BadRegion => ("the PCI I/O region (BAR) assigned to a GPU is invalid", Configuration, AssignResources),
        Cause::Unsupported => ("the GPU is not supported by this driver release", Configuration, ChangeDriver),
        Cause::UnsupportedByOpen => ("the GPU is not supported by the open kernel module", Configuration, ChangeDriver),
        Cause::NotProbed => ("a GPU was not probed, as another driver holds it", Configuration, FreeDevice),
        Cause::ProbeFailed => ("the driver's probe failed for a GPU", Driver, Watch),
        Cause::NoGpu => ("the driver found no NVIDIA GPU", Configuration, FreeDevice),
        Cause::Mismatch => ("API mismatch between a client and the kernel module", Configuration, AlignVersions),
    };
    Entry { meaning, class, response }
}

/// For an SXid line that does not say whether it is fatal.
pub fn is_always_fatal(sxid: u32) -> bool {
    matches!(sxid, 10003 | 12020 | 22003 | 22011 | 23001..=23017)
}

fn xid(code: u32) -> Row {
    match code {
        8 => ("the GPU made no progress", ApplicationOrDriver, RestartJob),
        11 | 25 | 32 | 69 | 80 => ("bad command stream or data", ApplicationOrDriver, RestartJob),
        13 => ("exception in the compute or graphics engine", Application, FixApplication),
        31 => ("page fault at a bad GPU address", Application, FixApplication),
        37 | 38 => ("firmware error", Driver, Watch),
        39..=41 | 70..=72 | 75..=77 | 85 | 126..=135 => ("copy engine error", ApplicationOrDriver, RestartJob),
        43 => ("channel stopped after its own fault", Application, FixApplication),
        44 => ("fault during a context switch", Driver, Watch),
        45 => ("channel cleaned up", FollowOn, FindCause),
        46 => ("the GPU stopped processing", Driver, Reset),
        48 => ("uncorrectable double-bit ECC error", Hardware, ResetOrReplace),
        54 => ("auxiliary power is not connected", Hardware, CheckPower),
        60 | 68 | 82..=84 | 86 | 88 | 89 | 96..=105 | 139 => ("media engine error", ApplicationOrDriver, RestartJob),
        62 => ("an on-board microcontroller halted", Driver, Reset),
        63 => ("memory marked for row remapping or page retirement", Hardware, ResetSoon),
        64 => ("a row remapping or page retirement could not be recorded", Hardware, Ticket),
        66 | 67 => ("illegal access by the driver", Driver, Watch),
        74 => ("NVLink error", Fabric, Ticket),
        78 => ("a vGPU failed to start", Configuration, ChangeDriver),
        79 => ("the GPU has fallen off the bus", Hardware, Reboot),
        92 => ("high rate of correctable ECC errors", Hardware, Watch),
        93 => ("the infoROM reached its wear limit", Hardware, Watch),
        94 => ("memory error contained to one application", Hardware, RestartJob),
        95 => ("uncontained memory error", Hardware, ResetOrReplace),
        106 | 107 => ("management bus test message", Notice, Nothing),
        109 => ("context switch timeout", Driver, Reset),
        110 => ("security fault", Hardware, Reset),
        119 => ("GSP firmware timeout", Driver, Reset),
        120 => ("GSP firmware error", Driver, Reset),
        121 => ("C2C link error", Hardware, Watch),
        136 => ("link training failed", Fabric, Reset),
        137 => ("NVLink privilege error", Application, FixApplication),
        140 => ("unrecovered ECC error", Hardware, ResetOrReplace),
        141 => ("fast path error", Driver, Watch),
        142 => ("video encoder error", Driver, Ticket),
        143 => ("GPU initialisation error", Hardware, Reset),
        144..=150 => ("NVLink error, not marked fatal", Fabric, Watch),
        151 => ("key rotation error", Driver, Reboot),
        152 | 153 => ("DLA error", Driver, Watch),
        154 => ("the recovery action changed", FollowOn, Watch),
        155 => ("software-defined NVLink error", Fabric, Reset),
        156 => ("a resource was retired", Hardware, Reset),
        157 => ("a resource could not be retired", Hardware, Report),
        158 => ("fatal timeout", Driver, Reset),
        159 => ("CHI non-data error", Hardware, Watch),
        160 => ("a memory channel was marked for repair", Hardware, Watch),
        161 => ("a memory channel could not be repaired", Hardware, Report),
        162..=165 => ("power smoothing event", Hardware, Watch),
        166 | 170 => ("secure NVLink error", Fabric, Watch),
        167 => ("PCIe fatal timeout", Hardware, Report),
        168 => ("error in a protected region", Driver, Watch),
        169 => ("a controller halted", Driver, Report),
        171 => ("uncorrectable error in DRAM", FollowOn, ResetOrReplace),
        172 => ("uncorrectable error in SRAM", FollowOn, ResetOrReplace),
        // These four are in the driver's source, but not yet in the catalog.
        173 => ("fatal C2C link error", Hardware, Report),
        174 => ("a process was killed silently", Driver, Watch),
        175 => ("memory subsystem error", Hardware, Watch),
        176 => ("correctable PCIe errors", Hardware, Watch),
        _ => ("unknown code", Unknown, Watch),
    }
}

fn recovery(action: u32) -> Row {
    let (meaning, response) = match action {
        0 => ("no recovery is needed", Nothing),
        1 => ("the driver asks for a GPU reset", Reset),
        2 => ("the driver asks for a node reboot", Reboot),
        3 => ("the driver asks to drain P2P traffic", DrainPeers),
        4 => ("the driver asks to drain and reset the GPU", Reset),
        5 => ("the driver asks to recover the IMEX domain", RecoverImex),
        _ => ("the driver asks for an unknown recovery action", Watch),
    };
    (meaning, FollowOn, response)
}

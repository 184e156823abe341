//! The kinds of incident, how bad each is, and what to do about it.

use gpucheck_sdk::Action;
use gpucheck_sdk::Status::{self, Fail, Pass, Warn};

use self::Kind::*;

/// What happened. [`Kind::profile`] says each in words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    FatalInterrupt,
    Uncorrectable,
    PoisonConsumed,
    RasReset,
    Deferred,
    Corrected,
    BankDump,
    BadPageLimit,
    BadPagesNearLimit,
    BadPageTable,
    EccOff,
    SelfTest,
    LostFromBus,
    PcieFatal,
    PcieNonFatal,
    PortError,
    IommuFault,
    Xgmi,
    Overheated,
    Throttled,
    UnknownSymbol,
    FirmwareAbsent,
    InitFailed,
    InitLackedFirmware,
    EngineFailed,
    ComputeRefused,
    ResetFailed,
    SmuSilent,
    HostSilent,
    DriverWarning,
    Reset,
    RingTimeout,
    QueueHang,
    PageFault,
    ShaderException,
    Oversubscribed,
}

/// The check that reports a kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Hardware,
    Hangs,
    Jobs,
    /// Harmless by itself, and kept only to explain other lines.
    Context,
}

/// What to do: for machines, and as text for a shell.
pub type Remedy = (Action, &'static str);

/// How a kind is reported.
pub struct Profile {
    pub topic: Topic,
    pub status: Status,
    pub title: &'static str,
    pub remedy: Remedy,
}

impl Kind {
    /// How it is reported.
    pub fn profile(self) -> Profile {
        let hardware = |status, title, remedy| Profile { topic: Topic::Hardware, status, title, remedy };
        let hang = |title| Profile { topic: Topic::Hangs, status: Warn, title, remedy: RERUN };
        let job = |title, remedy| Profile { topic: Topic::Jobs, status: Warn, title, remedy };
        match self {
            FatalInterrupt => hardware(Fail, "fatal RAS error", TICKET),
            Uncorrectable => hardware(Fail, "uncorrectable RAS error", TICKET),
            PoisonConsumed => hardware(Fail, "uncorrectable data reached a job", TICKET),
            RasReset => hardware(Fail, "reset for a RAS error on this GPU or another of its hive", TICKET),
            Deferred => hardware(Warn, "deferred RAS error", WATCH),
            BankDump => hardware(Warn, "RAS error of unstated severity", WATCH),
            BadPageLimit => hardware(Fail, "bad page threshold reached", TICKET),
            BadPagesNearLimit => hardware(Warn, "bad pages near the threshold", WATCH),
            BadPageTable => hardware(Fail, "damaged bad page table", TICKET),
            EccOff => hardware(Warn, "memory ECC is off", TURN_ON_ECC),
            SelfTest => hardware(Fail, "boot self-test failed", TICKET),
            LostFromBus => hardware(Fail, "lost from the PCIe bus", POWER_CYCLE),
            PcieFatal => hardware(Fail, "uncorrectable PCIe error", POWER_CYCLE),
            PcieNonFatal => hardware(Warn, "non-fatal PCIe error", WATCH),
            PortError => hardware(Warn, "uncorrected error on a PCIe port that may lead to a GPU", WATCH),
            IommuFault => hardware(Warn, "the IOMMU refused a transfer", PASS_THROUGH),
            Xgmi => hardware(Fail, "XGMI fault", POWER_CYCLE),
            Overheated => hardware(Fail, "critical temperature", COOL),
            Throttled => hardware(Warn, "throttled", COOL),
            UnknownSymbol => hardware(Fail, "amdgpu needs a module that this kernel lacks", INSTALL_MODULES),
            InitFailed => hardware(Fail, "initialisation failed", POWER_CYCLE),
            InitLackedFirmware => hardware(Fail, "initialisation failed for lack of firmware", INSTALL_FIRMWARE),
            EngineFailed => hardware(Fail, "an engine failed to start", POWER_CYCLE),
            ComputeRefused => hardware(Fail, "the compute driver (KFD) refused the GPU", POWER_CYCLE),
            ResetFailed => hardware(Fail, "not recovered by a reset", POWER_CYCLE),
            SmuSilent => hardware(Fail, "the power controller (SMU) does not answer", POWER_CYCLE),
            HostSilent => hardware(Fail, "the hypervisor's GPU driver does not answer", TICKET),
            DriverWarning => hardware(Warn, "kernel warning in amdgpu", WATCH),
            Reset => hang("GPU reset"),
            RingTimeout => hang("ring timeout"),
            QueueHang => hang("compute queue hang"),
            PageFault => job("page fault", DEBUG_JOB),
            ShaderException => job("shader exception", DEBUG_JOB),
            Oversubscribed => job("more queues than the GPU can run at once", SHARE_LESS),
            Corrected | FirmwareAbsent => {
                Profile { topic: Topic::Context, status: Pass, title: "", remedy: (Action::None, "") }
            }
        }
    }

    /// Whether each line is an event of its own. Other kinds print several lines for one event.
    pub fn has_one_line(self) -> bool {
        matches!(self, Reset | RasReset | RingTimeout | PageFault)
    }

    /// Whether the driver answers it by resetting every GPU of the hive, starting from any of them.
    pub fn resets_hive(self) -> bool {
        matches!(self, FatalInterrupt | Uncorrectable | PoisonConsumed)
    }

    /// Whether it is over once the driver has brought the GPU up after all.
    pub fn ends_at_start(self) -> bool {
        matches!(self, UnknownSymbol | InitFailed)
    }
}

const TICKET: Remedy = (
    Action::ContactVendor,
    "# Drain the node, and send this bundle to your vendor:\nsudo gpucheck bundle --output ticket.tar.gz",
);
const POWER_CYCLE: Remedy = (
    Action::Reboot,
    "# Drain the node, save the evidence, then power-cycle it. If the fault returns, send your vendor the bundle.\n\
     sudo gpucheck bundle --output ticket.tar.gz",
);
const WATCH: Remedy =
    (Action::None, "# If it recurs, send your vendor this bundle:\nsudo gpucheck bundle --output ticket.tar.gz");
const COOL: Remedy =
    (Action::ContactVendor, "# Check the node's fans or coolant, inlet temperature and power supplies.");
const TURN_ON_ECC: Remedy =
    (Action::Configure, "# Remove any amdgpu.ras_enable or amdgpu.ras_mask option, and reboot.");
const PASS_THROUGH: Remedy = (Action::Configure, "# Check that the kernel command line has iommu=pt.");
const INSTALL_MODULES: Remedy = (
    Action::Configure,
    "# On Ubuntu, install linux-modules-extra for this kernel. Elsewhere, update the kernel and driver together.",
);
const INSTALL_FIRMWARE: Remedy =
    (Action::Configure, "# Install the driver's firmware (amdgpu-dkms-firmware, or linux-firmware), and reboot.");
const RERUN: Remedy = (
    Action::RestartJob,
    "# Run the job again: a job can hang a healthy GPU. If other jobs hang it too, send your vendor this bundle:\n\
     sudo gpucheck bundle --output ticket.tar.gz",
);
const DEBUG_JOB: Remedy = (
    Action::RestartJob,
    "# This is usually a bug in the job, such as an access out of bounds. It is no reason to drain the node.",
);
const SHARE_LESS: Remedy = (Action::None, "# Run fewer processes on each GPU, or lower GPU_MAX_HW_QUEUES.");

//! What an incident asks of the operator.

use gpucheck_sdk::{Action, Status};

/// In rising order: of all the lines of an incident, the one with the greatest response decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Response {
    /// Lowest, since it matters only when no other line explains it.
    FindCause,
    Nothing,
    FixApplication,
    Watch,
    RestartJob,
    AlignVersions,
    FreeDevice,
    ChangeDriver,
    ResetSoon,
    Report,
    RecoverImex,
    DrainPeers,
    Reset,
    ResetOrReplace,
    ResetFabric,
    AssignResources,
    CheckPower,
    Ticket,
    Reboot,
}

use Response::*;

impl Response {
    pub fn status(self) -> Status {
        match self {
            Nothing | FixApplication => Status::Pass,
            _ if self < RecoverImex => Status::Warn,
            _ => Status::Fail,
        }
    }

    /// Whether the driver's word that the GPU needs no more recovery settles it.
    pub fn ends_with_recovery(self) -> bool {
        (RecoverImex..=ResetOrReplace).contains(&self)
    }

    pub fn action(self) -> Action {
        match self {
            FindCause | Nothing | Watch => Action::None,
            FixApplication | RestartJob | DrainPeers => Action::RestartJob,
            AlignVersions | FreeDevice | ChangeDriver | RecoverImex | AssignResources => Action::Configure,
            ResetSoon | Reset | ResetOrReplace => Action::ResetGpu,
            ResetFabric | Reboot => Action::Reboot,
            Report | CheckPower | Ticket => Action::ContactVendor,
        }
    }

    /// The remedy, for the device at this address.
    pub fn fix(self, device: &str) -> String {
        let reset = format!("sudo nvidia-smi --gpu-reset -i {device}");
        let lines: &[&str] = match self {
            Nothing => &[],
            FindCause => &[
                "# Killing a job also logs this. If none was killed, and the node has NVSwitches:",
                "sudo systemctl restart nvidia-fabricmanager",
            ],
            FixApplication => &["# Look for the bug by running the application under compute-sanitizer."],
            Watch => &["# If it keeps happening, send this report to the vendor:", BUG_REPORT],
            RestartJob => {
                &["# Restart the job. If other jobs meet it too, send this report to the vendor:", BUG_REPORT]
            }
            AlignVersions => &["# After a driver upgrade, reboot. Otherwise update or restart that one client."],
            FreeDevice => &["# Unless a GPU is set aside on purpose, see which driver holds it:", "lspci -k -d 10de:"],
            ChangeDriver => &["# Install a driver branch, open or proprietary, that supports this GPU and its use."],
            ResetSoon => &["# Work can go on. When the GPU is idle, reset it to finish the repair:", &reset],
            Report | Ticket => &["# Send this report to the vendor:", BUG_REPORT],
            RecoverImex => &["# Stop the jobs of the IMEX domain, then:", "sudo systemctl restart nvidia-imex"],
            DrainPeers => &["# Stop the jobs that use this GPU's peer-to-peer links, then check again."],
            Reset => &[STOP_JOBS, &reset],
            ResetOrReplace => &[STOP_JOBS, &reset, "# If it recurs, have the GPU replaced."],
            ResetFabric => &["# Reset all GPUs and NVSwitches together, most simply by a reboot:", "sudo reboot"],
            AssignResources => &["# Turn on Above 4G Decoding in the BIOS, or boot with pci=realloc."],
            CheckPower => &["# Power the machine off, and have the GPU's power cables checked."],
            Reboot => {
                &["# Save a report, then reboot. If it recurs, send that to the vendor.", BUG_REPORT, "sudo reboot"]
            }
        };
        lines.join("\n")
    }
}

const BUG_REPORT: &str = "sudo nvidia-bug-report.sh";
const STOP_JOBS: &str = "# Stop the jobs on the GPU and reset it, or else reboot:";

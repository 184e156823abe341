//! The kinds of thing that the driver reports.

/// What a line is about. Repeats of one cause on one device make one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Xid(u32),
    /// An NVLink 5 Xid whose line says `Fatal`.
    FatalLink(u32),
    /// Xid 45, with the code of the Xid that its line blames.
    CleanupAfter(u32),
    /// Xid 154, with the number of the action that the driver now asks for.
    Recovery(u32),
    Sxid {
        code: u32,
        fatal: bool,
    },
    OffTheBus,
    InitFailed,
    BadRegion,
    Unsupported,
    UnsupportedByOpen,
    NotProbed,
    ProbeFailed,
    NoGpu,
    Mismatch,
}

impl Cause {
    /// The driver withdraws its request for recovery.
    pub const RECOVERED: Self = Self::Recovery(0);
    /// The driver reports this twice: as an Xid, and in words.
    pub const OFF_THE_BUS_XID: Self = Self::Xid(79);
    pub const CLEANUP_CODE: u32 = 45;
    pub const RECOVERY_CODE: u32 = 154;

    /// `Xid` or `SXid`, and the number.
    pub fn code(self) -> Option<(&'static str, u32)> {
        match self {
            Self::Xid(code) | Self::FatalLink(code) => Some(("Xid", code)),
            Self::CleanupAfter(_) => Some(("Xid", Self::CLEANUP_CODE)),
            Self::Recovery(_) => Some(("Xid", Self::RECOVERY_CODE)),
            Self::Sxid { code, .. } => Some(("SXid", code)),
            _ => None,
        }
    }
}

/// The codes that the site does not want to hear of.
pub struct Ignored {
    pub xids: Vec<i64>,
    pub sxids: Vec<i64>,
}

impl Ignored {
    pub fn covers(&self, cause: Cause) -> bool {
        match cause {
            // Without it, a fault that is over would still fail the node.
            Cause::RECOVERED => false,
            Cause::OffTheBus => self.covers(Cause::OFF_THE_BUS_XID),
            Cause::CleanupAfter(earlier) if self.covers(Cause::Xid(earlier)) => true,
            Cause::Sxid { code, .. } => self.sxids.contains(&code.into()),
            _ => cause.code().is_some_and(|(_, code)| self.xids.contains(&code.into())),
        }
    }
}

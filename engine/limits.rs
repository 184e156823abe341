//! Every limit, in one place. `docs/limits.md` states them for users.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// One file that a check reads.
pub(crate) const FILE_BYTES: usize = 8 * MIB;
/// Each output stream of a command.
pub(crate) const OUTPUT_BYTES: usize = 8 * MIB;
/// The kernel log lines kept for one request. The newest are kept.
pub(crate) const LOG_BYTES: usize = 32 * MIB;
/// One line of the kernel log.
pub(crate) const LOG_LINE_BYTES: usize = 8 << 10;
/// The names in one listing or glob.
pub(crate) const LISTING_NAMES: usize = 16_384;
/// The links followed for one path, as in Linux.
pub(crate) const LINK_HOPS: usize = 40;
/// The nesting of a document or of a verdict's data.
pub(crate) const NESTING: usize = 100;

/// The least `ulimit -v` under which a run is started.
pub(crate) const LEAST_ADDRESS_SPACE_BYTES: usize = 160 * MIB;

/// The requests of one check.
pub(crate) const CHECK_REQUESTS: usize = 200_000;
/// The child processes of one check.
pub(crate) const CHECK_CHILDREN: usize = 256;
/// The memory of one check.
pub(crate) const CHECK_MEMORY_BYTES: usize = 256 * MIB;
/// The items in one array or map of a script, nested ones included.
pub(crate) const SCRIPT_ITEMS: usize = 20_000;
/// The text in one value of a script.
pub(crate) const SCRIPT_TEXT_BYTES: usize = 24 * MIB;
/// The depth of a script's calls.
pub(crate) const SCRIPT_CALL_DEPTH: usize = 48;
/// The nesting of a script's expressions.
pub(crate) const SCRIPT_EXPRESSION_DEPTH: usize = 128;
/// The elements in a table of a plugin.
pub(crate) const PLUGIN_TABLE_ELEMENTS: usize = 100_000;

/// The findings of one check. The worst are kept.
pub(crate) const FINDINGS: usize = 1_000;
/// A detail, a message or a remedy.
pub(crate) const MESSAGE_BYTES: usize = 16 << 10;
/// A verdict's data, as JSON.
pub(crate) const DATA_BYTES: usize = MIB;

/// The files of a pack, together.
pub(crate) const PACK_BYTES: usize = 64 * MIB;
/// How many files a pack or an archive has.
pub(crate) const PACK_FILES: usize = 10_000;
/// A pack's archive, as it is fetched.
pub(crate) const PACK_ARCHIVE_BYTES: usize = 72 * MIB;
/// A key, a signature, a lock file, or a store's list of packs or of keys.
pub(crate) const PACK_RECORD_BYTES: usize = 4 * MIB;
/// The memory that one exchange with a server may take.
pub(crate) const TRANSFER_MEMORY_BYTES: usize = 256 * MIB;
/// The versions of an installed pack that are kept to roll back to.
pub(crate) const EARLIER_VERSIONS: usize = 3;
/// A bundle, unpacked.
pub(crate) const BUNDLE_BYTES: usize = 256 * MIB;
/// The site's policy file.
pub(crate) const POLICY_BYTES: usize = 4 * MIB;
/// The entries of a described machine.
pub(crate) const DESCRIBED_ENTRIES: usize = 200_000;
/// The names in a host range.
pub(crate) const HOSTS: usize = 100_000;

/// One report that the fleet view reads.
pub(crate) const REPORT_BYTES: usize = 16 * MIB;
/// The reports that are still arriving, in memory. The rest wait in a temporary file.
pub(crate) const ARRIVING_BYTES: usize = 16 * MIB;
/// The distinct messages and remedies of a fleet.
pub(crate) const FLEET_TEXT_BYTES: usize = 16 * MIB;
/// The damaged reports that are named. The rest are counted.
pub(crate) const DAMAGED_REPORTS: usize = 10_000;

/// A file or device request.
pub(crate) const FILE_TIMEOUT: Duration = Duration::from_secs(5);
/// A command that names no timeout.
pub(crate) const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// A check that names no timeout.
pub(crate) const CHECK_TIMEOUT: Duration = Duration::from_secs(30);
/// The share of a check's time that one request may take, so that a wedged device is a finding.
pub(crate) const REQUEST_SHARE: f64 = 0.8;
/// A command whose output is attached to a bundle.
pub(crate) const ATTACHMENT_TIMEOUT: Duration = Duration::from_secs(20);
/// A run that names no timeout.
pub(crate) const RUN_TIMEOUT: Duration = Duration::from_secs(120);
/// Asking kubectl for a node's pod.
pub(crate) const POD_LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
/// A server that sends nothing.
pub(crate) const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// Fetching or pushing one pack.
pub(crate) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
/// The longest timeout that anything may name.
pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// The checks of `gpucheck slurm`. With two calls of `scontrol`, that is well inside Slurm's 60 s.
pub(crate) const SLURM_CHECKS_TIMEOUT: Duration = Duration::from_secs(30);
/// One call of `scontrol`, which takes 9 s to give up on a controller.
pub(crate) const SCONTROL_TIMEOUT: Duration = Duration::from_secs(10);
/// The checks of a Prolog or Epilog, which with two calls should end within Slurm's 10 s `MessageTimeout`.
pub(crate) const PROLOG_CHECKS_TIMEOUT: Duration = Duration::from_secs(6);
/// One call of `scontrol` from a Prolog or Epilog.
pub(crate) const PROLOG_SCONTROL_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long a run of `gpucheck slurm` may hold the lock before it counts as stuck.
pub(crate) const SLURM_STUCK_AFTER: Duration = Duration::from_secs(120);
/// The reason on a drained node.
pub(crate) const DRAIN_REASON_BYTES: usize = 120;

/// A kernel log that is piped in.
pub(crate) const PIPED_LOG_BYTES: usize = 1024 * MIB;
/// A piped kernel log that stays in memory. A larger one is kept in a temporary file.
pub(crate) const PIPED_LOG_MEMORY_BYTES: usize = 8 * MIB;

/// A size limit as users read it.
pub(crate) fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}

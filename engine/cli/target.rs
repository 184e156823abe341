//! The options that say which machine to judge.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::patience::Patience;
use crate::bundle::Bundle;
use crate::machine::kube::KubeNode;
use crate::machine::live::{self, Live};
use crate::pack::manifest::ToolPod;
use crate::run::Choice;
use crate::site::Node;
use crate::{Machine, Pack, Run, archive};

#[derive(Args)]
#[command(next_help_heading = "Which machine")]
pub(super) struct TargetOptions {
    /// Judge a bundle or a machine description in place of this machine
    #[arg(long, value_name = "FILE", group = "machine")]
    pub replay: Option<PathBuf>,
    /// Judge a saved log in place of the machine's: dmesg, journal or syslog, gzipped or not; `-` is standard input
    #[arg(long, value_name = "FILE")]
    kernel_log: Option<PathBuf>,
    /// Judge a Kubernetes node, by running a pack's tools in its pod there with kubectl
    #[arg(long, value_name = "NODE", group = "machine")]
    kube_node: Option<String>,
    /// The namespace of that pod, if it is not the one that the pack declares
    #[arg(long, value_name = "NAME", requires = "kube_node")]
    kube_namespace: Option<String>,
    /// Judge the host whose files are mounted here, from inside a container
    #[arg(long, value_name = "DIR", group = "machine")]
    host_root: Option<PathBuf>,
    /// As root, run programs and load libraries even if another user can write them
    #[arg(long)]
    allow_untrusted: bool,
}

pub(super) enum Target {
    Live,
    Described(Machine),
    Bundle(Box<Bundle>),
}

impl TargetOptions {
    pub(super) fn open(&self) -> Result<Target> {
        Ok(match &self.replay {
            None => Target::Live,
            Some(path) if path.is_dir() => {
                bail!("{} is a folder: --replay takes a bundle as a .tar.gz", path.display())
            }
            Some(path) if is_archive(path) => Target::Bundle(Box::new(Bundle::open(path)?)),
            Some(path) => Target::Described(Machine::described(path)?),
        })
    }

    pub(super) fn connect(&self, target: Target, run: &mut Run, patience: Patience) -> Result<Machine> {
        let machine = match (target, &self.kube_node) {
            (Target::Described(machine), _) => machine,
            (Target::Bundle(bundle), _) => bundle.machine(),
            (Target::Live, Some(node)) => Machine::new(KubeNode::find(self.live()?, node, &self.tool_pod(run)?)?),
            (Target::Live, None) => Machine::new(self.live()?),
        };
        Ok(match &self.kernel_log {
            Some(path) => patience.reading("the kernel log", || machine.with_kernel_log(path))?,
            None => machine,
        })
    }

    /// Lends the node that is to be judged, for telling its classes.
    pub(super) fn with_node<T>(&self, target: &Target, work: impl FnOnce(&Node) -> T) -> Result<T> {
        Ok(match (target, &self.kube_node) {
            (Target::Described(machine), _) => work(&Node::of(machine)),
            (Target::Bundle(bundle), _) => work(&Node::of(&bundle.machine())),
            (Target::Live, Some(node)) => work(&Node::named(node)),
            (Target::Live, None) => work(&Node::of(&Machine::new(self.live()?))),
        })
    }

    pub(super) fn is_this_machine(&self) -> bool {
        self.replay.is_none() && self.kube_node.is_none()
    }

    pub(super) fn has_saved_log(&self) -> bool {
        self.kernel_log.is_some()
    }

    fn live(&self) -> Result<Live> {
        let root = self.host_root.as_deref().map(host_root).transpose()?;
        // Slurm's name for a node need not be its host name.
        let hostname = std::env::var("SLURMD_NODENAME").ok().filter(|name| !name.is_empty());
        Ok(Live::new(live::Options { root, allow_untrusted: self.allow_untrusted, hostname, notes: None }))
    }

    /// Unless packs are named, narrows the run to those that say where their tools are.
    fn tool_pod(&self, run: &mut Run) -> Result<ToolPod> {
        let pod_of = |pack: &Pack| pack.manifest.tools.kubernetes.clone();
        if run.choice != Choice::Every {
            run.packs.retain(|pack| pod_of(pack).is_some());
            run.choice = Choice::Every;
        }
        let mut pods = run.packs.iter().filter_map(pod_of);
        let pod = pods.next().context(
            "no chosen pack says where its tools are on a Kubernetes node: it needs `kubernetes` under [tools]",
        )?;
        if pods.any(|other| other != pod) {
            bail!("the chosen packs keep their tools in different pods: name one with --pack");
        }
        Ok(ToolPod { namespace: self.kube_namespace.clone().unwrap_or(pod.namespace), ..pod })
    }
}

/// A folder with nothing mounted in it would read as a machine with no GPU.
fn host_root(folder: &Path) -> Result<PathBuf> {
    let root = folder.canonicalize().with_context(|| format!("--host-root {}", folder.display()))?;
    if !["sys", "proc"].iter().any(|name| root.join(name).read_dir().is_ok_and(|mut entries| entries.next().is_some()))
    {
        bail!(
            "--host-root {}: it has no /sys or /proc: mount the host's root there, with the mounts beneath it",
            folder.display()
        );
    }
    Ok(root)
}

/// By its first bytes, or by its name if it has none to tell by.
fn is_archive(path: &Path) -> bool {
    let mut start = [0; 2];
    let is_gzip = path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && archive::is_gzip(&start);
    is_gzip || path.extension().is_some_and(|extension| ["gz", "tgz", "tar"].iter().any(|known| extension == *known))
}

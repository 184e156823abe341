//! `gpucheck slurm` and `srun gpucheck`, on a real Slurm of one node.

use std::fs;
use std::process::Child;

use crate::fleet::{assert_each_node_burns, large_site};
use crate::slurm::until;
use crate::support::{BINARY, Outcome, Scratch, have, have_root, source};

const PROGRAMS: [&str; 8] = ["slurmctld", "slurmd", "scontrol", "srun", "munged", "ip", "unshare", "nsenter"];
const OURS: &str = "drained/gpucheck: site/site.ecc 0000:4e:00.0: 3 errors";

struct Cluster {
    scratch: Scratch,
    namespaces: Child,
}

impl Cluster {
    /// `role` is `health` or `prolog`: the program that runs gpucheck. Each of its runs adds a line to `runs`.
    fn start(test: &str, role: &str) -> Option<Self> {
        if !have(test, &PROGRAMS) || !have_root(test) {
            return None;
        }
        let scratch = Scratch::new();
        let (fault, conf, here) = (scratch.path("fault"), scratch.path("slurm.conf"), scratch.path(""));
        let check = format!("if exists({fault:?}) {{ fail(\"3 errors\").on(\"0000:4e:00.0\") }} else {{ pass(\"\") }}");
        scratch.site(&format!("[capabilities]\nstat = [{fault:?}]"), &[("ecc", &check)]);
        let skip = ["host/*", "nvidia/*", "amd-instinct/*"];
        scratch.write("etc/config.toml", format!("packs = ['../site']\nskip = {skip:?}\nslurm.conf = {conf:?}"));
        ["health", "prolog"].iter().for_each(|name| scratch.program(name, ""));
        let run = format!("GPUCHECK_CONFIG_DIR={here}/etc {BINARY} slurm >> {here}/log 2>&1");
        scratch.program(role, &format!("{run}\ncode=$?; echo $code >> {here}/runs; exit $code"));

        let mut unshare = scratch.command("unshare");
        unshare.args(["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh"]);
        unshare.arg(source("tests/fixtures/one-node-slurm.sh")).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        let cluster = Self { namespaces: unshare.spawn().unwrap(), scratch };
        until("Slurm to start", || fs::exists(cluster.scratch.path("ready")).unwrap());
        cluster.wait_for("idle/none");
        Some(cluster)
    }

    fn sh(&self, line: &str) -> Outcome {
        let space = |option, name| format!("--{option}=/proc/{}/ns/{name}", self.namespaces.id());
        let mut nsenter = self.scratch.command("nsenter");
        nsenter.args([space("net", "net"), space("mount", "mnt"), space("pid", "pid_for_children")]);
        nsenter.args(["sh", "-c", &format!("cd {} && {line}", self.scratch.path(""))]);
        Outcome::of(nsenter.env("SLURM_CONF", self.scratch.path("slurm.conf")))
    }

    fn node(&self) -> String {
        self.sh("sinfo -h -N -n n1 -o %T/%E").stdout.trim().into()
    }

    #[track_caller]
    fn wait_for(&self, state: &str) {
        until(state, || self.node() == state);
    }

    /// Until a whole health check has seen what is there now.
    fn wait_for_a_run(&self) {
        let runs = || fs::read_to_string(self.scratch.path("runs")).unwrap_or_default().lines().count();
        let before = runs();
        until("two health checks", || runs() >= before + 2);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Outcome { stdout, .. } = self.sh("scontrol show node n1; tail log slurmd.log slurmctld.log");
            eprintln!("{stdout}");
        }
        self.namespaces.kill().unwrap();
        self.namespaces.wait().unwrap();
    }
}

#[test]
fn the_health_check_drains_undrains_and_leaves_an_admins_drain_alone() {
    let Some(cluster) = Cluster::start("the health check on real Slurm", "health") else { return };
    cluster.sh("touch fault");
    cluster.wait_for(OURS);
    cluster.sh("rm fault");
    cluster.wait_for("idle/none");

    cluster.wait_for_a_run();
    cluster.sh("scontrol update NodeName=n1 State=DRAIN Reason='fan swap'").exits(0);
    for change in ["touch fault", "rm fault"] {
        cluster.sh(change);
        cluster.wait_for_a_run();
        assert_eq!(cluster.node(), "drained/fan swap");
    }

    cluster.sh("scontrol update NodeName=n1 State=DRAIN Reason='gpucheck: fan swapped'").exits(0);
    cluster.wait_for("idle/none");
}

#[test]
fn a_prolog_keeps_a_job_off_a_failing_node_under_our_own_reason() {
    let Some(cluster) = Cluster::start("the Prolog on real Slurm", "prolog") else { return };
    cluster.sh("srun touch first && test -e first").exits(0);
    cluster.wait_for("idle/none");
    cluster.sh("touch fault; sbatch --wrap 'touch second'").exits(0);
    cluster.wait_for(OURS);
    until("the job to be requeued", || cluster.sh("squeue -h -o %T").stdout.trim() == "PENDING");
    assert_eq!(cluster.node(), OURS);
    cluster.sh("test -e second").exits(1);
}

#[test]
fn srun_feeds_the_fleet_view() {
    let Some(cluster) = Cluster::start("srun into the fleet view", "none") else { return };
    let pipeline = format!("srun {BINARY} --format json | {BINARY} fleet");
    cluster.sh(&pipeline).exits(0).says(&["1 node"]);
    cluster.sh(&format!("touch fault; {pipeline}")).exits(1).says(&["n1", "site.ecc", "3 errors"]);
}

#[test]
fn large_reports_survive_srun_mixing_its_tasks() {
    let Some(cluster) = Cluster::start("many tasks of srun into the fleet view", "none") else { return };
    let site = large_site(12);
    let task = "--pack ./site --replay n$((SLURM_PROCID + 1)).toml --format json";
    for label in ["", "--label"] {
        let srun = format!("srun --overcommit --ntasks 12 {label} --chdir {} sh -c '{BINARY} {task}'", site.path(""));
        let outcome = cluster.sh(&format!("{srun} 2>&1 | {BINARY} fleet --format json"));
        assert_each_node_burns(&outcome.exits(1).json(), 12);
    }
}

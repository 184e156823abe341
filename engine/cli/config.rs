//! `gpucheck config ...` and `gpucheck acknowledge`.

use std::fmt::Display;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde_json::json;
use toml::Spanned;

use super::options::RunOptions;
use super::output::print_lines;
use crate::report::text::aligned;
use crate::run::Choice;
use crate::site::{Acknowledgement, Device, Effective, Policy, Sourced, state};
use crate::slurm::Settings;
use crate::{Run, text};

const DEFAULT: &str = "default";
const COMMAND_LINE: &str = "command line";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show the policy that is in effect on a node, and where each value came from
    Show(Show),
}

#[derive(Args)]
pub(super) struct Show {
    /// Show it for the node of this name; classes by hardware then match nothing
    #[arg(long, value_name = "NAME", conflicts_with = "machine")]
    node: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

impl Command {
    pub(super) fn run(self) -> Result<u8> {
        let Self::Show(Show { node, options }) = self;
        let (policy, site, run) = options.explain(node.as_deref())?;
        run.validate()?;
        let mut rows = Rows::default();
        rows.choices(&site, &run);
        rows.params(&site, &run);
        rows.rules(&run);
        rows.slurm(&policy);
        let file = if site.file.is_empty() { "no policy file" } else { &site.file };
        print_lines([format!("The policy of {} ({file})\n", site.node)].into_iter().chain(aligned(&rows.0))).map(|()| 0)
    }
}

/// A setting and its origin on each.
#[derive(Default)]
struct Rows(Vec<Vec<String>>);

impl Rows {
    fn add(&mut self, key: &str, value: impl Display, origin: &str) {
        self.0.push(vec![key.into(), text::one_line(&value.to_string()), format!("# {origin}")]);
    }

    fn choices(&mut self, site: &Effective, run: &Run) {
        site.classes.iter().for_each(|class| self.add("class", &class.value, &class.origin));
        for pack in run.runnable() {
            let (when, origin) = match origin_of(&site.required, pack.name()) {
                _ if run.choice == Choice::Every => ("", COMMAND_LINE),
                Some(origin) => ("", origin),
                None => (", if it applies", DEFAULT),
            };
            self.add("pack", format_args!("{} {}{when}", pack.name(), pack.manifest.pack.version), origin);
        }
        run.selection.only.iter().for_each(|pattern| self.add("only", pattern, COMMAND_LINE));
        for pattern in &run.selection.skip {
            self.add("skip", pattern, origin_of(&site.skip, pattern).unwrap_or(COMMAND_LINE));
        }
        site.gpus.iter().for_each(|gpus| self.add("gpus", gpus.value, &gpus.origin));
        match run.settings.log_window {
            None => self.add("log_window", "the whole log", DEFAULT),
            Some(window) => {
                let written = site.log_window.as_ref().filter(|written| written.value == window);
                let spelt = jiff::SignedDuration::try_from(window).unwrap_or_default();
                self.add("log_window", format_args!("{spelt:#}"), written.map_or(COMMAND_LINE, |found| &found.origin));
            }
        }
    }

    fn params(&mut self, site: &Effective, run: &Run) {
        let (written, runnable) = (site.params_of(run), run.runnable());
        for pack in &run.packs {
            for (name, param) in &pack.manifest.params {
                let key = format!("{}.{name}", pack.name());
                let set = run.overrides.get(pack.name()).and_then(|values| values.get(name));
                let is_set = |found: &&Sourced<_>| param.kind.accept(Clone::clone(&found.value)).ok().as_ref() == set;
                match (set, &param.default) {
                    (Some(value), _) => {
                        let origin = written.get(&key).filter(is_set).map_or(COMMAND_LINE, |found| &found.origin);
                        self.add(&key, json!(value), origin);
                    }
                    _ if !runnable.iter().any(|other| other.name() == pack.name()) => {}
                    (None, Some(value)) => self.add(&key, json!(value), DEFAULT),
                    (None, None) => self.add(&key, "unset", DEFAULT),
                }
            }
        }
    }

    /// Reasons go in the last column, where their length moves nothing.
    fn rules(&mut self, Run { rules, .. }: &Run) {
        for denial in &rules.denials {
            let keys: Vec<_> = denial.capabilities.iter().map(|key| &*key.0).collect();
            self.add("deny", format_args!("{} to {}", keys.join(", "), denial.packs), &denial.origin);
        }
        for waiver in &rules.waivers {
            let tense = if waiver.expires <= jiff::Timestamp::now() { "expired at" } else { "until" };
            let origin = format!("{}, {tense} {:.0}: {}", waiver.origin, waiver.expires, waiver.reason);
            self.add("waiver", waiver, &origin);
        }
        for Acknowledgement { device, reason, until, origin } in &rules.acknowledgements {
            self.add("acknowledgement", device, &format!("{origin}, up to {until:.0}: {reason}"));
        }
    }

    fn slurm(&mut self, policy: &Policy) {
        fn origin<T>(policy: &Policy, written: &Option<Spanned<T>>) -> String {
            written.as_ref().map_or_else(|| DEFAULT.into(), |value| policy.origin(value))
        }
        let (written, settings) = (policy.slurm(), Settings::from(policy.slurm()));
        self.add("slurm.drain_after", settings.drain_after, &origin(policy, &written.drain_after));
        self.add("slurm.undrain_after", settings.undrain_after, &origin(policy, &written.undrain_after));
        self.add("slurm.max_undrains", settings.max_undrains, &origin(policy, &written.max_undrains));
        self.add("slurm.timeout", text::duration(settings.timeout), &origin(policy, &written.timeout));
        self.add("slurm.scontrol", settings.scontrol, &origin(policy, &written.scontrol));
        self.add("slurm.conf", settings.conf.as_deref().unwrap_or("unset"), &origin(policy, &written.conf));
    }
}

fn origin_of<'a>(written: &'a [Sourced<String>], value: &str) -> Option<&'a str> {
    written.iter().rfind(|found| found.value == value).map(|found| &*found.origin)
}

#[derive(Args)]
pub(super) struct Acknowledge {
    /// The GPU's PCI address, as the report gives it; `*` takes every incident, with a device or not
    #[arg(value_parser = |glob: &str| Device::try_from(glob.to_owned()))]
    device: Device,
    /// What was done about it, for the reports
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Acknowledge {
    pub(super) fn run(self) -> Result<u8> {
        let (device, reason, until) = (self.device, text::one_line(&self.reason), jiff::Timestamp::now());
        if reason.is_empty() {
            bail!("the reason must not be empty");
        } else if !device.is_address_or_glob() {
            bail!(
                "`{device}` is not a PCI address such as 0000:4e:00.0; a GPU's index can change, and is not in the log"
            );
        }
        let done = format!("What {device} logged up to {until:.0} no longer fails this node. A new incident will.");
        state::acknowledge(Acknowledgement { device, reason, until, origin: "gpucheck acknowledge".into() })
            .context("cannot record the acknowledgement")?;
        print_lines([done]).map(|()| 0)
    }
}

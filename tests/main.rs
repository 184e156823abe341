//! The integration tests: one binary, with a module for each topic.

mod authoring;
mod bundles;
mod cases;
mod diagnose;
mod distribution;
mod fleet;
mod formats;
mod kernel_log;
mod kubernetes;
mod limits;
mod lint;
mod live;
mod manifests;
mod packs;
mod released;
mod sandbox;
mod scripts;
mod sick_machine;
mod site_policy;
mod slurm;
mod slurm_real;
mod support;
mod text_report;

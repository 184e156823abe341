//! What a pack may reach in one run: its capabilities, with their placeholders filled.

use wildmatch::WildMatch;

use super::pattern::{ArgvPattern, Lookup, PathPattern};
use crate::machine::Fault;
use crate::pack::manifest::Capabilities;

pub(super) struct Grants {
    pub declared: Capabilities,
    stat: Vec<PathPattern>,
    read: Vec<PathPattern>,
    devices: Vec<PathPattern>,
    load: Vec<PathPattern>,
    temp_file: Vec<PathPattern>,
    free_space: Vec<PathPattern>,
    pub run: Vec<ArgvPattern>,
}

/// A capability that is granted path by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Right {
    Stat,
    Read,
    Device,
    Load,
    TempFile,
    FreeSpace,
}

impl Right {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Stat => "stat",
            Self::Read => "read",
            Self::Device => "devices",
            Self::Load => "load",
            Self::TempFile => "temp_file",
            Self::FreeSpace => "free_space",
        }
    }
}

impl Grants {
    pub(super) fn new(declared: &Capabilities, lookup: Lookup) -> Self {
        let paths = |templates: &[String]| {
            templates.iter().filter_map(|template| PathPattern::new(template, lookup)).collect::<Vec<_>>()
        };
        let (read, devices) = (paths(&declared.read), paths(&declared.devices));
        Self {
            stat: [paths(&declared.stat), read.clone(), devices.clone()].concat(),
            read,
            devices,
            load: paths(&declared.load),
            temp_file: paths(&declared.temp_file),
            free_space: paths(&declared.free_space),
            run: declared.run.iter().filter_map(|template| ArgvPattern::new(template, lookup)).collect(),
            declared: declared.clone(),
        }
    }

    pub(super) fn paths(&self, right: Right) -> &[PathPattern] {
        match right {
            Right::Stat => &self.stat,
            Right::Read => &self.read,
            Right::Device => &self.devices,
            Right::Load => &self.load,
            Right::TempFile => &self.temp_file,
            Right::FreeSpace => &self.free_space,
        }
    }
}

/// Whether a name, or every name that a pattern matches, is among those granted.
pub(crate) fn covers(granted: &[String], name: &str) -> bool {
    // A `?` in the grant must not be taken to cover a `*` in the request.
    granted.iter().any(|grant| {
        grant == name || (!(grant.contains('?') && name.contains('*')) && WildMatch::new(grant).matches(name))
    })
}

/// Names the grant that is missing, as it would be written in the manifest.
pub(super) fn missing(key: &str, value: &dyn std::fmt::Debug) -> Fault {
    Fault::denied(format!("denied: the pack's [capabilities] lack {key} = {value:?}"))
}

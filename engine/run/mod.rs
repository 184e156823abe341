//! From packs and options to a report.

mod jobs;
mod schedule;
mod select;
mod symptoms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use jobs::applies;
pub(crate) use schedule::side_by_side;
pub(crate) use select::{CheckPattern, Selection};

use crate::host::{Scope, Settings};
use crate::pack::manifest::Kind;
use crate::pack::params::{Param, Value};
use crate::report::{CheckReport, PackReport, Report, SCHEMA_VERSION, Summary};
use crate::runtime::Program;
use crate::site::Rules;
use crate::{Error, Machine, Pack, Result, limits};

/// The report's contract copies these facts of this pack to its top level.
const TOP_LEVEL_FACTS: (&str, [&str; 4]) =
    ("profiler-readiness", ["rocm_version", "rocm_root", "rocm_root_source", "install_kind"]);

/// The group of checks that judges a saved kernel log even where their pack does not apply.
const LOG_GROUP: &str = "log";

/// The parameters that were set, by pack and name.
pub(crate) type Overrides = BTreeMap<String, BTreeMap<String, Value>>;

/// Told how many checks are done, how many there are, and one that is still running.
pub(crate) type Progress = fn(usize, usize, &str);

/// Which packs to run, and how.
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    pub(crate) packs: Vec<Pack>,
    pub(crate) choice: Choice,
    /// The packs that run whatever the choice.
    pub(crate) required: Vec<String>,
    pub(crate) selection: Selection,
    pub(crate) rules: Rules,
    pub(crate) overrides: Overrides,
    pub(crate) timeout: Duration,
    pub(crate) settings: Settings,
    pub(crate) progress: Option<Progress>,
}

/// Which of a run's packs really run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    Every,
    Applicable,
    /// The readiness packs that apply are only suggested.
    ApplicableHealth,
}

impl Run {
    /// A run of these packs, whether or not they apply to the machine.
    pub fn new(packs: impl IntoIterator<Item = Pack>) -> Self {
        Self {
            packs: packs.into_iter().collect(),
            choice: Choice::Every,
            required: Vec::new(),
            selection: Selection::default(),
            rules: Rules::default(),
            overrides: Overrides::new(),
            timeout: limits::RUN_TIMEOUT,
            settings: Settings::default(),
            progress: None,
        }
    }

    /// Runs only the health packs that apply to the machine, and suggests the readiness packs that do.
    pub fn where_applicable(self) -> Self {
        Self { choice: Choice::ApplicableHealth, ..self }
    }

    /// Takes the checks that match a glob on an id, a group or `pack/id`, with their prerequisites.
    pub fn only(mut self, pattern: impl Into<String>) -> Self {
        self.selection.only.push(pattern.into());
        self
    }

    /// Leaves out the checks that match, even if [`only`](Self::only) names them.
    pub fn skip(mut self, pattern: impl Into<String>) -> Self {
        self.selection.skip.push(pattern.into());
        self
    }

    /// Sets the parameter `PACK.PARAM`, from the form that the command line takes.
    pub fn set(mut self, name: &str, value: &str) -> Result<Self> {
        self.set_with(name, |param| param.kind.parse(value))?;
        Ok(self)
    }

    /// Bounds the whole run. The checks that have not finished by then are skipped.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(limits::LONGEST_TIMEOUT), ..self }
    }

    /// Runs the checks. It returns by the timeout, whatever hangs.
    pub fn execute(&self, machine: &Machine) -> Result<Report> {
        let deadline = Instant::now() + self.timeout;
        self.validate()?;
        let (programs, suggested_packs) = self.choose(machine, deadline)?;
        programs.iter().try_for_each(|program| program.scripts.verify())?;
        let origin = machine.evidence().origin();
        let (mut checks, facts) = jobs::run(self, &programs, origin.now, deadline)?;

        let mut packs: Vec<_> =
            programs.iter().zip(facts).map(|(program, facts)| pack_report(&program.pack, facts)).collect();
        if let Some((pack, check)) = self.rules.lapses(&checks, origin.now) {
            packs.push(pack);
            checks.push(check);
        }
        let (doctor, names) = TOP_LEVEL_FACTS;
        let copied =
            |pack: &PackReport| names.map(|name| (name.to_owned(), pack.facts.get(name).cloned().unwrap_or_default()));
        Ok(Report {
            schema_version: SCHEMA_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            timestamp_utc: format!("{:.0}", origin.now),
            hostname: origin.hostname.clone(),
            complete: !checks.iter().any(CheckReport::is_unseen),
            top_level_facts: packs.iter().filter(|pack| pack.name == doctor).flat_map(copied).collect(),
            packs,
            suggested_packs,
            summary: Summary::of(&checks),
            checks,
        })
    }

    /// Sets the parameter `PACK.PARAM` to what `value` makes of its declaration.
    pub(crate) fn set_with(&mut self, name: &str, value: impl FnOnce(&Param) -> Result<Value, String>) -> Result<()> {
        let (pack, key) =
            name.split_once('.').ok_or_else(|| Error::Usage(format!("`{name}` is not of the form PACK.PARAM")))?;
        let found = self.packs.iter().find(|known| known.name() == pack);
        let params = &found
            .ok_or_else(|| Error::unknown("pack in this run named", pack, self.packs.iter().map(Pack::name)))?
            .manifest
            .params;
        let param = params.get(key).ok_or_else(|| {
            Error::unknown(&format!("parameter of {pack} named"), key, params.keys().map(String::as_str))
        })?;
        let value = value(param).map_err(|problem| Error::Usage(format!("{name}: {problem}")))?;
        self.overrides.entry(pack.into()).or_default().insert(key.into(), value);
        Ok(())
    }

    pub(crate) fn program(&self, pack: &Pack, machine: &Machine) -> Arc<Program> {
        let set = self.overrides.get(pack.name());
        let value = |(name, param): (&String, &Param)| {
            (name.clone(), set.and_then(|set| set.get(name)).or(param.default.as_ref()).cloned())
        };
        let scope = Scope::new(
            machine.evidence().clone(),
            &self.rules.allowed(pack),
            pack.manifest.params.iter().map(value).collect(),
            self.settings.clone(),
        );
        Arc::new(Program::new(pack, scope))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        for (place, pack) in self.packs.iter().enumerate() {
            if let Some(twin) = self.packs[..place].iter().find(|earlier| earlier.name() == pack.name()) {
                return Err(Error::Usage(format!(
                    "two packs are named {}: {} and {}",
                    pack.name(),
                    twin.source,
                    pack.source
                )));
            }
        }
        self.selection.validate(&self.runnable())
    }

    /// The packs that run if they apply.
    pub(crate) fn runnable(&self) -> Vec<Pack> {
        self.packs.iter().filter(|pack| !self.only_suggests(pack)).cloned().collect()
    }

    pub(crate) fn requires(&self, pack: &Pack) -> bool {
        self.choice == Choice::Every || self.required.iter().any(|name| name == pack.name())
    }

    fn only_suggests(&self, pack: &Pack) -> bool {
        self.choice == Choice::ApplicableHealth && pack.manifest.pack.kind == Kind::Readiness && !self.requires(pack)
    }

    /// The packs to run, and the names of those to suggest.
    fn choose(&self, machine: &Machine, deadline: Instant) -> Result<(Vec<Arc<Program>>, Vec<String>)> {
        let candidates = self.packs.iter().filter(|pack| !self.selection.take(pack).is_empty());
        let mut programs: Vec<_> = candidates.map(|pack| self.program(pack, machine)).collect();
        if self.choice != Choice::Every {
            let optional: Vec<_> = programs.iter().filter(|program| !self.requires(&program.pack)).cloned().collect();
            let mut applies = jobs::applies(&optional, deadline)?.into_iter();
            let chosen = |program: Arc<Program>| {
                // A health pack that cannot tell is run, since unknown is never a pass.
                let pack = &program.pack;
                if self.requires(pack) || applies.next().flatten().unwrap_or(!self.only_suggests(pack)) {
                    return Some(program);
                }
                // A saved log may be another machine's, with other GPUs than this one's.
                let for_log = machine.evidence().has_saved_log().then(|| pack.narrowed_to(LOG_GROUP)).flatten()?;
                (!self.only_suggests(pack) && !self.selection.take(&for_log).is_empty())
                    .then(|| self.program(&for_log, machine))
            };
            programs = programs.into_iter().filter_map(chosen).collect();
        }
        let suggested = programs
            .extract_if(.., |program| self.only_suggests(&program.pack))
            .map(|program| program.pack.name().into())
            .collect();
        Ok((programs, suggested))
    }
}

fn pack_report(pack: &Pack, facts: jobs::Facts) -> PackReport {
    PackReport {
        name: pack.name().into(),
        version: pack.manifest.pack.version.to_string(),
        source: pack.source.clone(),
        digest: pack.files.digest(),
        facts,
    }
}

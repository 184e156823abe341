//! A pack's own tests: described machines, and what must be said about each.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::de::{DeTable, DeValue};

use crate::diagnose::{self, Confidence};
use crate::host::Need;
use crate::machine::described::{Described, Layer, Short};
use crate::pack::{CASES_SUFFIX, params};
use crate::report::{Action, CheckReport, SkipReason, Status};
use crate::sync::lock;
use crate::{Error, Machine, Pack, Result, Run, archive, parse, path, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    extends: Option<String>,
    #[serde(default)]
    case: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Case {
    pub name: String,
    #[serde(skip)]
    pub file: String,
    /// The file and line.
    #[serde(skip)]
    pub place: String,
    machine: Layer,
    params: BTreeMap<String, params::Value>,
    only: Vec<String>,
    expect: BTreeMap<String, Short<Expected>>,
    applies: Option<bool>,
    facts: Map<String, Value>,
    diagnose: Option<String>,
    diagnoses: BTreeMap<String, Confidence>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    status: String,
    says: Vec<String>,
    never: Vec<String>,
    skip_reason: Option<SkipReason>,
    action: Option<Action>,
}

impl From<String> for Expected {
    fn from(status: String) -> Self {
        Self { status, ..Self::default() }
    }
}

/// Every case of the pack, in file order.
pub(crate) fn load(pack: &Pack) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for file in pack.files.paths().filter(|file| file.ends_with(CASES_SUFFIX)) {
        let (name, source) = (pack.files.place(file), pack.files.text(file)?);
        let place = |offset| format!("{name}:{}", text::line_at(&source, offset));
        let document = DeTable::parse(&source).ok();
        let written = document.as_ref().and_then(|document| document.get_ref().get("case")?.get_ref().as_array());
        let written = || written.into_iter().flat_map(|cases| cases.iter());
        if let Some((offset, id)) = written().find_map(|case| unquoted_id(pack, case.get_ref())) {
            return Err(Error::invalid(place(offset), format!("an id needs quotes: write `expect.\"{id}\"`")));
        }
        let File { extends, case: found } = parse::toml(&name, &source)?;
        for (mut case, written) in found.into_iter().zip(written()) {
            (case.file, case.place) = (file.into(), place(written.span().start));
            case.machine.extends = case.machine.extends.or_else(|| extends.clone());
            case.validate(pack, written.get_ref())
                .map_err(|problem| Error::invalid(&case.place, format!("the case `{}`: {problem}", case.name)))?;
            cases.push(case);
        }
    }
    Ok(cases)
}

/// A check's id that TOML has taken for two keys, and its offset in the file.
fn unquoted_id<'a>(pack: &'a Pack, case: &DeValue) -> Option<(usize, &'a str)> {
    case.get("expect")?.get_ref().as_table()?.iter().find_map(|(group, names)| {
        names.get_ref().as_table()?.keys().find_map(|name| {
            let id = format!("{}.{}", group.get_ref(), name.get_ref());
            Some((name.span().start, &*pack.checks.iter().find(|check| check.id == id)?.id))
        })
    })
}

impl Case {
    pub(crate) fn expects(&self, check: &str) -> bool {
        self.expect.contains_key(check)
    }

    /// What differs from what the case expects. Nothing means that it passes. With `audit`, what each
    /// check read and ran follows the differences.
    pub(crate) fn run(&self, pack: &Pack, audit: bool) -> Result<Vec<String>> {
        let (mut run, machine) = self.prepare(pack)?;
        run.settings.audit = audit;
        self.judge(run, machine)
    }

    /// Whether its machine can be built, and its parameters and `only` suit the pack.
    pub(super) fn verify(&self, pack: &Pack) -> Result<()> {
        self.prepare(pack)?.0.validate()
    }

    /// Runs the case for what it asks of its machine, whether or not it passes.
    pub(super) fn needs(&self, pack: &Pack) -> Result<HashSet<Need>> {
        let (mut run, machine) = self.prepare(pack)?;
        let needs = run.settings.needs.insert(Default::default()).clone();
        self.judge(run, machine)?;
        Ok(std::mem::take(&mut lock(&needs)))
    }

    fn judge(&self, run: Run, machine: Machine) -> Result<Vec<String>> {
        let mut differences = self.compare_hooks(&run, &machine);
        if let Some(output) = &self.diagnose {
            let found = diagnose::diagnose(&run, &machine, output)?
                .diagnoses
                .into_iter()
                .map(|(_, diagnosis)| (diagnosis.id, diagnosis.confidence));
            let found = BTreeMap::from_iter(found);
            differences.extend(
                (found != self.diagnoses)
                    .then(|| format!("diagnoses\n  expected: {:?}\n  actual:   {found:?}", self.diagnoses)),
            );
        }
        if self.diagnose.is_none() || !self.expect.is_empty() {
            let report = run.execute(&machine)?;
            let absent = self.expect.keys().filter(|id| !report.checks.iter().any(|check| check.id == **id));
            differences.extend(
                absent.map(|id| format!("{id}\n  expected: a result\n  actual:   it did not run; name it in `only`")),
            );
            differences.extend(report.checks.iter().filter_map(|check| self.compare(check)));
            if !differences.is_empty() {
                differences.extend(report.checks.iter().filter_map(requests));
            }
        }
        Ok(differences)
    }

    fn validate(&self, pack: &Pack, written: &DeValue) -> Result<(), String> {
        if self.name.is_empty() {
            return Err("it needs a `name`".into());
        }
        if self.diagnose.is_none() && written.get("diagnoses").is_some() {
            return Err("`diagnoses` needs `diagnose`, the output to find them in".into());
        }
        let machine = written.get("machine").and_then(|machine| machine.get_ref().as_table());
        let change = machine.and_then(|machine| machine.keys().map(|key| key.get_ref()).find(|key| *key != "extends"));
        if let Some((key, (bundle, _))) = change.zip(self.bundle(pack)) {
            return Err(format!("`machine.{key}` cannot change the bundle {bundle}: extend a description instead"));
        }
        let ids = || pack.checks.iter().map(|check| &*check.id);
        for (id, Short(expected)) in &self.expect {
            if !ids().any(|known| known == id) {
                return Err(text::unknown("check", id, ids()));
            }
            serde_json::from_value::<Status>(expected.status.as_str().into())
                .map_err(|error| format!("{id}: status: {error}"))?;
        }
        Ok(())
    }

    /// The file that the machine extends and its bytes, if it is a bundle.
    fn bundle<'a>(&self, pack: &'a Pack) -> Option<(String, &'a [u8])> {
        let file = path::inside(path::parent(&self.file), self.machine.extends.as_ref()?)?;
        let bytes = pack.files.get(&file).ok().filter(|bytes| archive::is_gzip(bytes))?;
        Some((pack.files.place(&file), bytes))
    }

    fn prepare(&self, pack: &Pack) -> Result<(Run, Machine)> {
        let mut run = Run::new([pack.clone()]);
        run.selection.only.clone_from(&self.only);
        let machine = match self.bundle(pack) {
            Some((file, bytes)) => {
                let bundle = crate::bundle::Bundle::read(Path::new(&file), bytes)?;
                bundle.lend_params(&mut run);
                bundle.machine()
            }
            None => Machine::new(Described::in_pack(&pack.files, &self.file, self.machine.clone())?),
        };
        for (name, value) in &self.params {
            run.set_with(&format!("{}.{name}", pack.name()), |param| param.kind.accept(value.clone()))?;
        }
        Ok((run, machine))
    }

    /// `applies()` and `facts()` must not break on any machine, whether or not the case is about them.
    fn compare_hooks(&self, run: &Run, machine: &Machine) -> Vec<String> {
        let program = run.program(&run.packs[0], machine);
        let header = &program.pack.manifest.pack;
        let mut differences = Vec::new();
        let mut ask = |script: &Option<String>, function, default: Value| match script
            .as_ref()
            .map(|script| program.ask(script, function))
        {
            None => default,
            Some(Ok(value)) => value,
            Some(Err(verdict)) => {
                differences.extend(
                    (verdict.status == Status::Error).then(|| format!("{function}() broke: {}", verdict.detail)),
                );
                default
            }
        };
        let (applies, facts) = (ask(&header.applies, "applies", true.into()), ask(&header.facts, "facts", Value::Null));
        let wanted_facts = self
            .facts
            .iter()
            .map(|(name, expected)| (format!("the fact {name}"), expected.clone(), facts[name].clone()));
        let compared = self
            .applies
            .map(|expected| ("applies()".to_owned(), expected.into(), applies))
            .into_iter()
            .chain(wanted_facts);
        differences.extend(
            compared
                .filter(|(_, expected, actual)| expected != actual)
                .map(|(what, expected, actual)| format!("{what}\n  expected: {expected}\n  actual:   {actual}")),
        );
        differences
    }

    fn compare(&self, check: &CheckReport) -> Option<String> {
        let words = words(check);
        let has = |text: &String| words.to_lowercase().contains(&text.to_lowercase());
        let expected = match self.expect.get(&check.id) {
            None if check.status <= Status::Pass => return None,
            None => "pass or skip, since the case does not mention it".into(),
            Some(Short(expected)) if expected.status != check.status.to_string() => expected.status.clone(),
            Some(Short(expected)) => {
                let unsaid = expected.says.iter().filter(|text| !has(text)).map(|text| format!("to say {text:?}"));
                let said = expected.never.iter().filter(|text| has(text)).map(|text| format!("never to say {text:?}"));
                let reason = expected
                    .skip_reason
                    .filter(|&reason| check.skip_reason != Some(reason))
                    .map(|reason| format!("the reason {reason}"));
                let action = expected
                    .action
                    .filter(|&action| !check.findings.iter().any(|finding| finding.action == action))
                    .map(|action| format!("the action {action}"));
                Some(unsaid.chain(said).chain(reason).chain(action).collect::<Vec<_>>().join(", "))
                    .filter(|wanted| !wanted.is_empty())?
            }
        };
        let reason = check.skip_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let lines: indexmap::IndexSet<_> =
            words.lines().map(|line| line.trim_start_matches(": ")).filter(|line| !line.is_empty()).take(12).collect();
        Some(format!(
            "{}\n  expected: {expected}\n  actual:   {}{reason}: {}",
            check.id,
            check.status,
            Vec::from_iter(lines).join("\n            ")
        ))
    }
}

/// A check's detail, remedy, findings and data, for searching.
fn words(check: &CheckReport) -> String {
    let findings = check.findings.iter().filter(|finding| finding.is_notable() || check.status <= Status::Pass);
    let findings: String = findings.map(|finding| format!("\n{}: {}", finding.subject, finding.message)).collect();
    let data = if check.data.is_empty() { String::new() } else { format!("\n{}", Value::Object(check.data.clone())) };
    format!("{}\n{}{findings}{data}", check.detail, check.remediation)
}

fn requests(check: &CheckReport) -> Option<String> {
    let lines: String = check.requests.iter().map(|request| format!("\n  > {}", text::one_line(request))).collect();
    (!lines.is_empty()).then(|| format!("{} ({}){lines}", check.id, check.status))
}

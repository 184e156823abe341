//! The checks that need no code. Their mistakes are placed at the pack's own line, not in the library.

use super::Problem;
use super::outline::module_name;
use crate::host::{Need, Right};
use crate::machine::described::Described;
use crate::pack::manifest::Check;
use crate::{Machine, Pack, Result, Run, Status, parse};

const RULES: &str = "gpucheck/rules";
const SAMPLE: &str = "extends = 'gpucheck/server'";
/// A missing grant is told by [`needs`], which does not depend on what the sample has.
const EVERYTHING: &str =
    "read = ['/**']\nfree_space = ['/**']\nrun = [['*', '**'], ['/**', '**']]\nprocess_list = true";

/// Only a rule knows its own `args`, so each is run once on the library's sample server.
pub(super) fn problems(pack: &Pack) -> Result<Vec<Problem>> {
    let mut unconfined = pack.clone();
    unconfined.manifest.capabilities = parse::toml(RULES, EVERYTHING)?;
    let machine = Machine::new(Described::in_pack(&pack.files, RULES, parse::toml(RULES, SAMPLE)?)?);
    let program = Run::new([]).program(&unconfined, &machine);
    let mistake = |check: &Check| {
        let (verdict, _) = program.check(check);
        let detail = (verdict.status == Status::Error).then_some(&*verdict.detail)?;
        Some(detail.strip_prefix(RULES).and_then(|rest| rest.split_once(": ")).map_or(detail, |(_, said)| said).into())
    };
    let rules = pack.checks.iter().filter(|check| is_rule(check));
    Ok(rules
        .filter_map(|check| Some(Problem::error(&check.place, bad_pattern(check).or_else(|| mistake(check))?)))
        .collect())
}

/// What a rule asks for on some machine. A path may be a glob.
pub(super) fn needs(check: &Check) -> Vec<Need> {
    let Some(args) = check.args.as_ref().filter(|_| is_rule(check)) else { return Vec::new() };
    if let Some(command) = args.get("command") {
        return serde_json::from_value(command.clone()).map(Need::Run).into_iter().collect();
    }
    let read = |path: &str| Need::Path(Right::Read, path.into());
    let stat = |path: &str| Need::Path(Right::Stat, path.into());
    match (&*check.function, text(check, "path"), text(check, "name")) {
        ("file_exists", Some(path), _) => vec![stat(path)],
        ("file_equals" | "file_matches" | "number_in_range", Some(path), _) => vec![read(path)],
        ("has_free_space", Some(path), _) => vec![stat(path), Need::Path(Right::FreeSpace, path.into())],
        ("mounted", ..) => vec![read("/proc/mounts")],
        ("module_loaded", _, Some(name)) => {
            let folder = format!("/sys/module/{}", name.replace('-', "_"));
            let built_in = ["/proc/sys/kernel/osrelease", "/lib/modules/*/modules.builtin"].map(read);
            [read(&format!("{folder}/initstate")), stat(&folder)].into_iter().chain(built_in).collect()
        }
        ("process_running", ..) => vec![Need::Flag("process_list")],
        _ => Vec::new(),
    }
}

fn is_rule(check: &Check) -> bool {
    check.script.as_deref().map(module_name) == Some(module_name(RULES))
}

/// The sample may lack the text that a rule would try its pattern on.
fn bad_pattern(check: &Check) -> Option<String> {
    parse::regex(text(check, "pattern")?).err()
}

fn text<'a>(check: &'a Check, key: &str) -> Option<&'a str> {
    check.args.as_ref()?.get(key)?.as_str()
}

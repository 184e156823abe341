//! Shows what a change of version means, and gets it approved.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use crate::Pack;
use crate::cli::output::{note, print_lines};
use crate::distribution::{Candidate, grants};

/// Who signed it, and which refusals were lifted for it.
pub(super) fn introduce(candidate: &Candidate) -> Result<()> {
    let Candidate { pack, signer, .. } = candidate;
    let signed = signer.as_ref().map_or("not verified".into(), |signer| format!("signed by {signer}"));
    print_lines([format!("{} {}, {signed}, {}", pack.name(), pack.version(), pack.files.digest())])?;
    warn_of_excuses(candidate);
    Ok(())
}

pub(super) fn warn_of_excuses(candidate: &Candidate) {
    candidate.excused.iter().for_each(|reason| note(&format!("warning: {reason}")));
}

pub(super) fn show_grants(pack: &Pack) -> Result<()> {
    match grants::of(pack) {
        grants if grants.is_empty() => print_lines(["It asks for no capabilities."]),
        grants => section("It may", "", grants.iter()),
    }
}

/// Says whether `new` may do something that `old` may not. With no `old` to compare, all is new.
pub(super) fn show_difference(old: Option<&Pack>, new: &Pack) -> Result<bool> {
    let (before, after) = (old.map(grants::of).unwrap_or_default(), grants::of(new));
    let old = old.map_or("the damaged version".into(), |old| old.version().to_string());
    if before == after {
        print_lines([format!("Its capabilities are those of {old}.")])?;
    }
    section(&format!("Unlike {old}, it may"), "+ ", after.difference(&before))?;
    section("It may no longer", "- ", before.difference(&after))?;
    Ok(!after.is_subset(&before))
}

pub(super) fn ask_approval(pack: &Pack) -> Result<()> {
    let (name, version) = (pack.name(), pack.version());
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        bail!(
            "{name} {version} widens the pack's capabilities, and there is no terminal to ask: --approve accepts them"
        );
    }
    write!(io::stderr(), "Approve the wider capabilities of {name} {version}? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
        bail!("{name} {version} was not approved, and is not installed");
    }
    Ok(())
}

fn section<'a>(title: &str, mark: &str, phrases: impl Iterator<Item = &'a String>) -> Result<()> {
    let lines: Vec<_> = phrases.map(|phrase| format!("  {mark}{phrase}")).collect();
    print_lines((!lines.is_empty()).then(|| title.to_owned()).into_iter().chain(lines))
}

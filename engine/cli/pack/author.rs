//! The commands for writing a pack.

use std::path::Path;

use anyhow::Result;
use clap::Args;

use crate::authoring::cases;
use crate::authoring::lint::{self, Level};
use crate::cli::output::print_lines;
use crate::cli::packs;
use crate::{Pack, text};

#[derive(Args)]
pub(in crate::cli) struct Test {
    /// The pack
    #[arg(value_name = "NAME|DIR", default_value = ".")]
    pack: String,
    /// Run only the cases whose file or name contains this
    #[arg(long = "case", value_name = "TEXT")]
    filter: Option<String>,
    /// Show what each check of a failing case read and ran
    #[arg(short, long)]
    verbose: bool,
}

impl Test {
    pub(super) fn run(self) -> Result<u8> {
        Ok(u8::from(!test(&authored(&self.pack)?, self.filter.as_deref().unwrap_or_default(), self.verbose)?))
    }
}

/// Runs the cases and prints those that fail. Finding none is a failure too.
pub(super) fn test(pack: &Pack, filter: &str, is_verbose: bool) -> Result<bool> {
    let mut cases = cases::load(pack)?;
    let total = cases.len();
    cases.retain(|case| case.name.contains(filter) || case.file.contains(filter));
    if cases.is_empty() {
        let hint = match total {
            0 => "no cases found: write a [[case]] in a file named *.cases.toml".into(),
            _ => format!("no case has `{filter}` in its name or file; the pack has {}", text::plural(total, "case")),
        };
        print_lines([format!("{}: {hint}", pack.name())])?;
        return Ok(false);
    }
    crate::runtime::rhai::Scripts::new(pack).verify()?;
    let mut failed = 0;
    for case in &cases {
        let differences =
            case.run(pack, is_verbose).unwrap_or_else(|error| vec![format!("the case cannot run: {error}")]);
        if !differences.is_empty() {
            failed += 1;
            let details = differences.iter().flat_map(|difference| difference.lines()).map(|line| format!("  {line}"));
            print_lines(
                [format!("FAIL {}: {}", pack.files.place(&case.file), case.name)]
                    .into_iter()
                    .chain(details)
                    .chain([String::new()]),
            )?;
        }
    }
    print_lines([format!(
        "{}: {}, {} passed, {failed} failed",
        pack.name(),
        text::plural(cases.len(), "case"),
        cases.len() - failed
    )])?;
    Ok(failed == 0)
}

#[derive(Args)]
pub(in crate::cli) struct Lint {
    /// The pack
    #[arg(value_name = "NAME|DIR", default_value = ".")]
    pack: String,
}

impl Lint {
    pub(super) fn run(self) -> Result<u8> {
        Ok(lint(&authored(&self.pack)?)?.is_some().into())
    }
}

/// Prints the pack's problems, and gives the level of the worst.
pub(super) fn lint(pack: &Pack) -> Result<Option<Level>> {
    let problems = lint::problems(pack);
    let count =
        |level: Level| text::plural(problems.iter().filter(|problem| problem.level == level).count(), level.name());
    let summary = match problems.is_empty() {
        true => format!("{}: no problems", pack.name()),
        false => format!("{}: {}, {}", pack.name(), count(Level::Error), count(Level::Warning)),
    };
    print_lines(problems.iter().map(ToString::to_string).chain([summary]))?;
    Ok(problems.iter().map(|problem| problem.level).max())
}

/// An author means the folder, if there is one of that name.
pub(super) fn authored(name: &str) -> crate::Result<Pack> {
    if Path::new(name).join(crate::pack::MANIFEST).exists() { Pack::from_folder(name) } else { packs::find(name) }
}

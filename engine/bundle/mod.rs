//! Support bundles: a run's report, its packs and every observation, in one ordinary archive.

mod attachments;
mod mask;
mod write;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub(crate) use write::{IDENTIFYING_DATA, record};

use crate::archive::{self, Contents};
use crate::machine::recorded::{Observation, Recorded};
use crate::machine::{Origin, Request};
use crate::pack::Files;
use crate::run::{Overrides, Selection};
use crate::site::Rules;
use crate::{Error, Machine, Pack, Result, Run, limits};

/// Within one version of the format, files and fields are only added.
const FORMAT: u32 = 1;
const HEADER: &str = "bundle.json";
const OBSERVATIONS: &str = "observations.jsonl";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    tool_version: String,
    origin: Origin,
    packs: Vec<String>,
    /// Of each whole pack, since a bundle carries only the code.
    #[serde(default)]
    digests: BTreeMap<String, String>,
    params: Overrides,
    selection: Selection,
    log_window_seconds: Option<u64>,
    /// The site's waivers, acknowledgements and denials for this node.
    #[serde(default)]
    rules: Rules,
}

/// A line of [`OBSERVATIONS`].
#[derive(Serialize, Deserialize)]
struct Line {
    request: Request,
    #[serde(flatten)]
    observation: Observation,
}

pub(crate) struct Bundle {
    header: Header,
    packs: Vec<Pack>,
    observations: BTreeMap<Request, Observation>,
}

impl Bundle {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::read(path, &crate::pack::read_limited(path, limits::BUNDLE_BYTES)?)
    }

    pub(crate) fn read(path: &Path, packed: &[u8]) -> Result<Self> {
        let invalid = |problem: String| Error::invalid(path.display(), problem);
        let mut contents = archive::read(packed, limits::BUNDLE_BYTES).map_err(invalid)?;
        let header_path =
            contents.keys().filter(|path| crate::path::file_name(path) == HEADER).min_by_key(|path| path.len());
        let top = header_path
            .and_then(|path| path.strip_suffix(HEADER))
            .ok_or_else(|| invalid(format!("this is not a gpucheck bundle: it has no {HEADER}")))?
            .to_owned();
        let mut contents = take_folder(&mut contents, &top);
        // Repacking it on a Mac adds a `._` file beside each one.
        contents.retain(|path, _| !crate::path::file_name(path).starts_with('.'));

        let header = header(&contents[HEADER]).map_err(|problem| invalid(format!("{HEADER}: {problem}")))?;
        let lines =
            contents.remove(OBSERVATIONS).ok_or_else(|| invalid(format!("the bundle has no {OBSERVATIONS}")))?;
        let observations = serde_json::Deserializer::from_slice(&lines)
            .into_iter()
            .map(|line| line.map(|line: Line| (line.request, line.observation)));
        let observations =
            observations.collect::<Result<_, _>>().map_err(|error| invalid(format!("{OBSERVATIONS}: {error}")))?;

        let library = Arc::new(Files::new("gpucheck", take_folder(&mut contents, "library/")));
        let packs = header.packs.iter().map(|name| {
            let files = Files::new(
                format!("{}/packs/{name}", path.display()),
                take_folder(&mut contents, &format!("packs/{name}/")),
            )
            .part_of(header.digests.get(name));
            Ok(Pack { library: library.clone(), ..Pack::from_files(files, "bundle")? })
        });
        Ok(Self { packs: packs.collect::<Result<_>>()?, header, observations })
    }

    /// The run that was recorded.
    pub(crate) fn run(&self) -> Run {
        let mut run = Run { selection: self.header.selection.clone(), ..Run::new(self.packs.clone()) };
        self.lend_params(&mut run);
        run
    }

    /// Gives a run the recorded rules, and the parameters that its packs, which may be newer, still take.
    pub(crate) fn lend_params(&self, run: &mut Run) {
        run.settings.log_window = self.header.log_window_seconds.map(std::time::Duration::from_secs);
        run.rules = self.header.rules.clone();
        for (pack, values) in &self.header.params {
            for (name, value) in values {
                if let Err(error) = run.set_with(&format!("{pack}.{name}"), |param| param.kind.accept(value.clone())) {
                    tracing::debug!("a recorded parameter is not used: {error}");
                }
            }
        }
    }

    pub(crate) fn machine(&self) -> Machine {
        Machine::new(Recorded { origin: self.header.origin.clone(), observations: self.observations.clone() })
    }
}

/// Looks at the version first, since a newer format may fail to parse for any reason.
fn header(json: &[u8]) -> Result<Header, String> {
    let value: serde_json::Value = serde_json::from_slice(json).map_err(|error| error.to_string())?;
    match value["format"].as_u64() {
        Some(format) if format != u64::from(FORMAT) => {
            Err(format!("the bundle has format {format}, and this gpucheck reads format {FORMAT}: upgrade gpucheck"))
        }
        _ => serde_json::from_value(value).map_err(|error| error.to_string()),
    }
}

fn take_folder(contents: &mut Contents, folder: &str) -> Contents {
    contents
        .extract_if(.., |path, _| path.starts_with(folder))
        .map(|(path, bytes)| (path[folder.len()..].to_owned(), bytes))
        .collect()
}

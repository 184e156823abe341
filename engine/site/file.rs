//! The policy file, as it is written.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Deserialize;
use toml::Spanned;

use super::Device;
use super::node::{Hardware, Hosts};
use super::rules::Capability;
use crate::pack::params::Value;
use crate::{Error, Result, limits, parse, text};

const FORMAT: i64 = 1;

type Params = IndexMap<String, IndexMap<String, Spanned<Value>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    format: Option<i64>,
    packs: Vec<Spanned<String>>,
    skip: Vec<Spanned<String>>,
    gpus: Option<Spanned<u16>>,
    log_window: Option<Spanned<Time>>,
    params: Params,
    pub deny: IndexMap<Spanned<String>, Vec<Capability>>,
    #[serde(rename = "class")]
    pub classes: Vec<Class>,
    #[serde(rename = "waiver")]
    pub waivers: Vec<Waiver>,
    #[serde(rename = "acknowledgement")]
    pub acknowledgements: Vec<Acknowledgement>,
    pub slurm: SlurmSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Class {
    pub name: Spanned<String>,
    pub hosts: Option<Hosts>,
    pub hardware: Option<Hardware>,
    #[serde(default)]
    packs: Vec<Spanned<String>>,
    #[serde(default)]
    skip: Vec<Spanned<String>>,
    gpus: Option<Spanned<u16>>,
    log_window: Option<Spanned<Time>>,
    #[serde(default)]
    params: Params,
}

/// What both the top of the file and a class can say. `serde(flatten)` would lose their lines.
pub(super) struct Layer<'a> {
    pub packs: &'a [Spanned<String>],
    pub skip: &'a [Spanned<String>],
    pub gpus: &'a Option<Spanned<u16>>,
    pub log_window: &'a Option<Spanned<Time>>,
    pub params: &'a Params,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Waiver {
    pub check: Spanned<String>,
    pub hosts: Option<Hosts>,
    pub device: Option<Device>,
    pub reason: Reason,
    pub expires: Utc,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Acknowledgement {
    pub hosts: Hosts,
    pub device: Spanned<Device>,
    pub reason: Reason,
    pub until: Utc,
}

/// The `[slurm]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SlurmSettings {
    pub drain_after: Option<Spanned<std::num::NonZeroU32>>,
    pub undrain_after: Option<Spanned<std::num::NonZeroU32>>,
    pub max_undrains: Option<Spanned<u32>>,
    pub timeout: Option<Spanned<Time>>,
    pub scontrol: Option<Spanned<String>>,
    pub conf: Option<Spanned<String>>,
}

impl File {
    pub(super) fn parse(name: &str, source: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<i64>,
        }
        let check_format = |format: Option<i64>| match format {
            None | Some(FORMAT) => Ok(()),
            Some(other) => Err(Error::invalid(
                name,
                format!("the policy has format {other}, and this gpucheck reads format {FORMAT}"),
            )),
        };
        // A newer file has keys that this engine does not know, and its format is the cause.
        let file: Self = parse::toml(name, source).or_else(|error| {
            check_format(parse::toml::<Versioned>(name, source).ok().and_then(|only| only.format))?;
            Err(error)
        })?;
        check_format(file.format)?;
        match file.mistake() {
            Some((offset, message)) => {
                Err(Error::invalid(format!("{name}:{}", text::line_at(source, offset)), message))
            }
            None => Ok(file),
        }
    }

    pub(super) fn layer(&self) -> Layer<'_> {
        let Self { packs, skip, gpus, log_window, params, .. } = self;
        Layer { packs, skip, gpus, log_window, params }
    }

    /// The first thing that the types let through, and where it starts.
    fn mistake(&self) -> Option<(usize, String)> {
        for (place, Class { name, hosts, hardware, .. }) in self.classes.iter().enumerate() {
            if hosts.is_none() && hardware.as_ref().is_none_or(Hardware::is_empty) {
                return Some((name.span().start, format!("the class `{name}` needs `hosts` or `hardware`")));
            } else if self.classes[..place].iter().any(|earlier| earlier.name == *name) {
                return Some((name.span().start, format!("two classes are named `{name}`")));
            }
        }
        let SlurmSettings { timeout, scontrol, conf, .. } = &self.slurm;
        if let Some(path) = [scontrol, conf].into_iter().flatten().find(|path| !path.get_ref().starts_with('/')) {
            return Some((path.span().start, format!("`{path}` is not an absolute path")));
        }
        let too_long = timeout.as_ref().filter(|timeout| timeout.get_ref().0 > limits::SLURM_CHECKS_TIMEOUT)?;
        let most = text::duration(limits::SLURM_CHECKS_TIMEOUT);
        Some((
            too_long.span().start,
            format!("the timeout is at most {most}, since Slurm kills a health check at 60 s"),
        ))
    }
}

impl Class {
    pub(super) fn layer(&self) -> Layer<'_> {
        let Self { packs, skip, gpus, log_window, params, .. } = self;
        Layer { packs, skip, gpus, log_window, params }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Time(pub Duration);

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = text::parse_duration(&text)?;
        if time.is_zero() { Err("the time must be above zero".into()) } else { Ok(Self(time)) }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Reason(pub String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("the reason must not be empty") } else { Ok(Self(text::one_line(&text))) }
    }
}

/// A TOML date or time, quoted or not. With no offset it is UTC, and a date alone is its first moment.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Utc(pub Timestamp);

impl TryFrom<toml::Value> for Utc {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let spelt = value.as_str().map(str::to_owned).or_else(|| Some(value.as_datetime()?.to_string()));
        let spelt = spelt.unwrap_or_else(|| value.to_string());
        // 9999-12-31, the usual way to write "never", is just past the last timestamp.
        let civil = || {
            let time: jiff::civil::DateTime = spelt.trim_end_matches('Z').parse().ok()?;
            jiff::tz::Offset::UTC.to_timestamp(time).ok().or((time.year() > 0).then_some(Timestamp::MAX))
        };
        let time = spelt.parse().ok().or_else(civil);
        time.map(Self).ok_or_else(|| format!("`{spelt}` is not a time such as 2027-01-31 or 2027-01-31T18:00:00Z"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = include_str!("../../examples/cluster/config.toml");

    #[test]
    fn times_are_utc_however_they_are_spelt() {
        for spelt in ["2027-01-31", "'2027-01-31'", "2027-01-31T00:00:00", "2027-01-31 02:00:00+02:00"] {
            let source = format!("[[waiver]]\ncheck = 'a'\nreason = 'b'\nexpires = {spelt}");
            let file = File::parse("p", &source).unwrap();
            assert_eq!(file.waivers[0].expires.0.to_string(), "2027-01-31T00:00:00Z", "{spelt}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn a_mangled_policy_is_read_or_refused_by_name(at in 0..SAMPLE.len(), cut in 0..12usize, put in r#"[-0-9a-cé\[\]{}=.,:*"\n ]{0,6}"#) {
            let source = format!("{}{put}{}", &SAMPLE[..at], &SAMPLE[SAMPLE.len().min(at + cut)..]);
            if let Err(error) = File::parse("site.toml", &source) {
                prop_assert!(error.to_string().starts_with("site.toml"), "{error}");
            }
        }
    }
}

//! The functions that scripts call. Each is registered with its documentation, from which the
//! reference is generated.

mod commands;
mod documents;
mod files;
mod log;
mod pack;
mod system;
mod text;
mod verdicts;

use rhai::{Dynamic, Engine, EvalAltResult, RhaiNativeFunc, Variant};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::faults::throw;
use crate::host::Host;
use crate::machine::Fault;

/// What a script function gives: a value, or something thrown.
pub(super) type Thrown<T> = Result<T, Box<EvalAltResult>>;

/// One line of the reference.
pub(crate) enum Entry {
    Section(&'static str),
    Function { usage: &'static str, meaning: &'static str },
}

/// Adds every function to the engine, and gives their documentation.
pub(super) fn register(engine: &mut Engine) -> Vec<Entry> {
    let mut api = Api { engine, entries: Vec::new() };
    verdicts::register(&mut api);
    pack::register(&mut api);
    files::register(&mut api);
    commands::register(&mut api);
    system::register(&mut api);
    log::register(&mut api);
    documents::register(&mut api);
    text::register(&mut api);
    api.entries
}

struct Api<'a> {
    engine: &'a mut Engine,
    entries: Vec<Entry>,
}

impl Api<'_> {
    fn section(&mut self, title: &'static str) {
        self.entries.push(Entry::Section(title));
    }

    /// Registers `function` under the name in `usage`: `name(..)`, `value.name(..)` or the
    /// property `value.name`.
    fn add<A: 'static, const N: usize, const X: bool, R: Variant + Clone, const F: bool>(
        &mut self,
        usage: &'static str,
        meaning: &'static str,
        function: impl RhaiNativeFunc<A, N, X, R, F> + Send + Sync + 'static,
    ) {
        self.entries.push(Entry::Function { usage, meaning });
        let (path, is_call) = usage.split_once('(').map_or((usage, false), |(path, _)| (path, true));
        let name = path.rsplit('.').next().unwrap_or(path);
        if is_call {
            self.engine.register_fn(name, function);
        } else {
            self.engine.register_fn(format!("get${name}"), function);
        }
    }
}

/// Makes a request of the running check's host.
fn ask<T>(request: impl FnOnce(&Host) -> Result<T, Fault>) -> Thrown<T> {
    request(&super::current::call()?.host).map_err(throw)
}

/// As [`ask`], for answers that scripts see as maps, arrays or `()`.
fn ask_value<T: Serialize>(request: impl FnOnce(&Host) -> Result<T, Fault>) -> Thrown<Dynamic> {
    rhai::serde::to_dynamic(ask(request)?)
}

/// Reads a script's argument into the type that `what` calls for.
fn argument<T: DeserializeOwned>(what: &str, value: impl Into<Dynamic>) -> Thrown<T> {
    let json = super::to_json(&value.into())?;
    serde_json::from_value(json).map_err(|error| format!("bad {what}: {error}").into())
}

fn or_unit<T: Into<Dynamic>>(value: Option<T>) -> Dynamic {
    value.map_or(Dynamic::UNIT, Into::into)
}

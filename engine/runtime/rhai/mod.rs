//! Checks written in Rhai.

mod api;
mod current;
mod engine;
mod faults;
mod guards;
mod shared;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

pub(crate) use api::Entry;
pub(crate) use engine::{documentation, engine, warm_up};
use rhai::{AST, Dynamic, Module, Scope};
use serde_json::Value;

use super::Stop;
use crate::host::Host;
use crate::pack::LIBRARY_PREFIX;
use crate::pack::manifest::Check;
use crate::report::Verdict;
use crate::sync::lock;
use crate::{Error, Pack, Result, limits};

/// As much as a main thread has.
const PARSER_STACK_BYTES: usize = 8 << 20;

/// A file's syntax tree, or the place and text of its error.
type Compiled = Result<Arc<AST>, (String, String)>;

/// The scripts of one pack in one run. Each is parsed once, when it is first needed.
pub(crate) struct Scripts {
    pub pack: Pack,
    compiled: Mutex<HashMap<String, Arc<OnceLock<Compiled>>>>,
    modules: Mutex<HashMap<String, Arc<Module>>>,
    shared: shared::Shared,
}

impl Scripts {
    pub(crate) fn new(pack: &Pack) -> Self {
        Self {
            pack: pack.clone(),
            compiled: Mutex::default(),
            modules: Mutex::default(),
            shared: shared::Shared::default(),
        }
    }

    /// Parses every script, and finds each function that the manifest names. Runs none of it.
    pub(crate) fn verify(&self) -> Result<()> {
        let (pack, header) = (&self.pack, &self.pack.manifest.pack);
        self.compile_all()?;

        let manifest = pack.files.place(crate::pack::MANIFEST);
        let hooks = [(&header.applies, "applies"), (&header.facts, "facts")]
            .map(|(script, function)| (&manifest, script, function, 0));
        let checks = pack
            .checks
            .iter()
            .map(|check| (&check.place, &check.script, &*check.function, usize::from(check.args.is_some())));
        let signatures =
            pack.signatures.iter().map(|signature| (&signature.place, &signature.script, &*signature.function, 1));
        let mut seen = HashSet::new();
        for (place, script, function, arguments) in hooks.into_iter().chain(checks).chain(signatures) {
            let Some(script) = script.as_ref().filter(|script| seen.insert((*script, function, arguments))) else {
                continue;
            };
            let ast = self.compile(script).map_err(|error| Error::invalid(place, error))?;
            let problem = match ast
                .iter_functions()
                .filter(|found| found.name == function)
                .map(|found| found.params.len())
                .collect::<Vec<_>>()
            {
                counts if counts.contains(&arguments) => continue,
                counts if counts.is_empty() => crate::text::unknown(
                    &format!("function in {script} named"),
                    function,
                    ast.iter_functions().map(|found| found.name),
                ),
                _ if arguments == 0 => format!("`{function}` in {script} takes an argument, but there are no `args`"),
                _ => format!("`{function}` in {script} must take one argument"),
            };
            return Err(Error::invalid(place, problem));
        }
        Ok(())
    }

    /// Parsing is a fifth of a run with no slow tool, so a second thread starts from the other end.
    fn compile_all(&self) -> Result<()> {
        let files: Vec<_> = self.pack.files.paths().filter(|file| file.ends_with(".rhai")).collect();
        let compile = |file: &&str| self.compile(file).map(drop);
        thread::scope(|scope| {
            if files.len() > 2 {
                let helper = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
                let _ = helper.spawn_scoped(scope, || files.iter().rev().try_for_each(compile));
            }
            files.iter().try_for_each(compile)
        })
    }

    /// Takes a file of the pack, or a library module such as `gpucheck/rules`.
    pub(crate) fn compile(&self, name: &str) -> Result<Arc<AST>> {
        let (files, file) = match name.strip_prefix(LIBRARY_PREFIX) {
            Some(module) => (&self.pack.library, module),
            None => (&self.pack.files, name),
        };
        let file = if file.ends_with(".rhai") { file.to_owned() } else { format!("{file}.rhai") };
        let (bytes, place) = (files.get(&file)?, files.place(&file));
        let cell = lock(&self.compiled).entry(place.clone()).or_default().clone();
        let compiled = cell.get_or_init(|| match engine().compile(crate::text::decode_source(bytes)) {
            Ok(mut ast) => {
                ast.set_source(&place);
                Ok(ast.into())
            }
            Err(error) => {
                Err((format!("{place}:{}", error.position().line().unwrap_or(1)), error.err_type().to_string()))
            }
        });
        compiled.clone().map_err(|(place, message)| Error::invalid(place, message))
    }

    pub(super) fn check(self: &Arc<Self>, host: &Arc<Host>, check: &Check) -> Result<Verdict, Stop> {
        let script = check.script.as_deref().unwrap_or_default();
        let value = self.call(host, script, &check.function, check.args.clone().map(Value::Object))?;
        value.try_cast_result().map_err(|other| {
            Stop::Broke(format!(
                "{script}: {}() gave {}, not a verdict",
                check.function,
                engine().map_type_name(other.type_name())
            ))
        })
    }

    pub(crate) fn call_for_value(
        self: &Arc<Self>,
        host: &Arc<Host>,
        script: &str,
        function: &str,
        argument: Option<Value>,
    ) -> Result<Value, Stop> {
        to_json(&self.call(host, script, function, argument)?)
            .map_err(|error| Stop::Broke(format!("{script}: {function}(): {error}")))
    }

    fn call(
        self: &Arc<Self>,
        host: &Arc<Host>,
        script: &str,
        function: &str,
        argument: Option<Value>,
    ) -> Result<Dynamic, Stop> {
        let ast = self.compile(script).map_err(|error| Stop::Broke(error.to_string()))?;
        let result = current::enter(self, host, || {
            let arguments = argument.map(rhai::serde::to_dynamic).into_iter().collect::<Result<Vec<_>, _>>()?;
            engine().call_fn::<Dynamic>(&mut Scope::new(), &ast, function, arguments)
        });
        // A script can catch its own interruption when that happens inside a callback.
        if host.is_over() {
            return Err(Stop::Interrupted);
        }
        result.map(Dynamic::flatten).map_err(|error| faults::stop(&error, ast.source().unwrap_or(script)))
    }
}

/// Unlike Rhai's own conversion, this one bounds the nesting.
fn to_json(value: &Dynamic) -> Result<Value, String> {
    fn convert(value: &Dynamic, room: usize) -> Result<Value, String> {
        let room =
            room.checked_sub(1).ok_or_else(|| format!("a value is nested more than {} deep", limits::NESTING))?;
        if let Ok(items) = value.as_array_ref() {
            return items.iter().map(|item| convert(item, room)).collect();
        }
        if let Ok(map) = value.as_map_ref() {
            return map.iter().map(|(key, item)| Ok((key.to_string(), convert(item, room)?))).collect();
        }
        if value.is_variant() || value.is_fnptr() {
            return Err(format!("a {} is not data", engine().map_type_name(value.type_name())));
        }
        serde_json::to_value(value).map_err(|error| error.to_string())
    }
    convert(value, limits::NESTING)
}

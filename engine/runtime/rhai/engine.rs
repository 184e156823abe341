//! The one Rhai engine, which reaches nothing but the functions in `api`.

use std::sync::{Arc, LazyLock};

use rhai::packages::{Package, StandardPackage};
use rhai::{Dynamic, Engine, EvalAltResult, Module, ModuleResolver, Position, Scope};

use super::api::{self, Entry, Thrown};
use super::{current, guards};
use crate::limits;
use crate::sync::lock;

static ENGINE: LazyLock<(Engine, Vec<Entry>)> = LazyLock::new(build);

pub(crate) fn engine() -> &'static Engine {
    &ENGINE.0
}

/// Builds the engine while the caller reads manifests. Without a thread, its first user builds it.
pub(crate) fn warm_up() {
    let _ = std::thread::Builder::new().spawn(engine);
}

pub(crate) fn documentation() -> &'static [Entry] {
    &ENGINE.1
}

fn build() -> (Engine, Vec<Entry>) {
    // `Engine::new` could load files and would print to stdout.
    let mut engine = Engine::new_raw();
    StandardPackage::new().register_into_engine(&mut engine);
    engine
        .set_module_resolver(PackModules)
        .set_fail_on_invalid_map_property(true)
        .set_max_call_levels(limits::SCRIPT_CALL_DEPTH)
        .set_max_expr_depths(limits::SCRIPT_EXPRESSION_DEPTH, limits::SCRIPT_EXPRESSION_DEPTH)
        .set_max_array_size(limits::SCRIPT_ITEMS)
        .set_max_map_size(limits::SCRIPT_ITEMS)
        .set_max_string_size(limits::SCRIPT_TEXT_BYTES)
        // Threads would queue for the interner's lock, and Rhai sleeps while it waits.
        .set_max_strings_interned(0)
        .disable_symbol("eval")
        .on_progress(|_| current::must_stop().then_some(Dynamic::UNIT))
        .on_print(|text| tracing::debug!("print: {}", crate::text::printable(text)))
        .on_debug(|text, _, _| tracing::debug!("debug: {}", crate::text::printable(text)));
    guards::register(&mut engine);
    let documentation = api::register(&mut engine);
    (engine, documentation)
}

/// Imports from the running pack and the shared library, and from nowhere else.
struct PackModules;

impl ModuleResolver for PackModules {
    fn resolve(&self, engine: &Engine, _source: Option<&str>, name: &str, position: Position) -> Thrown<Arc<Module>> {
        let scripts = current::scripts()?;
        if let Some(module) = lock(&scripts.modules).get(name) {
            return Ok(module.clone());
        }
        let ast =
            scripts.compile(name).map_err(|error| EvalAltResult::ErrorRuntime(error.to_string().into(), position))?;
        let module = current::importing(name, || Module::eval_ast_as_new(Scope::new(), &ast, engine));
        let module = Arc::new(
            module
                .map_err(|error| EvalAltResult::ErrorInModule(ast.source().unwrap_or(name).into(), error, position))?,
        );
        Ok(lock(&scripts.modules).entry(name.into()).or_insert(module).clone())
    }
}

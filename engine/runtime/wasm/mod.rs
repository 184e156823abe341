//! Checks written as WebAssembly components.

mod cache;
mod convert;
mod imports;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use bindings::PluginPre;
use sha2::{Digest, Sha256};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine, ResourceLimiter, Store, Trap, UpdateDeadline};

use super::Stop;
use crate::host::Host;
use crate::limits;
use crate::pack::Files;
use crate::pack::manifest::Check;
use crate::report::Verdict;
use crate::sync::lock;

// The code that Wasmtime generates has `unsafe` of its own.
#[allow(missing_docs, unreachable_pub, unsafe_code)]
mod bindings {
    wasmtime::component::bindgen!({ path: "engine/authoring/sdk/wit", world: "plugin" });
}

/// How often a running plugin is asked whether its time is up.
const TICK: Duration = Duration::from_millis(10);
const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
    let mut config = Config::new();
    // Explicit bounds checks cost a little, but leave the process's signal handlers alone and
    // need no 4 GiB of address space, which `ulimit -v` may not allow.
    config.epoch_interruption(true).signals_based_traps(false).memory_init_cow(false);
    config.memory_reservation(0).memory_guard_size(0).memory_reservation_for_growth(4 << 20);
    Engine::new(&config).map_err(|error| format!("cannot start the WebAssembly runtime: {error:#}"))
});

#[derive(Clone)]
pub(crate) struct Plugin {
    linked: PluginPre<Guest>,
    place: String,
}

/// What the host keeps for one call of a plugin.
struct Guest {
    host: Arc<Host>,
    args: serde_json::Map<String, serde_json::Value>,
    memory_bytes: usize,
}

impl Plugin {
    pub(crate) fn load(files: &Files, file: &str) -> Result<Self, String> {
        static LINKED: LazyLock<Mutex<HashMap<[u8; 32], PluginPre<Guest>>>> = LazyLock::new(Mutex::default);

        let (bytes, place) = (files.get(file).map_err(|error| error.to_string())?, files.place(file));
        let digest: [u8; 32] = Sha256::digest(bytes).into();
        if let Some(linked) = lock(&LINKED).get(&digest).cloned() {
            return Ok(Self { linked, place });
        }
        let linked = link(bytes, &digest).map_err(|problem| format!("{place}: {problem}"))?;
        lock(&LINKED).insert(digest, linked.clone());
        Ok(Self { linked, place })
    }

    pub(super) fn check(&self, host: &Arc<Host>, check: &Check) -> Result<Verdict, Stop> {
        // A store that has trapped cannot be entered again, so each call gets its own.
        let guest = Guest { host: host.clone(), args: check.args.clone().unwrap_or_default(), memory_bytes: 0 };
        let mut store = Store::new(self.linked.engine(), guest);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(limits::SCRIPT_TEXT_BYTES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            Ok(if store.data().host.is_over() { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });

        let _ticking = tick(self.linked.engine().clone())
            .map_err(|error| Stop::Broke(format!("gpucheck cannot start a thread: {error}")))?;
        match self.linked.instantiate(&mut store).and_then(|plugin| plugin.call_check(&mut store, &check.function)) {
            _ if host.is_over() => Err(Stop::Interrupted),
            Ok(Ok(verdict)) => Ok(verdict.into()),
            Ok(Err(fault)) => Err(Stop::Fault(fault.into())),
            Err(error) if error.downcast_ref() == Some(&Trap::UnreachableCodeReached) => {
                Err(Stop::Broke(format!("{}: the plugin panicked", self.place)))
            }
            Err(error) => Err(Stop::Broke(format!("{}: {}", self.place, error.root_cause()))),
        }
    }
}

/// The component to ship for a module, if it is one that this engine can run.
pub(crate) fn wrap(module: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    let component = component(module)?;
    link(&component, &Sha256::digest(&component).into()).map(|_| component)
}

/// A component as it is, or the module that cargo builds wrapped as one.
fn component(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    if !bytes.starts_with(b"\0asm") {
        return Err("this is not WebAssembly".into());
    }
    if bytes.starts_with(COMPONENT_HEADER) {
        return Ok(bytes.into());
    }
    // The encoder panics on a module that is cut short.
    wasmtime::Module::validate(ENGINE.as_ref()?, bytes)
        .map_err(|error| format!("this is not a valid module: {}", error.root_cause()))?;
    let wrapped = wit_component::ComponentEncoder::default()
        .validate(true)
        .module(bytes)
        .and_then(|mut encoder| encoder.encode());
    wrapped
        .map(Into::into)
        .map_err(|error| format!("this module was not built with gpucheck-sdk for wasm32-unknown-unknown: {error:#}"))
}

fn link(bytes: &[u8], digest: &[u8; 32]) -> Result<PluginPre<Guest>, String> {
    let engine = ENGINE.as_ref()?;
    let component = cache::load_or_compile(engine, digest, || {
        let compiled = wasmtime::component::Component::new(engine, component(bytes)?);
        compiled.map_err(|error| format!("this is not a valid component: {}", error.root_cause()))
    })?;
    let mut linker = Linker::new(engine);
    let linked = bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)
        .and_then(|()| linker.instantiate_pre(&component))
        .and_then(PluginPre::new);
    linked.map_err(|error| {
        format!("this component does not fit the world gpucheck:check@1, which has no WASI: {error:#}")
    })
}

/// Advances the engine's clock until the result is dropped.
fn tick(engine: Engine) -> std::io::Result<mpsc::Sender<()>> {
    let (running, stopped) = mpsc::channel();
    let ticker = move || {
        while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            engine.increment_epoch();
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(ticker).map(|_| running)
}

/// One budget for all of a plugin's memories, where Wasmtime's own is for each.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(desired - current);
        if self.memory_bytes > limits::CHECK_MEMORY_BYTES {
            return Err(self.host.end(super::out_of_memory()).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= limits::PLUGIN_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        32
    }

    fn tables(&self) -> usize {
        16
    }
}

//! The pack's own parameters, shared values and signatures.

use rhai::{Dynamic, FnPtr, NativeCallContext};

use super::{Api, Thrown, ask, ask_value};
use crate::runtime::rhai::current;

pub(super) fn register(api: &mut Api) {
    api.section("The pack");
    api.add("param(name)", "A parameter's value, or `()` if it has none.", |name: &str| {
        ask_value(|host| host.param(name).cloned())
    });
    api.add(
        "once(key, compute)",
        "Calls `compute()` once in a run, and gives every check of the pack a copy of its value, or throws its error.",
        |context: NativeCallContext, key: &str, compute: FnPtr| -> Thrown<Dynamic> {
            let call = current::call()?;
            call.scripts.shared.once(&call.host, key, || compute.call_within_context(&context, ()))
        },
    );
    api.add(
        "diagnose(text)",
        "The pack's signatures that match, each as `#{ id, observation, cause, confidence, evidence, related_checks, remediation }`.",
        |text: &str| -> Thrown<Dynamic> {
            let call = current::call()?;
            rhai::serde::to_dynamic(crate::diagnose::within_check(&call.scripts, &call.host, text)?)
        },
    );
    api.add("now()", "The machine's time, in seconds since 1970.", || ask(|host| Ok(host.now().as_second())));
    api.add("has_files()", "False where only commands can be run, as with `--kube-node`. Files, variables and identity then throw `no-access`.", || ask(|host| Ok(host.has_files())));
}

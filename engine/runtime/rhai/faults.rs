//! Faults as scripts throw and catch them, and Rhai's errors as people read them.

use rhai::{Dynamic, EvalAltResult, Position};

use crate::machine::Fault;
use crate::runtime::Stop;

pub(super) fn to_map(fault: &Fault) -> Dynamic {
    rhai::serde::to_dynamic(fault).unwrap_or_default()
}

pub(super) fn throw(fault: Fault) -> Box<EvalAltResult> {
    if fault.is_final() {
        return EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into();
    }
    EvalAltResult::ErrorRuntime(to_map(&fault), Position::NONE).into()
}

/// The fault in what a script caught, if it is one.
pub(super) fn caught(value: &Dynamic) -> Option<Fault> {
    serde_json::from_value(super::to_json(value).ok()?).ok().filter(|fault: &Fault| !fault.is_final())
}

pub(super) fn thrown(error: &EvalAltResult) -> Option<Fault> {
    let EvalAltResult::ErrorRuntime(value, _) = error.unwrap_inner() else { return None };
    caught(value)
}

/// `file` is the script that was called. The message names the one in which it went wrong.
pub(super) fn stop<'a>(mut error: &'a EvalAltResult, mut file: &'a str) -> Stop {
    if let Some(fault) = thrown(error) {
        return Stop::Fault(fault);
    }
    let mut line = error.position().line();
    while let EvalAltResult::ErrorInFunctionCall(_, source, inner, _) | EvalAltResult::ErrorInModule(source, inner, _) =
        error
    {
        if let Some(inner_line) = inner.position().line() {
            (file, line) = (if source.is_empty() { file } else { source }, Some(inner_line));
        }
        error = inner;
    }
    let text = match error {
        EvalAltResult::ErrorRuntime(value, _) => {
            super::to_json(value).map_or_else(|problem| problem, |_| value.to_string())
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("calls are nested more than {} deep", crate::limits::SCRIPT_CALL_DEPTH)
        }
        EvalAltResult::ErrorDataTooLarge(what, _) => format!("{what} is past the limit for scripts"),
        other => other.to_string().split(" (line ").next().unwrap_or_default().to_owned(),
    };
    Stop::Broke(format!("{file}{}: {text}", line.map(|line| format!(":{line}")).unwrap_or_default()))
}

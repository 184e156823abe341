//! Making and combining verdicts.

use rhai::{Array, Dynamic, FnPtr, Map, NativeCallContext};

use super::{Api, Thrown, argument};
use crate::report::{Status, Verdict};
use crate::runtime::rhai::{faults, to_json};

pub(super) fn register(api: &mut Api) {
    api.section("Verdicts");
    api.engine.register_type_with_name::<Verdict>("verdict");
    api.add("pass(detail)", "The evidence was seen, and is good.", |detail: &str| Verdict::new(Status::Pass, detail));
    api.add("warn(detail)", "May be intended, or affects something optional.", |detail: &str| {
        Verdict::new(Status::Warn, detail)
    });
    api.add("fail(detail)", "Definitely a problem.", |detail: &str| Verdict::new(Status::Fail, detail));
    api.add("skip(detail)", "Does not apply here.", |detail: &str| Verdict::new(Status::Skip, detail));
    api.add(
        "unknown(detail)",
        "A `skip` for evidence that exists but is out of this user's reach. It makes the report incomplete.",
        |detail: &str| Verdict::unseen(detail),
    );
    api.add("unreadable(error)", "The verdict for a caught error. A script's own error is thrown again.", unreadable);
    api.add("verdict.fix(text)", "Sets the remedy.", |verdict: Verdict, text: &str| verdict.with_fix(text));
    api.add(
        "verdict.action(name)",
        "For machines: `none`, `configure`, `restart-job`, `reset-gpu`, `reboot` or `contact-vendor`.",
        |verdict: Verdict, name: &str| -> Thrown<Verdict> { Ok(verdict.with_action(argument("action", name)?)) },
    );
    api.add("verdict.on(subject)", "Names the device or file that it is about.", |verdict: Verdict, subject: &str| {
        verdict.on(subject)
    });
    api.add(
        "verdict.at(unix_time)",
        "Says when a logged incident last happened, so that it can be acknowledged. Takes `()` for unknown.",
        |verdict: Verdict, time: Dynamic| -> Thrown<Verdict> { Ok(verdict.at(argument("time", time)?)) },
    );
    api.add(
        "verdict.summary(detail)",
        "Replaces the detail, and keeps the findings.",
        |verdict: Verdict, detail: &str| verdict.with_detail(detail),
    );
    api.add(
        "verdict.data(key, value)",
        "Adds to the JSON report's `data`. Reports draw `table`, an array of rows of text with the header first.",
        |verdict: Verdict, key: &str, value: Dynamic| -> Thrown<Verdict> {
            Ok(verdict.with_data(key, to_json(&value)?))
        },
    );
    api.add("verdict.status", "`\"pass\"`, `\"warn\"`, `\"fail\"` or `\"skip\"`.", |verdict: &mut Verdict| {
        verdict.status.to_string()
    });
    api.add("verdict.detail", "Its detail.", |verdict: &mut Verdict| verdict.detail.clone());
    api.add(
        "combine(verdicts, healthy)",
        "One verdict with a finding for each, nested arrays flattened and `()` left out. The status is the worst; a mix of \
         `pass` and `unknown` warns; an empty list skips. The detail is `healthy` for a pass, else the worst finding. Remedies are joined.",
        |verdicts: Array, healthy: &str| -> Thrown<Verdict> { Ok(Verdict::combine(flatten(verdicts.into())?, healthy)) },
    );
    api.add(
        "each(items, healthy, judge)",
        "`combine` over `judge(item)`. The subject is the item if it is text, else its `subject` key. An item that cannot be read \
         becomes that item's finding, and the others are still judged.",
        each,
    );
}

fn unreadable(error: Dynamic) -> Thrown<Verdict> {
    match faults::caught(&error) {
        Some(fault) => Ok(Verdict::unreadable(&fault)),
        None => Err(rhai::EvalAltResult::ErrorRuntime(error, rhai::Position::NONE).into()),
    }
}

fn each(context: NativeCallContext, items: Array, healthy: &str, judge: FnPtr) -> Thrown<Verdict> {
    let mut verdicts = Vec::new();
    for item in items {
        let subject = subject_of(&item)?;
        let judged = match judge.call_within_context::<Dynamic>(&context, (item,)) {
            Ok(value) => flatten(value)?,
            Err(error) => vec![Verdict::unreadable(&faults::thrown(&error).ok_or(error)?)],
        };
        verdicts.extend(judged.into_iter().map(|verdict| verdict.or_on(&subject)));
    }
    Ok(Verdict::combine(verdicts, healthy))
}

fn subject_of(item: &Dynamic) -> Thrown<String> {
    match item.read_lock::<Map>() {
        Some(map) => Ok(map.get("subject").ok_or("each() needs a `subject` key in every item")?.to_string()),
        None => Ok(item.to_string()),
    }
}

fn flatten(value: Dynamic) -> Thrown<Vec<Verdict>> {
    let mut verdicts = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value.flatten().try_cast_result::<Array>() {
            Ok(values) => pending.extend(values.into_iter().rev()),
            Err(value) if value.is_unit() => {}
            Err(value) => verdicts.push(
                value.try_cast_result().map_err(|other| format!("expected a verdict, not {}", other.type_name()))?,
            ),
        }
    }
    Ok(verdicts)
}

//! The kernel log, which stays on the host side behind a handle.

use std::sync::Arc;

use rhai::{Array, Dynamic, INT};

use super::{Api, Thrown, argument, ask};
use crate::kernel_log::{Log, Record};
use crate::parse;

pub(super) fn register(api: &mut Api) {
    api.section("The kernel log");
    api.engine.register_type_with_name::<Arc<Log>>("log");
    api.add(
        "kernel_log(words)",
        "The lines that contain one of these words, with their prefixes removed.",
        |words: Array| -> Thrown<Arc<Log>> {
            let words: Vec<String> = argument("words", words)?;
            ask(|host| host.kernel_log(&words))
        },
    );
    api.add("log.len", "How many lines there are.", |log: &mut Arc<Log>| log.records.len() as INT);
    api.add(
        "log.saved",
        "True if it is a file given with `--kernel-log`, and so perhaps another machine's.",
        |log: &mut Arc<Log>| log.saved,
    );
    api.add(
        "log.count(pattern)",
        "How many lines match a regular expression.",
        |log: &mut Arc<Log>, pattern: &str| -> Thrown<INT> { Ok(matching(log, pattern)?.count() as INT) },
    );
    api.add(
        "log.latest(pattern, most)",
        "The last lines that match, oldest first, as `#{ message, unix_time, uptime }`. Either time may be `()`.",
        |log: &mut Arc<Log>, pattern: &str, most: INT| -> Thrown<Dynamic> {
            let mut records: Vec<_> = matching(log, pattern)?.rev().take(most.try_into().unwrap_or(0)).collect();
            records.reverse();
            rhai::serde::to_dynamic(records)
        },
    );
}

fn matching<'a>(log: &'a Log, pattern: &str) -> Thrown<impl DoubleEndedIterator<Item = &'a Record> + use<'a>> {
    let regex = parse::regex(pattern)?;
    Ok(log.records.iter().filter(move |record| regex.is_match(&record.message)))
}

//! What earlier releases wrote, or were written for, still gives the same results.

use serde_json::Value;

use crate::support::{Scratch, source};

/// Whether `now` has everything that `then` had. Fields may have been added since.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, old)| now.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(new, old)| keeps(new, old))
        }
        _ => now == then,
    }
}

#[test]
fn packs_plugins_descriptions_bundles_and_reports_of_format_1() {
    let file = |name: &str| source(&format!("tests/fixtures/released/1/{name}"));
    let then: Value = serde_json::from_slice(&std::fs::read(file("report.json")).unwrap()).unwrap();
    let scratch = Scratch::new();
    for options in
        [&["--replay", &file("bundle.tar.gz")][..], &["--replay", &file("machine.toml"), "--pack", &file("pack")]]
    {
        let now = scratch.gpucheck(&[options, &["--format", "json"]].concat()).exits(1).json();
        assert!(keeps(&now["checks"], &then["checks"]) && keeps(&now["summary"], &then["summary"]), "{now:#}");
    }
    scratch.gpucheck(&["fleet", &file("report.json")]).says(&["rule.file", "gpu-17"]);
}

//! `gpucheck pack test`: what it refuses, and how it helps.

use crate::support::{Outcome, Scratch};

fn site() -> Scratch {
    let scratch = Scratch::new();
    scratch.site("[capabilities]\nread = ['/proc/cmdline']", &[("a", "pass(read(\"/proc/cmdline\"))")]);
    scratch
}

/// Tests one case, whose `keys` start on line 4.
fn test(scratch: &Scratch, keys: &str, options: &[&str]) -> Outcome {
    scratch.write("site/a.cases.toml", format!("extends = 'gpucheck/server'\n[[case]]\nname = 'one'\n{keys}"));
    scratch.gpucheck(&[&["pack", "test", "site"], options].concat())
}

#[test]
fn a_bundle_is_known_by_its_bytes_and_cannot_be_changed() {
    let scratch = site();
    scratch.write("node.toml", "files.'/proc/cmdline' = 'recorded'");
    scratch.gpucheck(&["bundle", "--pack", "./site", "--replay", "node.toml", "-o", "site/b.tgz"]).exits(0);
    let keys = "machine.extends = 'b.tgz'\nexpect.'site.a' = { status = 'pass', says = ['recorded'] }";
    test(&scratch, keys, &[]).exits(0);
    test(&scratch, &format!("{keys}\nmachine.files.'/proc/cmdline' = 'other'"), &[])
        .exits(2)
        .says(&["a.cases.toml:2: the case `one`: `machine.files` cannot change the bundle site/b.tgz"]);
}

#[test]
fn diagnoses_need_an_output() {
    test(&site(), "diagnoses = { 'a.b' = 'high' }", &[]).exits(2).says(&["`diagnoses` needs `diagnose`"]);
}

#[test]
fn an_unquoted_id_is_told_to_take_quotes() {
    for keys in ["expect.site.a = 'pass'", "expect.site.a.status = 'pass'", "[case.expect.site.a]\nstatus = 'pass'"] {
        test(&site(), keys, &[]).exits(2).says(&["a.cases.toml:4", "write `expect.\"site.a\"`"]);
    }
}

#[test]
fn a_filter_that_matches_nothing_is_named() {
    test(&site(), "", &["--case", "zzz"]).exits(1).says(&["no case has `zzz`", "1 case"]).hides("[[case]]");
}

#[test]
fn verbose_shows_the_requests_of_failing_cases() {
    let (scratch, request) = (site(), "> read /proc/cmdline");
    test(&scratch, "expect.'site.a' = 'fail'", &["--verbose"]).exits(1).says(&["site.a (pass)", request]);
    test(&scratch, "expect.'site.a' = 'fail'", &[]).exits(1).hides(request);
    test(&scratch, "expect.'site.a' = 'pass'", &["--verbose"]).exits(0).hides(request);
}

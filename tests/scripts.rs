//! What is particular to Rhai: its traps, its imports and its limits.

use crate::support::{Outcome, Scratch};

fn run(body: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("site/lib/circle.rhai", "import \"lib/circle\" as me;");
    scratch.write("site/lib/eager.rhai", "const TIME = now();");
    scratch.write("site/lib/buggy.rhai", "fn bug() {\n    nope()\n}");
    scratch.site(
        "[capabilities]\nrun = [['true', '*']]\nread = ['/nowhere/**']",
        &[("it", body), ("other", "pass(\"fine\")")],
    );
    let outcome = scratch.check_site(&[]);
    outcome.finds("site.other", "pass", "fine");
    outcome
}

#[test]
fn a_bug_is_an_error_with_its_file_and_line() {
    run("let x = 1;\nnope()").exits(2).finds("site.it", "error", "it.rhai:3: Function not found: nope");
    run("import \"lib/buggy\" as buggy; buggy::bug()").finds("site.it", "error", "lib/buggy.rhai:2");
    run("throw \"bug\"").finds("site.it", "error", "it.rhai:2: bug");
}

#[test]
fn nothing_but_a_verdict_passes() {
    for body in ["let x = 1;", "true", "exit()", "combine([1], \"fine\")"] {
        run(body).finds("site.it", "error", "verdict");
    }
}

#[test]
fn a_missing_value_is_not_a_healthy_one() {
    run("let temp = (); if temp > 90 { fail(\"hot\") } else { pass(\"cool\") }").finds(
        "site.it",
        "error",
        "not a number",
    );
    run("if \"95\" > 90 { fail(\"hot\") } else { pass(\"cool\") }").finds("site.it", "error", "not a number");
    run("let gpu = #{}; pass(`${gpu.temp}`)").finds("site.it", "error", "temp");
    run("pass(`${integer(\"N/A\")}`)").finds("site.it", "warn", "expected an integer");
}

#[test]
fn imports_stay_inside_the_pack() {
    for (module, cause) in
        [("/etc/passwd", "no file"), ("../other", "no file"), ("lib/circle", "circle"), ("lib/eager", "top level")]
    {
        run(&format!("import \"{module}\" as other; pass(\"\")")).finds("site.it", "error", cause);
    }
}

#[test]
fn every_limit_on_a_script_is_reached() {
    let runaways = [
        ("sleep(100); pass(\"\")", "cannot sleep"),
        ("check()", "48 deep"),
        ("let text = \"x\"; loop { text += text; }", "past the limit"),
        ("blob(1 << 42)", "past the limit"),
        ("let items = [1]; loop { items += items; }", "past the limit"),
        ("let nest = []; for n in 0..200 { nest = [nest]; } pass(\"\").data(\"x\", nest)", "100 deep"),
        ("let text = \"x\"; for n in 0..20 { text += text; } text.replaced(\"x\", text)", "more than"),
        ("for n in 0..300 { run([\"true\", \"same\"]); }", "more than 256 programs"),
        ("loop { exists(\"/nowhere\"); }", "more than 200000 requests"),
    ];
    for (body, cause) in runaways {
        run(body).finds("site.it", "error", cause);
    }
}

#[test]
fn a_verdict_is_bounded_and_keeps_its_worst_finding() {
    let outcome =
        run("let all = []; for n in 0..1500 { all.push(warn(`${n}`)); } all.push(fail(\"last\")); combine(all, \"\")");
    let findings = outcome.finds("site.it", "fail", "last").check("site.it")["findings"].as_array().unwrap().clone();
    assert_eq!((findings.len(), findings[0]["message"].as_str()), (1000, Some("last")));

    let check =
        run("let text = \"x\"; for n in 0..21 { text += text; } fail(text).data(\"all\", text)").check("site.it");
    assert_eq!(check["detail"].as_str().unwrap().len(), 16 << 10);
    assert_eq!(check["data"]["omitted"], "the data is larger than 1 MiB");
}

#[test]
fn devices_are_judged_one_by_one() {
    let outcome =
        run("each([\"a\", \"b\"], \"fine\", |gpu| if gpu == \"b\" { read(\"/nowhere/b\") } else { pass(\"ok\") })");
    let findings = &outcome.finds("site.it", "warn", "/nowhere/b").check("site.it")["findings"];
    assert_eq!([&findings[0]["status"], &findings[1]["status"], &findings[1]["subject"]], ["pass", "warn", "b"]);

    run("combine([pass(\"a\"), unknown(\"b\")], \"fine\")").finds("site.it", "warn", "b");
    run("combine([pass(\"a\"), skip(\"b\")], \"fine\")").finds("site.it", "pass", "fine");
    run("combine([], \"fine\")").finds("site.it", "skip", "nothing to judge");
}

#[test]
fn a_shared_value_is_computed_once_and_keeps_its_taint() {
    let scratch = Scratch::new();
    scratch.write("machine.toml", "command = [{ argv = ['flood'], truncated = true }]");
    let body = "pass(once(\"key\", || run([\"flood\"]).stdout))";
    scratch.site("[capabilities]\nrun = [['flood']]", &[("a", body), ("b", body)]);
    assert_eq!(scratch.check_site(&["--replay", "machine.toml"]).statuses(), ["site.a warn", "site.b warn"]);

    scratch.site("", &[("a", "pass(once(\"key\", || \"a\"))"), ("b", "pass(once(\"key\", || \"b\"))")]);
    let outcome = scratch.check_site(&[]);
    assert_eq!(outcome.check("site.a")["detail"], outcome.check("site.b")["detail"]);
}

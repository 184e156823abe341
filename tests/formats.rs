//! The formats for CI, monitoring and tickets.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Outcome, Scratch, have};

const HOSTILE: &str = r#"fail("<script>a|b & \"c\" \\ \x1b[2J\uFFFF]]>\nnext").on("<i>\"gpu\\\n0").fix("echo '<b>'")"#;
const PASS: &str = r#"pass("fine")"#;
const WARN: &str = r#"warn("a little warm")"#;
const FAIL: &str = r#"fail("on fire")"#;
const BROKEN: &str = r#"throw "oops""#;
const UNSEEN: &str = r#"unknown("needs root")"#;
const SKIP: &str = r#"skip("no such device")"#;

/// A pack of the checks `site.c0`, `site.c1` and so on.
fn site(bodies: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let names = Vec::from_iter((0..bodies.len()).map(|number| format!("c{number}")));
    scratch.site("", &Vec::from_iter(names.iter().map(String::as_str).zip(bodies.iter().copied())));
    scratch
}

fn run(scratch: &Scratch, format: &str, args: &[&str]) -> Outcome {
    scratch.gpucheck(&[&["--pack", "./site", "--format", format], args].concat())
}

/// Each case's name, and the element that says how it went.
fn cases(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let line = |case: roxmltree::Node| {
        format!("{} {}", case.attribute("name").unwrap(), case.first_element_child().unwrap().tag_name().name())
    };
    cases.map(line).collect()
}

#[test]
fn each_consumer_gets_its_own_exit_codes() {
    for (bodies, plain, nagios, state, npd, healthy) in [
        ([PASS, SKIP], 0, 0, "OK", 0, 1),
        ([PASS, WARN], 0, 1, "WARNING", 0, 1),
        ([FAIL, BROKEN], 1, 2, "CRITICAL", 1, 0),
        ([PASS, BROKEN], 2, 3, "UNKNOWN", 2, 0),
        ([WARN, UNSEEN], 0, 3, "UNKNOWN", 2, 0),
        ([SKIP, SKIP], 2, 3, "UNKNOWN", 2, 0),
    ] {
        let scratch = site(&bodies);
        run(&scratch, "nagios", &[]).exits(nagios).says(&[&format!("GPUCHECK {state}: ")]);
        run(&scratch, "npd", &[]).exits(npd);
        run(&scratch, "prometheus", &[]).exits(plain).says(&[&format!("\ngpucheck_healthy {healthy}\n")]);
        let junit = run(&scratch, "junit", &[]).exits(plain).stdout.clone();
        assert_eq!(junit.contains("<error") || junit.contains("<failure"), healthy == 0, "{junit}");
        assert_eq!(run(&scratch, "html", &[]).exits(plain).stdout.contains("is healthy"), nagios == 0);
    }
}

#[test]
fn a_strict_run_fails_on_a_warning() {
    let scratch = site(&[PASS, WARN]);
    run(&scratch, "nagios", &["--strict"]).exits(2).says(&["GPUCHECK CRITICAL: 1 warning"]);
    run(&scratch, "npd", &["--strict"]).exits(1).says(&["warn site.c1: a little warm"]);
    assert_eq!(cases(&run(&scratch, "junit", &["--strict"]).exits(1).stdout)[1], "site.c1 failure");
}

#[test]
fn nagios_gets_the_worst_finding_and_performance_data() {
    assert_eq!(
        run(&site(&[PASS, WARN, FAIL]), "nagios", &[]).stdout,
        "GPUCHECK CRITICAL: 1 failed, 1 warning, 1 passed; site.c2: on fire \
         | pass=1 warn=1 fail=1 skip=0 error=0 waived=0\n[fail] site.c2: on fire\n[warn] site.c1: a little warm\n"
    );
}

#[test]
fn long_output_is_cut_to_each_consumers_limit() {
    let long = format!("fail(\"{0}\").on(\"{0}\")", "é|".repeat(400));
    let scratch = site(&[long.as_str(); 30]);
    let nagios = run(&scratch, "nagios", &[]).stdout;
    assert!(nagios.len() < 1024 && nagios.matches('|').count() == 1 && nagios.ends_with(" more\n"), "{nagios}");
    assert!(nagios.lines().skip(1).all(|line| line.len() <= 200), "{nagios}");
    run(&scratch, "prometheus", &[]).says(&[&format!("subject=\"{}é...\",", "é|".repeat(41))]);
    let npd = run(&scratch, "npd", &[]).stdout;
    assert!(npd.len() <= 80 && npd.starts_with("site.c0: é|") && npd.ends_with("... (+29 more)\n"), "{npd}");
}

#[test]
fn bad_input_is_unknown_to_a_monitor() {
    let scratch = site(&[PASS]);
    for args in [&["--no-such-flag"][..], &["--timeout", "soon"], &["--only", "nothing"], &["--pack", "./gone"]] {
        let nagios = run(&scratch, "nagios", args).exits(3).stdout.clone();
        assert!(nagios.starts_with("GPUCHECK UNKNOWN: ") && nagios.lines().count() == 1, "{nagios}");
        let npd = run(&scratch, "npd", args).exits(2).stdout.clone();
        assert!(npd.starts_with("UNKNOWN: ") && npd.len() <= 80, "{npd}");
        assert_eq!(cases(&run(&scratch, "junit", args).exits(2).stdout), ["run error"]);
    }
    scratch.gpucheck(&["--bogus", "--format=nagios"]).exits(3).says(&["UNKNOWN: unexpected argument '--bogus'"]);
    run(&scratch, "nagios", &["--version"]).exits(3);
    run(&scratch, "nagios", &["--output", "no/such/folder"]).exits(3);
    scratch.gpucheck(&["--help"]).exits(0);
}

#[test]
fn an_error_replaces_healthy_metrics() {
    let scratch = site(&[PASS]);
    for bad in [&["--no-such-flag"][..], &["--pack", "./gone"]] {
        run(&scratch, "prometheus", &["--output", "gpu.prom"]).exits(0);
        assert!(scratch.read("gpu.prom").contains("\ngpucheck_healthy 1\n"));
        run(&scratch, "prometheus", &[bad, &["--output", "gpu.prom"]].concat()).exits(2);
        let metrics = scratch.read("gpu.prom");
        assert!(metrics.contains("\ngpucheck_healthy 0\n") && metrics.contains("\ngpucheck_run_error 1\n"));
    }
    run(&scratch, "prometheus", &["-ojoined.prom", "--no-such-flag"]).exits(2);
    assert!(scratch.read("joined.prom").contains("\ngpucheck_run_error 1\n"));
    scratch.write("ticket.tar.gz", "precious");
    scratch.gpucheck(&["bundle", "--output", "ticket.tar.gz", "--format", "prometheus", "--bogus"]).exits(2);
    assert_eq!(scratch.read("ticket.tar.gz"), "precious");
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let scratch = site(&[PASS]);
    let file = scratch.write("gpu.prom", "");
    for mode in [0o600, 0o666] {
        fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        run(&scratch, "prometheus", &["--output", &file]).exits(0);
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn junit_has_a_case_for_each_check() {
    assert_eq!(
        cases(&run(&site(&[PASS, WARN, FAIL, BROKEN, SKIP]), "junit", &[]).stdout),
        ["site.c0 system-out", "site.c1 system-out", "site.c2 failure", "site.c3 error", "site.c4 skipped"]
    );
}

#[test]
fn a_machines_text_stays_text() {
    let scratch = site(&[HOSTILE]);
    for format in ["junit", "prometheus", "nagios", "npd", "html"] {
        run(&scratch, format, &[]).says(&["site.c0"]).hides("\x1b");
    }
    let junit = run(&scratch, "junit", &[]).stdout;
    let document = roxmltree::Document::parse(&junit).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains(r#"<script>a|b & "c" \ \u{1b}[2J"#));
    run(&scratch, "prometheus", &[]).says(&[r#"subject="<i>\"gpu\\ 0",status="fail""#]);
    let page = run(&scratch, "html", &[]);
    page.says(&["&lt;script&gt;a|b &amp;", "echo '&lt;b&gt;'"]).hides("<script").hides("<i>");
    page.hides("src=").hides("://").hides("url(");
}

#[test]
fn the_node_exporter_serves_the_metrics() {
    if !have("the_node_exporter_serves_the_metrics", &["prometheus-node-exporter"]) {
        return;
    }
    let scratch = site(&[PASS, HOSTILE, UNSEEN]);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut exporter = scratch.command("prometheus-node-exporter");
    exporter.args(["--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory=."]);
    let mut exporter = exporter.arg(format!("--web.listen-address={address}")).stderr(Stdio::null()).spawn().unwrap();
    let scrape = || {
        let pause = |_: &_| std::thread::sleep(Duration::from_millis(100));
        let mut connection = (0..300).find_map(|_| TcpStream::connect(address).inspect_err(pause).ok())?;
        let mut page = String::new();
        connection
            .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
            .and_then(|()| connection.read_to_string(&mut page))
            .ok()?;
        Some(page)
    };
    let served = [&[][..], &["--bogus"]].map(|args| {
        run(&scratch, "prometheus", &[&["--output", "gpu.prom"], args].concat());
        (scratch.read("gpu.prom"), scrape().unwrap_or_default())
    });
    exporter.kill().and_then(|()| exporter.wait()).unwrap();

    let series = |text: &str| text.lines().filter(|line| line.starts_with("gpucheck_")).count();
    for (written, page) in &served {
        assert!(page.contains("\nnode_textfile_scrape_error 0\n") && page.contains("\ngpucheck_healthy 0\n"), "{page}");
        assert_eq!(series(page), series(written));
    }
    assert!(served[0].1.contains("gpucheck_check_status{check=\"site.c1\",pack=\"site\",status=\"fail\"} 1\n"));
}

#[test]
fn a_waived_finding_is_visible_in_every_format() {
    let both = r#"combine([fail("slow").on("gpu0"), OTHER.on("gpu1")], "fine")"#;
    for (other, code, junit) in [
        (PASS, 0, &["site.c0 skipped", "site.c1 system-out"][..]),
        (FAIL, 1, &["site.c0 failure", "site.c0 [gpu0] skipped", "site.c1 system-out"]),
    ] {
        let scratch = site(&[&both.replace("OTHER", other), PASS]);
        let waiver = "[[waiver]]\ncheck = 'site.c0'\ndevice = 'gpu0'\nreason = 'ticket 7'\nexpires = 2999-01-01\n";
        let config = ["--config", &scratch.write("policy.toml", format!("packs = ['./site']\n{waiver}"))];
        run(&scratch, "html", &config).exits(code).says(&["class=\"badge waived\"", "ticket 7"]);
        run(&scratch, "nagios", &config).exits(2 * code).says(&["1 waived", "waived=1", "[waived] site.c0: gpu0: "]);
        run(&scratch, "npd", &config).exits(code).says(&["waived"]);
        run(&scratch, "prometheus", &config).says(&[r#"subject="gpu0",status="skip",skip_reason="waived""#]);
        assert_eq!(cases(&run(&scratch, "junit", &config).says(&["ticket 7"]).stdout), junit);
        scratch.write("report.json", run(&scratch, "json", &config).stdout);
        scratch.gpucheck(&["fleet", "report.json"]).exits(code).says(&["[WAIVED] site/site.c0", "ticket 7"]);
    }
}

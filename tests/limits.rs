//! The limits that no other topic reaches.

use std::fs::{self, File};

use crate::support::{HEADER, Scratch, source};

fn file_of(scratch: &Scratch, name: &str, bytes: u64) {
    File::create(scratch.write(name, "")).unwrap().set_len(bytes).unwrap();
}

#[test]
fn a_description_a_key_and_a_stores_index_have_a_size() {
    let scratch = Scratch::new();
    file_of(&scratch, "machine.toml", (64 << 20) + 1);
    scratch.gpucheck(&["--replay", "machine.toml"]).exits(2).says(&["larger than 64 MiB"]);
    file_of(&scratch, "key.pub", (4 << 20) + 1);
    scratch.gpucheck(&["pack", "trust", "add", "key.pub", "--pack", "site"]).exits(2).says(&["larger than 4 MiB"]);
    file_of(&scratch, "store/installed.json", (4 << 20) + 1);
    scratch.gpucheck(&["pack", "list"]).exits(2).says(&["installed.json", "larger than 4 MiB"]);
}

#[test]
fn a_bundle_that_could_not_be_opened_is_not_written() {
    let scratch = Scratch::new();
    scratch.site("", &[("it", "pass(\"\")")]);
    (0..9_995).for_each(|n| drop(scratch.write(&format!("site/{n}.rhai"), "")));
    scratch.gpucheck(&["bundle", "--pack", "./site", "-o", "out.tar.gz"]).exits(2).says(&["10000 files"]);
    assert!(!fs::exists(scratch.path("out.tar.gz")).unwrap());
}

#[test]
fn verbose_shows_a_thousand_requests() {
    let scratch = Scratch::new();
    let body = "for n in 0..1001 { exists(`/nowhere/${n}`); } pass(\"\")";
    scratch.site("[capabilities]\nstat = ['/nowhere/*']", &[("it", body)]);
    scratch.gpucheck(&["--pack", "./site", "--verbose"]).exits(0).says(&["/nowhere/999"]).hides("/nowhere/1000");
}

#[test]
fn a_plugins_table_has_a_size() {
    const MODULE: &[u8] = b"\0asm\x01\0\0\0";
    let probe = fs::read(source("tests/fixtures/plugin/probe.wasm")).unwrap();
    let modules = probe.windows(MODULE.len()).filter(|bytes| *bytes == MODULE).count() as u8;
    // One more module and an instance of it. It holds a table, whose size is 100,000 or 100,001 in LEB128.
    for (low_byte, status, text) in [(0xa0, "pass", "Linux"), (0xa1, "error", "table")] {
        let added = [&[1, 16], MODULE, &[4, 6, 1, 0x70, 0, low_byte, 0x8d, 6], &[2, 4, 1, 0, modules, 0]].concat();
        let scratch = Scratch::new();
        scratch.write("site/probe.wasm", [&*probe, &added].concat());
        let check = "[[check]]\nid = 'site.it'\ntitle = ''\nplugin = 'probe.wasm'\nfunction = 'probe'";
        let args = "args = { what = 'read', with = ['/proc/version'] }";
        scratch.write("site/pack.toml", format!("{HEADER}[capabilities]\nread = ['/proc/version']\n{check}\n{args}"));
        scratch.check_site(&[]).finds("site.it", status, text);
    }
}

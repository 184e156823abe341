//! Which pack a run takes, from which store, and when it takes none.

use std::fs;

use super::Site;
use crate::support::{Outcome, have, have_root};

fn host(site: &Site) -> String {
    site.pack("show host").exits(0).stdout.lines().take(2).collect()
}

#[test]
fn an_installed_pack_replaces_the_embedded_one_unless_it_is_older() {
    let site = Site::new();
    let embedded = host(&site);
    site.pack("trust add acme.pub --pack host").exits(0);
    site.release("host", "99.0.0", "[capabilities]\nread = [\"/etc/acme\"]");
    site.pack("install host-99.0.0.tar.gz").exits(2).says(&["+ read the contents of /etc/acme", "--approve"]);
    site.pack("install host-99.0.0.tar.gz --approve").exits(0);
    assert!(host(&site).starts_with("host 99.0.0"));
    site.pack("rollback host").exits(0).says(&["the embedded version"]);
    assert_eq!(host(&site), embedded);

    site.release("host", "0.0.1", "");
    site.pack("install host-0.0.1.tar.gz").exits(2).says(&["older than the embedded"]);
    site.pack("install host-0.0.1.tar.gz --allow-downgrade").exits(0).says(&["(embedded) is newer"]);
    assert_eq!(host(&site), embedded);

    let same = embedded.split([' ', ':']).nth(1).unwrap();
    site.release("host", same, "");
    site.pack(&format!("install host-{same}.tar.gz")).exits(0);
    assert!(host(&site).contains("installed from"));
}

#[test]
fn a_damaged_pack_stops_the_run_until_it_is_repaired() {
    let site = Site::new();
    site.publish("1.0.0", "");
    site.pack("install mirror").exits(0);
    site.publish("1.1.0", "");
    site.pack("update").exits(0);
    let (archive, whole) = (site.stored_archive(), site.bytes("site-1.1.0.tar.gz"));
    let stops = || {
        site.gpucheck(&[]).exits(2).says(&["the installed pack site 1.1.0 is damaged"]).hides("PASS");
        site.pack("verify").exits(1).says(&["damaged"]);
    };
    for damage in [&whole[..whole.len() - 4], &site.bytes("site-1.0.0.tar.gz"), b""] {
        site.write(&archive, damage);
        stops();
        site.pack("update").exits(0).says(&["Repaired site 1.1.0"]);
        assert_eq!(site.running(), "1.1.0");
    }
    fs::remove_file(site.path(&archive)).unwrap();
    stops();
    site.pack("rollback site").exits(0);
    assert_eq!(site.running(), "1.0.0");
}

#[test]
fn a_damaged_or_newer_index_is_an_error_and_costs_no_archive() {
    let site = Site::new();
    site.publish("1.0.0", "");
    site.pack("install mirror").exits(0);
    let index = site.read("store/installed.json");
    for (text, reason) in
        [("", "EOF"), (&index[..40], "EOF"), (&index.replace("\"format\": 1", "\"format\": 2"), "format 2")]
    {
        site.write("store/installed.json", text);
        site.gpucheck(&[]).exits(2).says(&["installed.json", reason]);
        site.pack("install mirror").exits(2);
    }
    site.write("store/installed.json", index);
    assert_eq!(site.running(), "1.0.0");
}

#[test]
fn root_refuses_a_store_that_another_user_can_write() {
    if !have_root("root's refusal of open stores") {
        return;
    }
    let site = Site::new();
    site.publish("1.0.0", "");
    site.pack("install mirror").exits(0);
    for path in [".", "store", "store/installed.json", "store/archives", &site.stored_archive()] {
        for (open, close) in [("chmod o+w", "chmod o-w"), ("chown 65534", "chown 0")] {
            site.shell(&format!("{open} {path}")).exits(0);
            site.gpucheck(&["--pack", "site"]).exits(2).says(&["another user can write"]).hides("PASS");
            site.shell(&format!("{close} {path}")).exits(0);
        }
    }
    site.shell("chmod o+w store/trust.toml").exits(0);
    site.pack("install mirror").exits(2).says(&["another user can write", "trust.toml"]);
    assert_eq!(site.running(), "1.0.0");
}

#[test]
fn a_user_has_a_store_above_the_systems_which_root_ignores() {
    let test = "the default stores";
    if !(have_root(test) && have(test, &["unshare", "setpriv"])) {
        return;
    }
    let site = Site::new();
    site.publish("1.0.0", "");
    site.publish("1.1.0", "");
    site.publish("1.2.0", "");
    site.shell("cp $0 gpucheck && mkdir system home && chown 65534 home && chmod -R a+rX .").exits(0);
    // The system's store is this folder's, in a mount namespace of the command's own.
    let run = |prefix: &str, line: &str| {
        let script = format!("mount --bind system /var/lib && umask 077 && {prefix} ./gpucheck {line}");
        let mut command = site.command("unshare");
        Outcome::of(
            command.args(["-m", "sh", "-c", &script]).env_remove("GPUCHECK_STORE").env("HOME", site.path("home")),
        )
    };
    let (root, user) = (|line| run("", line), |line| run("setpriv --reuid 65534 --regid 65534 --clear-groups", line));

    root("pack trust add acme.pub --pack site").exits(0);
    root("pack install mirror site@1.0.0").exits(0);
    user("--pack site").exits(0).says(&["site 1.0.0"]);
    user("pack remove site").exits(2).says(&["only root can change it"]);
    user("pack lock").exits(0).says(&["version = \"1.0.0\""]);
    user("pack install mirror site@1.1.0").exits(0);
    assert!(fs::exists(site.path("system/gpucheck/packs/installed.json")).unwrap());
    assert!(fs::exists(site.path("home/.local/share/gpucheck/packs/installed.json")).unwrap());
    user("--pack site").exits(0).says(&["site 1.1.0"]);
    root("--pack site").exits(0).says(&["site 1.0.0"]);
    root("pack update site").exits(0);
    user("--pack site").exits(0).says(&["site 1.2.0"]);
}

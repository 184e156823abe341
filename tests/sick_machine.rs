//! The verdict or a clear error, on a machine where little else works.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::{BINARY, HEADER, Outcome, Scratch, have, have_root, source};

/// A pack with a plugin check that passes, and a copy of gpucheck that any user can run.
struct Node {
    scratch: Scratch,
}

impl Node {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("site/probe.wasm", fs::read(source("tests/fixtures/plugin/probe.wasm")).unwrap());
        let check = "[[check]]\nid = 'site.it'\ntitle = ''\nplugin = 'probe.wasm'\nfunction = 'probe'\nargs = { what = 'read', with = ['/proc/version'] }";
        scratch.write("site/pack.toml", format!("{HEADER}[capabilities]\nread = ['/proc/version']\n{check}"));
        Outcome::of(scratch.command("cp").args([BINARY, "gpucheck"])).exits(0);
        fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o1777)).unwrap();
        Self { scratch }
    }

    /// Runs a shell line as an ordinary user, since root's cache is not in its home.
    fn shell(&self, line: &str) -> Command {
        let mut command = self.scratch.command("sh");
        command.env_remove("XDG_CACHE_HOME").env("HOME", self.scratch.path("home")).args(["-c", line]);
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        command
    }

    #[track_caller]
    fn passes_after(&self, preparation: &str) {
        let outcome = Outcome::of(&mut self.shell(&format!("{preparation} ./gpucheck --pack ./site --format json")));
        assert_eq!(outcome.exits(0).finds("site.it", "pass", "Linux").stderr, "");
    }

    fn cached(&self) -> Vec<std::path::PathBuf> {
        fs::read_dir(self.scratch.path("home/.cache/gpucheck")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

#[test]
fn a_missing_or_read_only_home() {
    let node = Node::new();
    node.passes_after("HOME=/nonexistent");
    node.passes_after("mkdir -m 555 home;");
    node.passes_after("env -u HOME");
}

#[test]
fn a_corrupt_cache_is_rebuilt_and_an_open_one_is_not_used() {
    let node = Node::new();
    node.passes_after("umask 022; mkdir home;");
    let [entry] = &node.cached()[..] else { panic!("not one entry") };
    let mut damaged = fs::read(entry).unwrap();
    damaged[5000] ^= 0xff;
    fs::write(entry, &damaged).unwrap();
    node.passes_after("");
    assert_ne!(fs::read(entry).unwrap(), damaged);

    node.passes_after("rm home/.cache/gpucheck/*; chmod 777 home/.cache/gpucheck;");
    assert!(node.cached().is_empty());
}

#[test]
fn twenty_runs_at_once() {
    let node = Node::new();
    Outcome::of(&mut node.shell("umask 022; mkdir home")).exits(0);
    let runs: Vec<_> =
        (0..20).map(|_| node.shell("./gpucheck --pack ./site").stdout(Stdio::null()).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|mut run| run.wait().unwrap().success()));
    assert_eq!(node.cached().len(), 1);
}

#[test]
fn little_address_space() {
    let node = Node::new();
    node.passes_after("ulimit -v 500000;");
    Outcome::of(&mut node.shell("ulimit -v 250000; ./gpucheck demo")).exits(1).says(&["0 errors"]);
    Outcome::of(&mut node.shell("ulimit -v 150000; ./gpucheck")).exits(2).says(&["raise `ulimit -v`"]);
}

#[test]
fn a_limit_on_file_size_costs_only_the_cache() {
    let node = Node::new();
    node.passes_after("umask 022; mkdir home; ulimit -f 8;");
    assert!(node.cached().is_empty());
}

#[test]
fn too_few_open_files_say_nothing_about_the_machine() {
    let node = Node::new();
    let body = "let all = []; for n in 0..20 { all.push([\"sleep\", `0.5${n}`]); }\n\
        try { run_all(all); } catch { } pass(\"healthy\")";
    node.scratch.site("[capabilities]\nrun = [['sleep', '*']]", &[("it", body)]);
    let outcome = Outcome::of(&mut node.shell("ulimit -n 16; ./gpucheck --pack ./site --format json"));
    outcome.exits(2).finds("site.it", "error", "ulimit -n");
}

#[test]
fn signals_that_the_parent_ignores() {
    let node = Node::new();
    let hang_up = "if run([\"sh\", \"-c\", \"kill -HUP $PPID; sleep 0.2; exit 3\"]).exit_code == 3 { fail(\"3\") }";
    node.scratch.site("[capabilities]\nrun = [['sh', '-c', '*']]", &[("it", hang_up)]);
    let outcome = Outcome::of(&mut node.shell("env --ignore-signal=CHLD,HUP ./gpucheck --pack ./site --format json"));
    outcome.exits(1).finds("site.it", "fail", "3");
}

#[test]
fn an_input_that_never_comes_does_not_outlast_the_timeout() {
    let node = Node::new();
    for option in ["--kernel-log", "--replay", "--config"] {
        let line = format!("mkfifo stuck; ./gpucheck --pack ./site --timeout 1s {option} stuck");
        Outcome::of(&mut node.shell(&line)).exits(2).says(&["the timeout of 1 s came while reading"]);
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = Outcome::of(Scratch::new().command(BINARY).arg("demo").stdout(writer));
    assert_eq!(outcome.exits(1).stderr, "");
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    let node = Node::new();
    Outcome::of(&mut node.shell("./gpucheck --pack ./site > /dev/full")).exits(2).says(&["No space left"]);
    Outcome::of(&mut node.shell("./gpucheck demo --format json > /dev/full 2>&1")).exits(1);
    Outcome::of(&mut node.shell("./gpucheck --pack ./site -o nowhere/report"))
        .exits(2)
        .says(&["[ PASS ]", "nowhere/report"]);
}

#[test]
fn a_full_disk_keeps_the_old_file_and_leaves_no_other() {
    if !have_root("a_full_disk_keeps_the_old_file_and_leaves_no_other")
        || !have("a_full_disk_keeps_the_old_file_and_leaves_no_other", &["unshare"])
    {
        return;
    }
    let script = "mkdir disk; mount -t tmpfs -o size=8k none disk; echo old > disk/out.tar.gz\n\
        ./gpucheck bundle --pack ./site -o disk/out.tar.gz; echo \"exit $?:\" $(ls -A disk) $(cat disk/*)";
    let outcome = Outcome::of(Node::new().scratch.command("unshare").args(["--mount", "sh", "-c", script]));
    outcome.says(&["No space left", "exit 2: out.tar.gz old"]);
}

#[test]
fn a_kernel_with_no_openat2() {
    const WRAPPER: &str = "
        #include <errno.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        int main(int count, char **args) {
            struct sock_filter steps[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 434, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            };
            struct sock_fprog filter = { 4, steps };
            return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execv(args[1], args + 1);
        }";
    if !have("a_kernel_with_no_openat2", &["cc"]) {
        return;
    }
    // It refuses every system call from pidfd_open on, as Linux 4.18 does.
    let node = Node::new();
    Outcome::of(node.scratch.command("cc").args([&node.scratch.write("old.c", WRAPPER), "-o", "old-kernel"])).exits(0);
    node.passes_after("./old-kernel");
    node.scratch.site("[capabilities]\nrun = [['uname']]", &[("it", "pass(run([\"uname\"]).stdout)")]);
    node.passes_after("./old-kernel");
}

//! Grants that are dangerously wide. Each is tried on requests that no check should be able to make.

use wildmatch::WildMatch;

use super::Problem;
use super::grants::{Grant, Scope};
use crate::host::{ArgvPattern, PathPattern};
use crate::{Pack, path};

const SECRET_FILES: &[&str] = &[
    "/etc/shadow",
    "/etc/munge/munge.key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/root/.ssh/id_ed25519",
    "/root/.bash_history",
    "/home/user/.ssh/id_ed25519",
    "/home/user/.bash_history",
    "/proc/kcore",
    "/run/secrets/kubernetes.io/serviceaccount/token",
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
];
const RAW_DEVICES: &[&str] = &["/dev/mem", "/dev/port", "/dev/watchdog", "/dev/sda", "/dev/nvme0n1"];
const STRAY_LIBRARIES: &[&str] = &["/tmp/anything.so", "/tmp/libanything.so.1", "/home/user/libanything.so"];
const SECRET_VARIABLES: &[&str] = &["AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "HF_TOKEN"];
const CODE_VARIABLES: &[&str] = &["LD_PRELOAD", "LD_AUDIT", "BASH_ENV"];
/// Programs that run whatever they are given, and the option that it follows.
const LAUNCHERS: &[(&[&str], &[&str])] = &[
    (&["sh", "bash", "dash", "zsh", "python", "python3", "su"], &["-c"]),
    (&["sh", "bash", "zsh"], &["-lc"]),
    (&["perl", "ruby", "node"], &["-e"]),
    (&["sudo"], &["-n"]),
    (&["sudo", "doas", "env", "xargs", "nsenter", "chroot", "ssh"], &[]),
];
const ANYTHING: &str = "anything";

pub(super) fn problems<'a>(pack: &'a Pack, grants: &'a [Grant]) -> impl Iterator<Item = Problem> {
    let lookup = |placeholder: &str| match placeholder.split_once('.')? {
        ("env", "HOME") => Some("/root".into()),
        ("param", name) => pack.manifest.params.get(name)?.default.as_ref().map(ToString::to_string),
        _ => None,
    };
    grants.iter().filter_map(move |grant| {
        let danger = match &grant.scope {
            Scope::Flag => None,
            Scope::Pattern(pattern) => pattern_danger(&grant.key, pattern, PathPattern::new(pattern, &lookup)),
            Scope::Command(argv) => command_danger(argv, &ArgvPattern::new(argv, &lookup)?),
        }?;
        Some(Problem::warning(&grant.place, format!("{grant} is dangerously wide: {danger}")))
    })
}

/// A name that is spelt out is meant, and whoever reads the manifest sees it.
fn pattern_danger(key: &str, pattern: &str, paths: Option<PathPattern>) -> Option<String> {
    let path = |probe: &&&str| paths.as_ref().is_some_and(|paths| paths.matches(&path::normal_names(probe)));
    let variable = |probe: &&&str| WildMatch::new(pattern).matches(probe);
    let (verb, probe) = match key {
        _ if !pattern.contains(['*', '?']) => return None,
        "read" => ("read", SECRET_FILES.iter().find(path)?),
        "devices" => ("open", RAW_DEVICES.iter().find(path)?),
        "load" => ("run the code of", STRAY_LIBRARIES.iter().find(path)?),
        "env" => ("read", SECRET_VARIABLES.iter().find(variable)?),
        "child_env" => ("set", CODE_VARIABLES.iter().find(variable)?),
        _ => return None,
    };
    Some(format!("it lets a check {verb} {probe}"))
}

fn command_danger(argv: &[String], pattern: &ArgvPattern) -> Option<String> {
    let (program, args) = argv.split_first()?;
    let name = path::file_name(program);
    let launches = |(programs, options): &(&[&str], &[&str])| {
        let words = [program.as_str()].into_iter().chain(options.iter().copied()).chain([ANYTHING]);
        let command = words.map(|word| word.replace("**", "/bin")).collect::<Vec<_>>();
        programs.contains(&name) && pattern.matches(&command)
    };
    let is_any = |word: &str| !word.is_empty() && word.chars().all(|c| c == '*');
    match () {
        () if is_any(name) => Some("it does not name the program".into()),
        () if LAUNCHERS.iter().any(launches) => Some(format!("{name} runs whatever it is given")),
        () if !args.is_empty() && args.iter().all(|word| is_any(word)) => Some(format!(
            "it takes any arguments, so it allows all that {name} can change; list the ones that are needed"
        )),
        () => None,
    }
}

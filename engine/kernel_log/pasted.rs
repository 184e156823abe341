//! What a terminal or a mail puts around a log's lines.

/// The programs that people fetch and search logs with.
const PROGRAMS: [&str; 23] = [
    "awk",
    "bash",
    "cat",
    "clush",
    "dmesg",
    "docker",
    "echo",
    "egrep",
    "grep",
    "journalctl",
    "kubectl",
    "less",
    "pdsh",
    "rg",
    "sed",
    "sh",
    "srun",
    "ssh",
    "sudo",
    "tail",
    "zcat",
    "zgrep",
    "zsh",
];
const PROMPT_ENDS: [&str; 5] = ["$ ", "# ", "% ", "> ", "❯ "];

/// The line without its indent and quote marks, or `None` for a command such as
/// `root@gpu-17:~# dmesg | grep reset`, which may hold the very words sought.
pub(super) fn output(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t', '>', '\u{feff}']);
    let is_pipeline = is_command(line) && line.contains(['|', '\'', '"']);
    match after_prompt(line) {
        // On a serial console the kernel writes wherever the cursor is.
        Some(rest) => rest.strip_prefix('[')?.trim_start().starts_with(|c: char| c.is_ascii_digit()).then_some(rest),
        None => (!is_pipeline).then_some(line),
    }
}

/// Whether it is a program's own message, such as `dmesg: read kernel buffer failed`.
pub(super) fn is_complaint(line: &str) -> bool {
    line.starts_with("[sudo] ") || line.split_once(": ").is_some_and(|(name, _)| is_program(name))
}

fn after_prompt(line: &str) -> Option<&str> {
    // A prompt that waits for a command has lost its last blank.
    let waiting = line.strip_suffix(['$', '#']).map(|prompt| (prompt, ""));
    let ends = PROMPT_ENDS.iter().filter_map(|end| line.split_once(end));
    let (prompt, rest) = ends.chain(waiting).min_by_key(|(prompt, _)| prompt.len())?;
    let mut words = prompt.split(' ').skip_while(|word| word.starts_with('('));
    let first = words.next()?;
    // A bare mark may also comment out a message.
    let is_bare = prompt.is_empty() && !rest.split(' ').take(2).any(|word| word.ends_with(':'));
    let is_sure = is_bare || first == "PS" || first.contains('@') && !first.contains(';');
    // Messages hold these marks too, so `sh-5.1# ` or `gpu-17:~ # ` counts only before a command.
    let is_short = words.count() < 3 && !prompt.contains(": ") && !prompt.contains("] ") && !prompt.contains(';');
    (is_sure || is_short && (rest.is_empty() || is_command(rest) || rest.contains("grep "))).then_some(rest)
}

fn is_command(text: &str) -> bool {
    text.split_whitespace().next().is_some_and(is_program)
}

/// A login shell calls itself `-bash`.
fn is_program(word: &str) -> bool {
    !word.contains([' ', ':'])
        && word.rsplit('/').next().is_some_and(|name| PROGRAMS.contains(&name.trim_start_matches('-')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_no_output() {
        let prompts = [
            "root@n1:~# ",
            "[root@n1 ~]# ",
            "(venv) me@n1:~$ ",
            "PS C:\\> ",
            "$ ",
            "> ",
            "> # ",
            "sh-5.1# ",
            "bash-4.4$ ",
            "n1:~ # ",
            "/ # ",
            "n1% ",
            "~ ❯ ",
            "",
        ];
        for prompt in prompts {
            for command in ["dmesg | grep -E 'gpu: .*lost'", "/bin/grep 'gpu: lost' kern.log"] {
                assert_eq!(output(&format!("{prompt}{command}")), None, "{prompt}{command}");
            }
        }
    }

    #[test]
    fn messages_are_output() {
        for line in [
            "gpu: lost, name=# cat x",
            "# gpu: lost",
            "fan 100% gpu: hot",
            "cat invoked oom-killer",
            "[ 1.0] a -> grep b",
        ] {
            for quote in ["", "> ", ">> ", "  > > "] {
                assert_eq!(output(&format!("{quote}{line}")), Some(line));
            }
        }
        assert_eq!(output("root@n1:~# [ 1.0] gpu: lost"), Some("[ 1.0] gpu: lost"));
    }
}

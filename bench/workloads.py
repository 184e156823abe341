"""Builds what is timed: the same rules for each peer, GPU nodes as real files, and kernel logs."""

import base64
import json
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

from timing import Command

POLICIES = Path(__file__).resolve().parent.parent / "policies"

PARTITIONED = """
extends = "%s/amd-instinct/machines/mi300x.toml"
remove = ["/sys/class/kfd/kfd/topology/nodes/*"]
vars.compute_partition = "CPX"
each.part = %s
each.peer = %s

[folders."/sys/class/kfd/kfd/topology/nodes"]
"0/properties" = "cpu_cores_count 96\\nsimd_count 0"
"{{ gpu.node * 8 + part - 7 }}/properties" = '''
simd_count 152
location_id {{ gpu.location + part }}
domain 0
hive_id 16404946649897475633'''
"{{ gpu.node * 8 + part - 7 }}/io_links/{{ peer - 1 }}/properties" = '''
{%% if peer == gpu.node * 8 + part - 7 %%}type 2
node_to 0{%% else %%}type 11
node_to {{ peer }}{%% endif %%}'''
""" % (POLICIES, list(range(8)), list(range(1, 65)))


def write(path: Path, contents: str | bytes, mode: int = 0o644) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    path.chmod(mode)
    return path


def as_yaml(table: dict, indent: str = "") -> str:
    return "".join(
        f"{indent}{key}:\n{as_yaml(value, indent + '  ')}" if value and isinstance(value, dict) else f"{indent}{key}: {json.dumps(value)}\n"
        for key, value in table.items()
    )


def rules(binary: Path, folder: Path, file_count: int, command_count: int) -> dict[str, Command]:
    """Checks that each file holds its value and each command prints its word, by the name of the tool."""
    files = {write(folder / f"data/{n}", f"value{n}\n"): f"value{n}" for n in range(file_count)}
    words = [f"word{n}" for n in range(command_count)]

    calls = [("file_equals", f'path = "{path}", value = "{value}"') for path, value in files.items()]
    calls += [("command_matches", f'command = ["/bin/echo", "{word}"], pattern = "{word}"') for word in words]
    manifest = '[pack]\nname = "bench"\nversion = "1.0.0"\napi = 1\n'
    manifest += f'[capabilities]\nread = ["{folder}/data/*"]\nrun = [["/bin/echo", "*"]]\n'
    for n, (function, args) in enumerate(calls):
        manifest += f'[[check]]\nid = "rule.n{n}"\ntitle = "Rule {n}"\nscript = "gpucheck/rules"\n'
        manifest += f'function = "{function}"\nargs = {{ {args} }}\n'
    write(folder / "pack/pack.toml", manifest)

    loop = f"""
    for ((n = 0; n < {file_count}; n++)); do read -r text < {folder}/data/$n; [[ $text == value$n ]] || exit 1; done
    for ((n = 0; n < {command_count}; n++)); do [[ $(/bin/echo word$n) =~ word$n ]] || exit 1; done"""
    goss = {
        "file": {str(path): {"exists": True, "contents": [value]} for path, value in files.items()},
        "command": {f"/bin/echo {word}": {"exit-status": 0, "stdout": [word]} for word in words},
    }
    # conftest reads no file and runs no command, so a shell gathers its input.
    gather = f"""{{
    for ((n = 0; n < {file_count}; n++)); do read -r text < {folder}/data/$n; echo "value$n: $text"; done
    for ((n = 0; n < {command_count}; n++)); do echo "word$n: $(/bin/echo word$n)"; done
    }} | conftest test --policy {folder}/policy --parser yaml -"""
    write(folder / "policy/rules.rego", "package main\ndeny contains key if { some key, text in input; text != key }\n")
    commands = {
        "gpucheck": Command([binary, "--pack", folder / "pack"]),
        "bash": Command(["bash", "-c", loop]),
        "goss": Command(["goss", "-g", write(folder / "goss.yaml", as_yaml(goss)), "validate"]),
        "goss, its rules in JSON": Command(["goss", "-g", write(folder / "goss.json", json.dumps(goss)), "validate"]),
        "conftest": Command(["bash", "-c", gather]),
    }
    return {name: command for name, command in commands.items() if name == "gpucheck" or shutil.which(name.split(",")[0])}


def node(binary: Path, folder: Path, pack: str, description: Path, tool_seconds: int = 0) -> Command:
    """Lays out what the pack sees on a described machine as real files and programs, for --host-root."""
    bundle = write(folder / "bundle.tar.gz", "")
    subprocess.run([binary, "bundle", "--pack", pack, "--replay", description, "-o", bundle], capture_output=True)
    with tarfile.open(bundle) as archive:
        observations = [json.loads(line) for line in archive.extractfile("gpucheck-bundle/observations.jsonl")]

    root, tools = folder / "root", {}
    write(root / "dev/kmsg", "6,1,1000000,-;Linux version 6.8.0\n")
    for process in ("self", "1"):
        write(root / f"proc/{process}/status", "Name: nv-fabricmanage\n")
    for seen in observations:
        match seen["request"], seen["answer"].get("Ok"):
            case {"entry": path}, {"entry": {"link": target}} if not Path(f"{root}{path}").is_symlink():
                Path(f"{root}{path}").symlink_to(target)
            case {"entry": path}, {"entry": {"node": {"kind": "folder"}}}:
                Path(f"{root}{path}").mkdir(parents=True, exist_ok=True)
            case {"entry": path}, {"entry": {"node": {"kind": "file" | "device"}}}:
                write(Path(f"{root}{path}"), "")
            case {"read": path}, {"bytes": contents}:
                write(Path(f"{root}{path}"), contents.get("text") or base64.b64decode(contents.get("base64", "")))
            case {"run": {"argv": [program, *args]}}, {"output": output}:
                answer = write(folder / f"answers/{sum(map(len, tools.values()))}", output["stdout"])
                branch = f"{shlex.quote(' '.join(args))}) cat {answer}; exit {output['exit_code']} ;;"
                tools.setdefault(program, []).append(branch)
    for program, branches in tools.items():
        delay = tool_seconds if program.endswith("-smi") else 0
        write(folder / "bin" / program, f'#!/bin/sh\nsleep {delay}\ncase "$*" in {" ".join(branches)} esac\n', 0o755)

    # Only root can make device nodes.
    options = ["--skip", "devices"] if pack == "nvidia" else []
    return Command([binary, "--pack", pack, "--host-root", root, *options], {"PATH": f"{folder}/bin:/usr/bin:/bin"})


def mixed_log(path: Path, megabytes: int) -> Path:
    """One line in a thousand is a GPU driver's."""
    others = "".join(f"[ 4711.{n:06}] audit: type=1400 apparmor=\"ALLOWED\" pid={n} comm=\"sshd\"\n" for n in range(999))
    block = others + "[ 4711.001000] NVRM: Xid (PCI:0000:1b:00): 43, pid=945, name=python, Ch 00000008\n"
    return write(path, block * (megabytes * 1_000_000 // len(block)))


def xid_log(path: Path, lines: int) -> Path:
    line = "[ {0}.000000] NVRM: Xid (PCI:0000:{1:02x}:00): 43, pid={0}, name=python, Ch 00000008\n"
    return write(path, "".join(line.format(n, 16 + n % 8) for n in range(lines)))


def reports(binary: Path, path: Path, nodes: int) -> Path:
    """The demo's report, from each of many nodes."""
    report = json.loads(subprocess.run([binary, "demo", "--format", "json"], capture_output=True).stdout)
    return write(path, "".join(json.dumps({**report, "hostname": f"gpu{n:05}"}, indent=2) + "\n" for n in range(nodes)))

"""Each row of the table, with its target."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import workloads
from timing import Command, once, peak_mb, side_by_side
from workloads import POLICIES

AMD = POLICIES / "amd-instinct/machines"


@dataclass
class Bench:
    binary: Path
    folder: Path

    def rules(self, files: int, commands: int = 0) -> dict[str, Command]:
        return workloads.rules(self.binary, self.folder / f"rules{files}", files, commands)

    def node(self, pack: str, description: Path, tool_seconds: int = 0) -> Command:
        return workloads.node(self.binary, self.folder / description.stem, pack, description, tool_seconds)

    def log(self, path: Path) -> Command:
        return Command([self.binary, "--pack", "nvidia", "--only", "log", "--kernel-log", path])


@dataclass
class Line:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def small(bench: Bench) -> Iterator[Line]:
    commands = bench.rules(40, 10)
    costs = dict(zip(commands, side_by_side(40, *commands.values())))
    own, megabytes = costs.pop("gpucheck"), peak_mb(commands["gpucheck"])
    yield Line("40 file checks and 10 commands", f"{own}, {megabytes:.0f} MB", "under 25 MB", megabytes < 25)
    for peer, cost in costs.items():
        wall, cpu, most = own.wall_ms / cost.wall_ms, own.cpu_ms / cost.cpu_ms, {"bash": 1, "goss": 0.5}.get(peer)
        target = (f"at most {most} in both", max(wall, cpu) <= most) if most else ()
        yield Line(f"... against {peer}", f"{cost}: {wall:.2f} of its time, {cpu:.2f} of its CPU", *target)


def large(bench: Bench) -> Iterator[Line]:
    commands = bench.rules(5000)
    peers = {name: command for name, command in commands.items() if name.startswith("goss")}
    own, tenth, *costs = side_by_side(9, commands["gpucheck"], bench.rules(500)["gpucheck"], *peers.values())
    growth = own.wall_ms / tenth.wall_ms
    yield Line("5,000 file checks", f"{own}: {growth:.1f} times 500", "at most 12 times", growth <= 12)
    for peer, cost in zip(peers, costs):
        ratio = cost.wall_ms / own.wall_ms
        target = ("at least 3 times", ratio >= 3) if peer == "goss" else ()
        yield Line(f"... against {peer}", f"{cost}: {ratio:.1f} times as long", *target)


def tools(bench: Bench) -> Iterator[Line]:
    for pack, description in (("amd-instinct", AMD / "mi300x-rocm7.toml"), ("nvidia", POLICIES / "nvidia/machines/h100.toml")):
        if pack == "nvidia":
            gpus = [f"0000:{bus:02x}:00.0" for bus in range(16, 24)]
            description = workloads.write(bench.folder / "h100.toml", f'extends = "{description}"\neach.gpu = {gpus}')
        [cost] = side_by_side(5, bench.node(pack, description, tool_seconds=1))
        yield Line(f"`{pack}` on 8 GPUs, each tool call taking 1 s", str(cost), "at most 1.3 s", cost.wall_ms <= 1300)


def sysfs(bench: Bench) -> Iterator[Line]:
    command = bench.node("amd-instinct", AMD / "mi300x.toml")
    own, bash = side_by_side(40, command, bench.rules(40, 10)["bash"])
    ratio = own.wall_ms / bash.wall_ms
    work = "`amd-instinct` on 8 GPUs, no amd-smi"
    yield Line(work, f"{own}: {ratio:.1f} times the bash loop", "at most 3 times", ratio <= 3)
    if os.geteuid() != 0:  # root's cache is not in its home
        with_cache = lambda folder: replace(command, env={**command.env, "XDG_CACHE_HOME": str(folder)})
        yield Line("... the first run", str(once(with_cache(bench.folder / "cache"))))
        yield Line("... with no writable cache", str(*side_by_side(5, with_cache("/proc/nowhere"))))


def log(bench: Bench) -> Iterator[Line]:
    path = workloads.mixed_log(bench.folder / "mixed.log", 100)
    own, grep = side_by_side(9, bench.log(path), Command(["grep", "-c", "NVRM", path]))
    ratio, megabytes = own.wall_ms / grep.wall_ms, peak_mb(bench.log(path))
    measured = f"{own}, {megabytes:.0f} MB: {ratio:.1f} times `grep -c`"
    yield Line("A 100 MB kernel log", measured, "at most 5 times, under 64 MB", ratio <= 5 and megabytes < 64)


def growth(bench: Bench) -> Iterator[Line]:
    partitioned = workloads.write(bench.folder / "partitioned.toml", workloads.PARTITIONED)
    xids = [bench.log(workloads.xid_log(bench.folder / f"{lines}.log", lines)) for lines in (100_000, 10_000)]
    nodes = [bench.node("amd-instinct", description) for description in (partitioned, AMD / "mi300x.toml")]
    for work, commands, most in (("64 partitions against 8 GPUs", nodes, 8), ("100,000 Xid lines against 10,000", xids, 10)):
        more, fewer = side_by_side(9, *commands)
        ratio = more.wall_ms / fewer.wall_ms
        yield Line(work, f"{more}: {ratio:.1f} times", f"at most {most} times", ratio <= most)


def fleet(bench: Bench) -> Iterator[Line]:
    files = [workloads.reports(bench.binary, bench.folder / f"{nodes}.json", nodes) for nodes in (10_000, 1000)]
    commands = [Command([bench.binary, "fleet", file, "--format", "html"], exit_code=1) for file in files]
    more, fewer = side_by_side(3, *commands)
    ratio, megabytes = more.wall_ms / fewer.wall_ms, peak_mb(commands[0])
    measured = f"{more}, {megabytes:.0f} MB: {ratio:.1f} times"
    yield Line("`fleet`: 10,000 reports against 1,000", measured, "about 10 times, under 200 MB", ratio < 11 and megabytes < 200)


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {row.__name__: row for row in (small, large, tools, sysfs, log, growth, fleet)}

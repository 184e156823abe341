"""Measures whole commands."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Command:
    argv: list[str | Path]
    env: dict[str, str] = field(default_factory=dict)
    exit_code: int = 0

    def environment(self) -> dict[str, str]:
        return {**os.environ, "LC_ALL": "C", **self.env}


@dataclass
class Cost:
    wall_ms: float
    cpu_ms: float

    def __str__(self) -> str:
        return f"{self.wall_ms:,.0f} ms ({self.cpu_ms:,.0f} ms CPU)"


def once(command: Command) -> Cost:
    """Output goes to a pipe: grep stops at the first match when it sees /dev/null."""
    started = time.perf_counter()
    child = subprocess.Popen(command.argv, env=command.environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != command.exit_code:
        raise SystemExit(f"{command.argv} exited with {child.returncode}:\n{output.decode()[-3000:]}")
    return Cost(wall * 1000, (usage.ru_utime + usage.ru_stime) * 1000)


def side_by_side(rounds: int, *commands: Command) -> list[Cost]:
    """The median of each command, after a warm-up. They take turns, so that noise hits all alike."""
    samples = [[once(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Cost(statistics.median(cost.wall_ms for cost in costs), statistics.median(cost.cpu_ms for cost in costs))
        for costs in zip(*samples)
    ]


def peak_mb(command: Command) -> float:
    """Through GNU time, because a child of Python starts with Python's own peak."""
    timed = subprocess.run(["time", "-f", "%M", *command.argv], env=command.environment(), capture_output=True)
    return int(timed.stderr.split()[-1]) * 1024 / 1e6

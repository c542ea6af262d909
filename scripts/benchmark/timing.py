"""Times whole processes, in turns, and prints a row of the table for each comparison."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
BINARY = Path(sys.argv[1]).resolve()


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    cpu_seconds: float = 0


Work = Callable[[], Cost]


def command(*words: object, exits: int = 0, without: str = "\0") -> Work:
    """A process to time. It runs without the variables whose names end in `without`."""

    def run() -> Cost:
        environment = {name: value for name, value in os.environ.items() if not name.endswith(without)}
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen([str(word) for word in words], stdout=output, stderr=output, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
            output.seek(0)
            assert process.returncode == exits, f"{words} exited {process.returncode}: {output.read()[-2000:]!r}"
        mebibytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
        return Cost(seconds, mebibytes, usage.ru_utime + usage.ru_stime)

    return run


def generate(name: str, cases: int, queues: int, bindings: int) -> Path:
    """In another process, since a child's peak memory is never less than this one's."""
    command(sys.executable, HERE / "inputs.py", name, cases, queues, bindings)()
    return Path(name)


def medians(rounds: int, *works: Work) -> list[Cost]:
    runs = [[work() for work in works] for _ in range(rounds)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)]


def row(work: str, ours: str, theirs: str, ratio: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {ours} | {theirs} | {ratio} | {target} | {'met' if is_met else 'NOT MET'} |", flush=True)


def faster(work: str, target: float, ours: Cost, theirs: Cost) -> None:
    ratio = theirs.seconds / ours.seconds
    row(work, f"{ours.seconds:.3f} s", f"{theirs.seconds:.3f} s", f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def within(work: str, target: float, ours: Cost, theirs: Cost) -> None:
    ratio = ours.seconds / theirs.seconds
    row(work, f"{ours.seconds:.2f} s", f"{theirs.seconds:.2f} s", f"{ratio:.2f}x", f"within {target}x", ratio <= target)


def scales(work: str, large: Cost, small: Cost, *, most_gibibytes: int = 1) -> None:
    times, memory = large.seconds / small.seconds, large.mebibytes / small.mebibytes
    ours, theirs = (f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (large, small))
    is_met = max(times, memory) <= 12 and large.mebibytes < 1024 * most_gibibytes
    row(work, ours, theirs, f"{times:.1f}x time, {memory:.1f}x memory", f"12x, {most_gibibytes} GiB", is_met)

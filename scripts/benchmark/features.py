"""What journeys, other formats, recording, links and users cost, each against the same work without it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from timing import BINARY, HERE, Cost, command, medians, row, within


def inputs(script: str, size: int) -> Path:
    folder = Path(f"{script}{size}")
    command(sys.executable, HERE / f"{script}_inputs.py", folder, size)()
    return folder


def journeys(_: dict[str, Any]) -> None:
    large, small = inputs("journey", 600), inputs("journey", 150)
    contracts = (large / "journeys.toml", large / "plain.toml", small / "journeys.toml")
    ours, plain, quarter = medians(3, *(command(BINARY, "check", contract) for contract in contracts))
    within("`check`, 600 one-step journeys over 1,200 queues, against no steps", 1.5, ours, plain)
    within("the same, against a quarter of both", 6, ours, quarter)


def sources(_: dict[str, Any]) -> None:
    formats = [
        ("kubernetes", "manifests", "10,000 Operator resources in 1,000 files"),
        ("terraform", "terraform", "10,000 Terraform instances"),
    ]
    for script, source, what in formats:
        large, small = inputs(script, 10_000), inputs(script, 1_000)
        paths = (large / source, large / "definitions.json", small / source)
        ours, as_json, tenth = medians(9, *(command(BINARY, "lint", path) for path in paths))
        within(f"`lint` on {what}, against JSON", 10, ours, as_json)
        ratio = ours.seconds / tenth.seconds
        costs = (f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (ours, tenth))
        is_met = ratio <= 12 and ours.mebibytes < 500
        row("the same, against a tenth", next(costs), next(costs), f"{ratio:.1f}x", "12x, 500 MiB", is_met)


def record(node: dict[str, Any]) -> None:
    """The publisher times itself, so that no boot is counted. It prints that to a file."""
    publisher = f"'{sys.executable}' '{HERE}/pika_publisher.py' $0 > seconds"

    def straight() -> Cost:
        address = os.environ | {"AMQP_URL": f"{node['url']}/routeproof-lab"}
        subprocess.run(["sh", "-c", publisher, "50000"], env=address, check=True)
        return Cost(float(Path("seconds").read_text()), 0)

    def recorded(messages: int = 50_000) -> Cost:
        # The peak of the process tree would be the node's, so routeproof's own is read as the publisher ends.
        script = f"{publisher} && ps -o rss= -p $PPID > memory"
        command(BINARY, "record", "--output", "recording.json", "--", "sh", "-c", script, messages)()
        return Cost(float(Path("seconds").read_text()), int(Path("memory").read_text()) / 1024)

    ours, theirs, tenth = medians(3, recorded, straight, lambda: recorded(5_000))
    within("a pika publisher of 50,000 messages under `record`, against straight to a node", 1.5, ours, theirs)
    ratio = ours.mebibytes / tenth.mebibytes
    memory, memory_of_tenth = (f"{cost.mebibytes:.0f} MiB" for cost in (ours, tenth))
    row("routeproof's memory, against a tenth", memory, memory_of_tenth, f"{ratio:.2f}x", "within 1.5x", ratio <= 1.5)


def checks_on_the_kept_node(folder: Path, *contracts: str) -> list[Cost]:
    """Links and users are made only on a private node, so no address is given."""
    return medians(5, *(command(BINARY, "check", folder / f"{name}.toml", without="_URL") for name in contracts))


def links(_: dict[str, Any]) -> None:
    ours, plain = checks_on_the_kept_node(inputs("link", 1_000), "links", "plain")
    within("`check`, 1,000 cases across ten links, against no links", 3, ours, plain)


def users(_: dict[str, Any]) -> None:
    permitted, refused, plain = checks_on_the_kept_node(inputs("user", 1_000), "users", "refused", "plain")
    within("`check`, 1,000 cases over 20 users, against no users", 3, permitted, plain)
    within("the same with half of them refused", 3, refused, plain)

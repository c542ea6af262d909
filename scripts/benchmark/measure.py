"""Prints each ratio beside its target. docs/performance.md explains the method."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from features import journeys, links, record, sources, users
from timing import BINARY, HERE, Cost, Work, command, faster, generate, medians, row, scales, within


def lab(_: dict[str, Any]) -> None:
    baseline = (sys.executable, HERE / "pika_lab.py")
    command(BINARY, "reset", "--vhost", "pika-lab")()
    matrix = medians(11, command(BINARY, "matrix", "--artifacts", "matrix"), command(*baseline, "matrix"))
    publish = command(BINARY, "publish", "--routing-key", "work.ok", "--mandatory")
    faster("`publish` against pika", 5, *medians(31, publish, command(*baseline, "publish")))
    faster("`matrix` against pika", 2, *matrix)


def gate(_: dict[str, Any]) -> None:
    folder, baseline = generate("gate", 10_000, 200, 1_000), (sys.executable, HERE / "pika_gate.py")
    check = command(BINARY, "check", folder / "routes.toml")
    ours, sequential, floor = medians(3, check, *(command(*baseline, kind, folder) for kind in ("sequential", "floor")))
    faster("`check`, 10,000 cases, against sequential pika", 4, ours, sequential)
    within("the same, against the floor", 1.2, ours, floor)


def bare_boot(node: dict[str, Any]) -> Cost:
    """Boots a node with a throwaway's configuration and flags, until its log says that it has started."""
    with tempfile.TemporaryDirectory() as home:
        sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]
        amqp, http, distribution, epmd = (listener.getsockname()[1] for listener in sockets)
        for listener in sockets:
            listener.close()
        configuration = (Path(node["folder"]) / "rabbitmq.config").read_text()
        configuration = configuration.replace(f" {node['amqp_port']}}}", f" {amqp}}}")
        Path(home, "rabbitmq.config").write_text(configuration.replace(f" {node['api_port']}}}", f" {http}}}"))
        Path(home, "plugins").write_text("[rabbitmq_management].")
        flags = "-noinput +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false"
        environment = {
            "PATH": f"{node['erlang'] or '/usr/bin'}:{os.environ['PATH']}",
            "HOME": home,
            "RABBITMQ_NODENAME": "bare@localhost",
            "RABBITMQ_CONFIG_FILE": f"{home}/rabbitmq.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": f"{home}/plugins",
            "RABBITMQ_MNESIA_BASE": f"{home}/data",
            "RABBITMQ_LOG_BASE": home,
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_ALLOW_INPUT": "1",
            "RABBITMQ_DIST_PORT": str(distribution),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": flags + " -kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_EPMD_PORT": str(epmd),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
        }
        words = ["sh", str(HERE / "../../src/broker/node/supervise.sh"), f"{node['scripts']}/rabbitmq-server"]
        started = time.perf_counter()
        with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, start_new_session=True) as server:
            assert any(b"Server startup complete" in line for line in server.stdout or [])
            seconds = time.perf_counter() - started
            os.killpg(server.pid, signal.SIGKILL)
        return Cost(seconds, 0)


def boot(node: dict[str, Any]) -> None:
    check = command(
        "env", f"ROUTEPROOF_HOME={home('spare')}", BINARY, "check", HERE / "../../examples/routes.toml", without="_URL"
    )
    within("`check` on the example, against a node's boot", 0.75, *medians(7, check, lambda: bare_boot(node)))


def offline(_: dict[str, Any]) -> None:
    folders = [generate(f"offline{n}", 10 * n, n, 10 * n) for n in (10_000, 1_000)]
    works: dict[str, Callable[[Path], Work]] = {
        "check --offline": lambda folder: command(BINARY, "check", "--offline", folder / "routes.toml"),
        "lint": lambda folder: command(BINARY, "lint", folder / "definitions.json"),
        "diff": lambda folder: command(BINARY, "diff", folder / "definitions.json", folder / "changed.json", exits=26),
    }
    for name, work in works.items():
        scales(f"`{name}`, against a tenth", *medians(11, *map(work, folders)))
    same = command(BINARY, "diff", *[folders[0] / "definitions.json"] * 2)
    within(
        "`diff` of one binding in 100,000, against reading both files", 2, *medians(7, works["diff"](folders[0]), same)
    )


class Growth(NamedTuple):
    """A command on two sizes of a shape of shapes.py. The larger input is four times the smaller."""

    shape: str
    arguments: str
    small: int
    large: int
    exits: int = 0


GROWTHS = [
    Growth("ttl0", "init {}/definitions.json --output -", 100, 400),
    Growth("ttl0", "check --offline {}/routes.toml", 400, 1_600),
    Growth("mesh", "init {}/definitions.json --output -", 20, 40),
    Growth("policies", "lint {}/definitions.json", 500, 2_000),
    Growth("fanout", "init {}/definitions.json --output -", 250, 1_000),
    Growth("long_names", "lint {}/definitions.json", 10_000, 40_000, exits=26),
]


def growth(_: dict[str, Any]) -> None:
    for number, kind in enumerate(GROWTHS):
        works = []
        for size in (kind.large, kind.small):
            folder = f"growth{number}-{size}"
            command(sys.executable, HERE / "shapes.py", folder, kind.shape, size)()
            works.append(command(BINARY, *kind.arguments.format(folder).split(), exits=kind.exits))
        larger, smaller = (cost.cpu_seconds for cost in medians(5, *works))
        work = f"`{kind.arguments.split(' {}')[0]}` on `{kind.shape}`, {kind.large:,} against {kind.small:,}"
        ratio = larger / smaller
        row(work, f"{larger:.3f} s CPU", f"{smaller:.3f} s CPU", f"{ratio:.1f}x", "within 6x", ratio <= 6)

    folder = str(generate("includes", 10_000, 200, 1_000))
    checks = [command(BINARY, "check", "--offline", f"{folder}/{name}") for name in ("including.toml", "routes.toml")]
    within("`check --offline`, 10,000 cases in 100 files, against one file", 1.2, *medians(21, *checks))


def large(_: dict[str, Any]) -> None:
    folders = [generate(f"large{n}", 100 * n, n, 5 * n) for n in (1_000, 100)]
    checks = [command(BINARY, "check", folder / "routes.toml", "--artifacts", folder / "runs") for folder in folders]
    scales("live `check`, 100,000 cases and 1,000 queues, against a tenth", *medians(3, *checks))
    verifies = [command(BINARY, "verify", next((folder / "runs").iterdir())) for folder in folders]
    scales("`verify` on that run, against a tenth", *medians(5, *verifies))


def million(_: dict[str, Any]) -> None:
    folders = [generate(f"million{n}", 1, n, 10 * n) for n in (100_000, 10_000)]
    lints = [command(BINARY, "lint", folder / "definitions.json") for folder in folders]
    scales("`lint` on a million bindings, against a tenth", *medians(3, *lints), most_gibibytes=2)
    diffs = [command(BINARY, "diff", one / "definitions.json", one / "changed.json", exits=26) for one in folders]
    scales("`diff` on a million bindings, against a tenth", *medians(3, *diffs), most_gibibytes=2)


def home(name: str) -> Path:
    """A new ROUTEPROOF_HOME that shares the user's installed brokers, and not their node."""
    Path(name).mkdir()
    Path(name, "brokers").symlink_to(BROKERS)
    return Path(name).resolve()


CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
BROKERS = Path(os.environ.get("ROUTEPROOF_HOME", CACHE / "routeproof")).resolve() / "brokers"


def main() -> None:
    parts = {
        part.__name__: part
        for part in (lab, gate, boot, offline, growth, large, million, journeys, sources, record, links, users)
    }
    chosen = [parts[name] for name in sys.argv[2:] or parts]
    BROKERS.mkdir(parents=True, exist_ok=True)
    for name in [name for name in os.environ if name.startswith(("ROUTEPROOF_", "LAB_"))]:
        del os.environ[name]
    # Beside the binary, since a temporary folder may be in memory, where an fsync is free.
    with tempfile.TemporaryDirectory(dir=BINARY.parent) as folder:
        os.chdir(folder)
        os.environ["ROUTEPROOF_HOME"] = str(home("home"))
        status = json.loads(subprocess.check_output([BINARY, "broker", "up", "--format", "json"]))
        try:
            node = json.loads(Path(status["credentials_file"]).read_text())
            os.environ.update(ROUTEPROOF_URL=node["url"], ROUTEPROOF_API_URL=node["api_url"])
            print(f"RabbitMQ {node['version']}, {os.cpu_count()} cores\n")
            print("| Work | routeproof | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|")
            for part in chosen:
                part(node)
        finally:
            command(BINARY, "broker", "down")()


if __name__ == "__main__":
    main()

"""Generated topologies of shapes on which a careless algorithm costs far more than the input."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Table = dict[str, Any]


def exchange(name: str, kind: str) -> Table:
    return {"name": name, "type": kind, "durable": True, "auto_delete": False}


def queue(name: str, arguments: Table | None = None) -> Table:
    return {"name": name, "durable": True, "auto_delete": False, "arguments": arguments or {}}


def binding(source: str, destination: str, key: str = "", kind: str = "queue") -> Table:
    return {"source": source, "destination": destination, "destination_type": kind, "routing_key": key}


def dead_letters_to(name: str) -> Table:
    return {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": name}


def ttl0(size: int) -> Table:
    """A chain of queues that each pass a message straight on. It ends in the queue `end`."""
    names = [f"q{n}" for n in range(size)] + ["end"]
    links = [queue(names[n], {"x-message-ttl": 0, **dead_letters_to(names[n + 1])}) for n in range(size)]
    return {"queues": [*links, queue("end")]}


def mesh(size: int) -> Table:
    """Exchanges that are each bound to every other, so that the bindings grow as the square of `size`."""
    names = [f"x{n}" for n in range(size)]
    links = [binding(source, target, "#", "exchange") for source in names for target in names if source != target]
    return {
        "exchanges": [exchange(name, "topic") for name in names],
        "queues": [queue("end")],
        "bindings": [*links, binding("x0", "end", "#")],
    }


def policies(size: int) -> Table:
    """A policy for each queue, with a pattern that is not anchored at its start."""
    return {
        "queues": [queue(f"q{n}.x") for n in range(size)],
        "policies": [
            {"name": f"p{n}", "pattern": rf"q{n}\.x$", "priority": 0, "definition": {"max-length": 5 + n}}
            for n in range(size)
        ],
    }


def fanout(size: int) -> Table:
    """Queues that all get every message, and share a dead-letter queue."""
    names = [f"q{n}" for n in range(size)]
    return {
        "exchanges": [exchange("x", "fanout")],
        "queues": [queue(name, dead_letters_to("end")) for name in names] + [queue("end")],
        "bindings": [binding("x", name) for name in names],
    }


def long_names(size: int) -> Table:
    """A binding to a missing queue, and a queue that could be suggested, with names of `size` bytes."""
    return {
        "exchanges": [exchange("x", "topic")],
        "queues": [queue("a" * size)],
        "bindings": [binding("x", "b" * size)],
    }


SHAPES: dict[str, Callable[[int], Table]] = {
    shape.__name__: shape for shape in (ttl0, mesh, policies, fanout, long_names)
}

# It passes on the shape `ttl0`.
CONTRACT = 'definitions = "definitions.json"\n[[case]]\nname = "c"\nexchange = ""\nkey = "q0"\nqueues = ["end"]\n'

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    (folder / "definitions.json").write_text(json.dumps(SHAPES[sys.argv[2]](int(sys.argv[3]))))
    (folder / "routes.toml").write_text(CONTRACT)

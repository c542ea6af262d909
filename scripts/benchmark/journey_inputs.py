"""Generated inputs: `python journey_inputs.py FOLDER SIZE`.

definitions.json  SIZE work queues, each of which dead-letters into a queue of its own. Every second has a TTL.
journeys.toml     One case for each, with one step: an expiry where there is a TTL, and otherwise a reject.
plain.toml        The same cases without their steps.
"""

import json
import sys
from pathlib import Path
from typing import Any


def write(folder: Path, size: int) -> None:
    folder.mkdir()
    queues: list[dict[str, Any]] = []
    plain = journeys = 'definitions = "definitions.json"\n'
    for number in range(size):
        work, dead = f"work{number}", f"dead{number}"
        arguments: dict[str, Any] = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}
        action = "reject"
        if number % 2:
            arguments["x-message-ttl"] = 60_000
            action = "expire"
        queues += [{"name": work, "durable": True, "arguments": arguments}, {"name": dead, "durable": True}]
        case = f'[[case]]\nname = "{work}"\nexchange = ""\nkey = "{work}"\nqueues = ["{work}"]\n'
        plain += case
        journeys += f'{case}then = [{{ {action} = "{work}", queues = ["{dead}"] }}]\n'
    (folder / "definitions.json").write_text(json.dumps({"queues": queues}))
    (folder / "plain.toml").write_text(plain)
    (folder / "journeys.toml").write_text(journeys)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

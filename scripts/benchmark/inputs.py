"""Generated inputs: a topic exchange whose bindings each lead to one queue, and queues that dead-letter."""

import json
import sys
from pathlib import Path


def write(folder: Path, cases: int, queues: int, bindings: int) -> None:
    """Writes definitions.json, changed.json (one binding differs), routes.toml, and the cases' keys as keys.txt.

    including.toml has the same cases as routes.toml, in 100 included files.
    """
    folder.mkdir()
    lasting = {"durable": True, "auto_delete": False}

    def binding(source: str, queue: int, key: str) -> dict[str, str]:
        return {"source": source, "destination": f"q{queue}", "destination_type": "queue", "routing_key": key}

    definitions = {
        "exchanges": [{"name": "events", "type": "topic", **lasting}, {"name": "dead", "type": "fanout", **lasting}],
        "queues": [
            {"name": f"q{n}", **lasting, "arguments": {"x-dead-letter-exchange": "dead"} if n else {}}
            for n in range(queues)
        ],
        "bindings": [binding("dead", 0, "")]
        + [binding("events", n % queues, f"service{n % queues}.*.event{n}") for n in range(1, bindings)],
    }
    text = json.dumps(definitions, indent=1)
    (folder / "definitions.json").write_text(text)
    (folder / "changed.json").write_text(text.replace('.event7"', '.renamed"'))
    routes = [1 + n % (bindings - 1) for n in range(cases)]
    keys = [f"service{route % queues}.r{n}.event{route}" for n, route in enumerate(routes)]
    (folder / "keys.txt").write_text("\n".join(keys))
    tables = [
        f'[[case]]\nname = "{key}"\nexchange = "events"\nkey = "{key}"\nqueues = ["q{route % queues}"]\n'
        for key, route in zip(keys, routes, strict=True)
    ]
    (folder / "routes.toml").write_text('definitions = "definitions.json"\n' + "\n".join(tables))
    (folder / "including.toml").write_text('definitions = "definitions.json"\ninclude = ["teams/*.toml"]\n')
    (folder / "teams").mkdir()
    for team in range(100):
        share = tables[team * cases // 100 : (team + 1) * cases // 100]
        (folder / f"teams/{team:02}.toml").write_text("\n".join(share))


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))

"""Generated inputs for timing cases that cross links: `python link_inputs.py FOLDER CASES`.

It writes into FOLDER:

- definitions.json: the vhosts `near` and `far`, joined by five shovels and five federated exchanges;
- links.toml: CASES cases with `links = true`, spread evenly over the ten links;
- plain.toml: the same messages without links, which come to rest in `near`.
"""

import json
import sys
from pathlib import Path

SHOVELS = 5
LINKS = 10
LASTING = {"durable": True, "auto_delete": False, "arguments": {}}


def definitions() -> dict[str, list[dict[str, object]]]:
    """Each vhost has the exchanges x0 to x9, and each of those sends everything to a queue of its own."""
    sections: dict[str, list[dict[str, object]]] = {
        name: [] for name in ("vhosts", "exchanges", "queues", "bindings", "parameters", "policies")
    }
    for vhost in ("near", "far"):
        sections["vhosts"].append({"name": vhost})
        for n in range(LINKS):
            sections["exchanges"].append({"vhost": vhost, "name": f"x{n}", "type": "topic", **LASTING})
            sections["queues"].append({"vhost": vhost, "name": f"q{n}", **LASTING})
            ends = {"source": f"x{n}", "destination": f"q{n}", "destination_type": "queue"}
            sections["bindings"].append({"vhost": vhost, **ends, "routing_key": "event.*", "arguments": {}})
    for n in range(SHOVELS):
        shovel = {"src-uri": "amqp:///near", "src-queue": f"q{n}", "dest-uri": "amqp:///far", "dest-exchange": f"x{n}"}
        sections["parameters"].append({"vhost": "near", "component": "shovel", "name": f"s{n}", "value": shovel})
    upstream = {"uri": "amqp:///near"}
    sections["parameters"].append({"vhost": "far", "component": "federation-upstream", "name": "up", "value": upstream})
    policy = {"name": "federate", "pattern": f"^x[{SHOVELS}-9]$", "apply-to": "exchanges", "priority": 0}
    sections["policies"].append({"vhost": "far", **policy, "definition": {"federation-upstream": "up"}})
    return sections


def case(number: int, rest: str) -> str:
    """A case that ends with the lines in `rest`."""
    message = f'vhost = "near"\nexchange = "x{number % LINKS}"\nkey = "event.{number}"'
    return f'\n[[case]]\nname = "case {number}"\n{message}\n{rest}\n'


def write(folder: Path, cases: int) -> None:
    """Writes the three files."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "definitions.json").write_text(json.dumps(definitions(), indent=1))
    plain = ['definitions = "definitions.json"\n']
    linked = plain.copy()
    for number in range(cases):
        near = f'"q{number % LINKS}"'
        far = f'{{ vhost = "far", queue = {near} }}'
        # A shovel moves a message, and federation copies it.
        at_rest = far if number % LINKS < SHOVELS else f"{near}, {far}"
        plain.append(case(number, f"queues = [{near}]"))
        linked.append(case(number, f"links = true\nqueues = [{at_rest}]"))
    (folder / "plain.toml").write_text("".join(plain))
    (folder / "links.toml").write_text("".join(linked))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

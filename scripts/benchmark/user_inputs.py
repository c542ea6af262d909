"""Generated inputs: SIZE cases that are spread over 20 users, and the same cases without users.

`python user_inputs.py FOLDER SIZE` writes:

definitions.json  A topic exchange with 100 queues. Each user has a permission and a topic permission.
plain.toml        The cases without `user`.
users.toml        The same cases, each published as a user that may.
refused.toml      The same cases, of which every second is published as a user that may not.

Each contract passes `routeproof check` on a private node.
"""

import json
import sys
from pathlib import Path

USERS = 20
QUEUES = 100


def definitions() -> dict[str, object]:
    lasting = {"vhost": "/", "durable": True, "auto_delete": False}
    users = [f"service{n}" for n in range(USERS)]
    return {
        "vhosts": [{"name": "/"}],
        "users": [{"name": user, "password_hash": "", "tags": []} for user in users],
        "permissions": [
            {"user": user, "vhost": "/", "configure": "", "write": "^events$", "read": ""} for user in users
        ],
        "topic_permissions": [
            {"user": user, "vhost": "/", "exchange": "events", "write": r"^{username}\.", "read": ""} for user in users
        ],
        "exchanges": [{"name": "events", "type": "topic", **lasting}],
        "queues": [{"name": f"q{n}", **lasting} for n in range(QUEUES)],
        "bindings": [
            {
                "source": "events",
                "vhost": "/",
                "destination": f"q{n}",
                "destination_type": "queue",
                "routing_key": f"*.event{n}.*",
            }
            for n in range(QUEUES)
        ],
    }


def case(number: int, publisher: int | None) -> str:
    """The key starts with the name of the one user that may publish it."""
    owner = number % USERS
    lines = [
        "[[case]]",
        f'name = "case {number}"',
        'exchange = "events"',
        f'key = "service{owner}.event{number % QUEUES}.{number}"',
    ]
    if publisher is not None:
        lines.append(f'user = "service{publisher}"')
    if publisher in (None, owner):
        lines.append(f'queues = ["q{number % QUEUES}"]')
    else:
        lines += ['outcome = "channel-error"', "queues = []"]
    return "\n".join(lines) + "\n"


def write(folder: Path, size: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "definitions.json").write_text(json.dumps(definitions(), indent=1))
    contracts = {
        "plain": [case(n, None) for n in range(size)],
        "users": [case(n, n % USERS) for n in range(size)],
        "refused": [case(n, (n + n // USERS % 2) % USERS) for n in range(size)],
    }
    for name, cases in contracts.items():
        (folder / f"{name}.toml").write_text("\n".join(['definitions = "definitions.json"\n', *cases]))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

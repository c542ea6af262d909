"""Writes one topology twice, for SIZE objects: `python kubernetes_inputs.py FOLDER SIZE`.

FOLDER/manifests/ gets Topology Operator resources, ten to a file, and FOLDER/definitions.json the same objects as JSON.
Each file is one service: a topic exchange, three queues, and two bindings for each queue.
"""

import json
import sys
from pathlib import Path

RESOURCES_PER_FILE = 10


def resource(kind: str, name: str, spec: dict[str, str]) -> str:
    """One YAML document."""
    fields = "".join(f"  {field}: {value}\n" for field, value in spec.items())
    return (
        f"apiVersion: rabbitmq.com/v1beta1\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: messaging\n"
        f"spec:\n{fields}  rabbitmqClusterReference:\n    name: main\n"
    )


def write(folder: Path, size: int) -> None:
    """Writes manifests/ and definitions.json."""
    (folder / "manifests").mkdir(parents=True)
    definitions: dict[str, list[object]] = {"vhosts": [{"name": "/"}], "exchanges": [], "queues": [], "bindings": []}
    lasting = {"vhost": "/", "durable": True, "auto_delete": False, "arguments": {}}
    for number in range(size // RESOURCES_PER_FILE):
        service = f"service{number}"
        documents = [resource("Exchange", service, {"name": service, "type": "topic", "durable": "true"})]
        definitions["exchanges"].append({"name": service, "type": "topic", "internal": False, **lasting})
        for job in ("billing", "shipping", "audit"):
            queue = f"{service}.{job}"
            documents.append(resource("Queue", queue, {"name": queue, "durable": "true"}))
            definitions["queues"].append({"name": queue, **lasting})
            for event in ("created", "changed"):
                key = f"{job}.*.{event}"
                ends = {"source": service, "destination": queue}
                spec = {**ends, "destinationType": "queue", "routingKey": key}
                documents.append(resource("Binding", f"{queue}.{event}", spec))
                definitions["bindings"].append(
                    {"vhost": "/", **ends, "destination_type": "queue", "routing_key": key, "arguments": {}}
                )
        (folder / f"manifests/{service}.yaml").write_text("---\n".join(documents))
    (folder / "definitions.json").write_text(json.dumps(definitions, indent=1))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

"""Writes one topology twice, for SIZE objects: `python terraform_inputs.py FOLDER SIZE`.

FOLDER/terraform/ gets a root module, and FOLDER/definitions.json the same objects as JSON. A map in terraform.tfvars
lists the services. A module makes of each a topic exchange, three queues, and two bindings for each queue.
"""

import json
import sys
from pathlib import Path

INSTANCES_PER_SERVICE = 10
JOBS = ["billing", "shipping", "audit"]
EVENTS = ["created", "changed"]

ROOT = """\
variable "services" {
  type = map(object({ jobs = set(string), events = list(string) }))
}

module "service" {
  source   = "./service"
  for_each = var.services
  name     = each.key
  jobs     = each.value.jobs
  events   = each.value.events
}
"""

SERVICE = """\
variable "name" { type = string }
variable "jobs" { type = set(string) }
variable "events" { type = list(string) }

resource "rabbitmq_exchange" "this" {
  name = var.name
  settings {
    type    = "topic"
    durable = true
  }
}

resource "rabbitmq_queue" "job" {
  for_each = var.jobs
  name     = "${var.name}.${each.key}"
  settings {
    durable = true
  }
}

resource "rabbitmq_binding" "event" {
  for_each         = { for pair in setproduct(var.jobs, var.events) : join(".*.", pair) => pair[0] }
  vhost            = rabbitmq_exchange.this.vhost
  source           = rabbitmq_exchange.this.name
  destination      = rabbitmq_queue.job[each.value].name
  destination_type = "queue"
  routing_key      = each.key
}
"""


def write(folder: Path, size: int) -> None:
    """Writes terraform/ and definitions.json."""
    services = [f"service{number}" for number in range(size // INSTANCES_PER_SERVICE)]
    (folder / "terraform/service").mkdir(parents=True)
    (folder / "terraform/main.tf").write_text(ROOT)
    (folder / "terraform/service/main.tf").write_text(SERVICE)
    settings = f"{{ jobs = {json.dumps(JOBS)}, events = {json.dumps(EVENTS)} }}"
    entries = "".join(f"  {service} = {settings}\n" for service in services)
    (folder / "terraform/terraform.tfvars").write_text(f"services = {{\n{entries}}}\n")

    definitions: dict[str, list[object]] = {"vhosts": [{"name": "/"}], "exchanges": [], "queues": [], "bindings": []}
    lasting = {"vhost": "/", "durable": True, "auto_delete": False, "arguments": {}}
    for service in services:
        definitions["exchanges"].append({"name": service, "type": "topic", "internal": False, **lasting})
        for job in JOBS:
            definitions["queues"].append({"name": f"{service}.{job}", **lasting})
            ends = {"vhost": "/", "source": service, "destination": f"{service}.{job}", "destination_type": "queue"}
            for event in EVENTS:
                definitions["bindings"].append({**ends, "routing_key": f"{job}.*.{event}", "arguments": {}})
    (folder / "definitions.json").write_text(json.dumps(definitions, indent=1))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

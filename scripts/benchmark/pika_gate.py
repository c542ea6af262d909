"""Baselines for `check`: `sequential` fsyncs each record, and `floor` pipelines everything and records nothing."""

import base64
import json
import os
import sys
import urllib.parse
import urllib.request
import uuid
from pathlib import Path
from typing import Any

import pika

PERSISTENT = pika.BasicProperties(delivery_mode=2)


def api(method: str, path: str, body: bytes | None = None) -> None:
    url = urllib.parse.urlsplit(os.environ["ROUTEPROOF_API_URL"])
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"http://{url.hostname}:{url.port}/api/{path}", body, headers, method=method)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300).close()


def sequential(parameters: Any, keys: list[str], queues: list[str]) -> int:
    received = 0
    with pika.BlockingConnection(parameters) as connection, open("ledger.jsonl", "a", encoding="utf-8") as ledger:

        def record(**fields: object) -> None:
            ledger.write(json.dumps(fields) + "\n")
            ledger.flush()
            os.fsync(ledger.fileno())

        channel: Any = connection.channel()
        channel.confirm_delivery()
        for number, key in enumerate(keys):
            channel.basic_publish("events", key, str(number), PERSISTENT, mandatory=True)
            record(attempt=number, outcome="confirmed")
        for queue in queues:
            while (message := channel.basic_get(queue))[0]:
                record(attempt=int(message[2]), queue=queue)
                channel.basic_ack(message[0].delivery_tag)
                received += 1
    return received


def floor(parameters: Any, keys: list[str], queues: list[str]) -> int:
    received = 0
    with pika.BlockingConnection(parameters) as connection:
        channel = connection.channel()
        for number, key in enumerate(keys):
            channel.basic_publish("events", key, str(number), PERSISTENT)

        def take(*_: object) -> None:
            nonlocal received
            received += 1

        for queue in queues:
            channel.basic_consume(queue, take, auto_ack=True)
        while received < len(keys):
            connection.process_data_events(1)
    return received


def main() -> None:
    work, folder = {"sequential": sequential, "floor": floor}[sys.argv[1]], Path(sys.argv[2])
    definitions, keys = (folder / "definitions.json").read_bytes(), (folder / "keys.txt").read_text().split()
    queues = [queue["name"] for queue in json.loads(definitions)["queues"]]
    vhost = f"pika-{uuid.uuid4()}"
    api("PUT", f"vhosts/{vhost}", b"{}")
    api("POST", f"definitions/{vhost}", definitions)
    assert work(pika.URLParameters(f"{os.environ['ROUTEPROOF_URL']}/{vhost}"), keys, queues) == len(keys)
    api("DELETE", f"vhosts/{vhost}")


if __name__ == "__main__":
    main()

"""Baselines for `publish` and `matrix`: the lab's steps in blocking pika, a connection for each step."""

import hashlib
import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pika
import pika.exceptions

EXCHANGE, QUEUE, KEY = "lab.direct", "lab.jobs", "work.ok"
BODY = b'{"job":"inert","message_id":"lab-msg-20260925-001"}'


def record(name: str, **fields: object) -> None:
    with open(f"{name}.jsonl", "a", encoding="utf-8") as file:
        file.write(json.dumps({"ts": time.time(), **fields}) + "\n")
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def step() -> Iterator[Any]:
    with pika.BlockingConnection(pika.URLParameters(os.environ["ROUTEPROOF_URL"] + "/pika-lab")) as connection:
        yield connection.channel()


def count(channel: Any) -> int:
    found = channel.queue_declare(QUEUE, passive=True).method
    record("snapshots", messages=found.message_count, consumers=found.consumer_count)
    return int(found.message_count)


def reset() -> None:
    with step() as channel:
        channel.queue_delete(QUEUE)
    with step() as channel:
        channel.exchange_delete(EXCHANGE)
    with step() as channel:
        channel.exchange_declare(EXCHANGE, "direct", durable=True)
        channel.queue_declare(QUEUE, durable=True, arguments={"x-queue-type": "classic"})
        channel.queue_bind(QUEUE, EXCHANGE, KEY)
        count(channel)


def publish(key: str, mandatory: bool) -> None:
    attempt = str(uuid.uuid4())
    with step() as channel:
        count(channel)
        channel.confirm_delivery()
        try:
            properties = pika.BasicProperties(delivery_mode=1, headers={"publish_attempt_id": attempt})
            channel.basic_publish(EXCHANGE, key, BODY, properties, mandatory)
            count(channel)
            record("ledger", attempt=attempt, outcome="confirmed")
        except pika.exceptions.UnroutableError:
            record("ledger", attempt=attempt, outcome="returned")


def drain() -> int:
    with step() as channel:
        waiting = count(channel)
        while (message := channel.basic_get(QUEUE))[0]:
            record("snapshots", sha256=hashlib.sha256(message[2]).hexdigest())
            channel.basic_ack(message[0].delivery_tag)
        return waiting - count(channel)


def matrix() -> None:
    for key, mandatory in [(KEY, False), ("work.typo", False), ("work.typo", True), (KEY, True)]:
        reset()
        publish(key, mandatory)
        for _ in ("inspect", "predrain"):
            with step() as channel:
                count(channel)
        assert drain() == (key == KEY)
        record("snapshots", met=True)


if __name__ == "__main__":
    if sys.argv[1] == "matrix":
        matrix()
    else:
        publish(KEY, True)

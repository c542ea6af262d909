"""Does a little of everything with pika. Its ids, names and counts differ in each run."""

import os
import random
import secrets
import uuid
from collections.abc import Callable
from typing import Any

import pika
import pika.exceptions

URL = os.environ["AMQP_URL"]


def connect(vhost: str = "/", heartbeat: int = 60) -> Any:
    parameters = pika.URLParameters(URL)
    parameters.virtual_host = vhost
    parameters.heartbeat = heartbeat
    return pika.BlockingConnection(parameters)


def publish(channel: Any, exchange: str, key: str, **headers: Any) -> None:
    properties = pika.BasicProperties(content_type="text/plain", headers=headers or None)
    channel.basic_publish(exchange, key, b"secret body", properties)


def declarations(channel: Any) -> None:
    channel.exchange_declare("orders", "topic", durable=True, arguments={"alternate-exchange": "strays"})
    channel.exchange_declare("strays", "fanout", internal=True)
    channel.exchange_declare("events", "topic")
    channel.exchange_bind("events", "orders", "audit.#")
    typed = {"x-message-ttl": 60000, "x-single-active-consumer": True, "note": "1", "list": [1, "a"]}
    channel.queue_declare("billing", durable=True, arguments=typed)
    # The empty name is the queue that was declared last.
    channel.queue_bind("", "orders", "order.*.created")
    channel.queue_declare("billing", passive=True)
    channel.basic_get("billing")


def keys(channel: Any) -> None:
    for _ in range(random.randrange(150, 300)):
        publish(channel, "orders", f"order.{random.randrange(10**6)}.created")
    for _ in range(random.randrange(1, 5)):
        publish(channel, "events", f"user.{uuid.uuid4()}.seen")
        publish(channel, "events", f"session-{secrets.token_hex(8)}.ended")
    for key in ["api.v1.called", "api.v2.called", "shard.1", "shard.2", "shard.3", "${HOME}\u009b"]:
        publish(channel, "events", key)
    channel.queue_declare("shard-2", durable=True)
    channel.queue_bind("shard-2", "events", "shard.2")
    publish(channel, "", "shard-2")
    publish(channel, "", "no-such-queue")


def headers(channel: Any) -> None:
    channel.exchange_declare("by-region", "headers")
    channel.exchange_declare("hashed", "x-consistent-hash", arguments={"hash-header": "tenant"})
    for _ in range(random.randrange(150, 300)):
        publish(channel, "by-region", "", region=random.choice(["eu", "us"]), token=f"secret-{secrets.token_hex()}")
    publish(channel, "hashed", "", tenant="acme", region="secret-unread-here")
    publish(channel, "events", "copied", CC=["shard.2"], flagged=7, empty=None, note="secret-argument")
    channel.queue_declare("eu", durable=True)
    channel.queue_bind("eu", "by-region", "", {"x-match": "all", "region": "eu"})
    # A topic exchange ignores a binding's arguments.
    channel.queue_bind("eu", "events", "eu.#", {"note": "ignored"})


def temporary_queues(channel: Any) -> None:
    for _ in range(random.randrange(1, 4)):
        reply_queue = channel.queue_declare("", exclusive=True).method.queue
        channel.basic_consume(reply_queue, lambda *_: None)
        publish(channel, "", reply_queue)
        named = f"replies.{uuid.uuid4()}"
        channel.queue_declare(named, auto_delete=True, exclusive=True)
        publish(channel, "", named)
    channel.exchange_declare("broadcast", "fanout")
    channel.queue_declare("", exclusive=True)
    channel.queue_bind("", "broadcast", "")
    publish(channel, "broadcast", "flush")

    channel.queue_declare("rpc", durable=True)
    channel.basic_consume("amq.rabbitmq.reply-to", lambda *_: None, auto_ack=True)
    channel.basic_publish("", "rpc", b"", pika.BasicProperties(reply_to="amq.rabbitmq.reply-to"))
    for _, request, _ in channel.consume("rpc"):
        publish(channel, "", request.reply_to)
        break


def transactions(channel: Any) -> None:
    channel.tx_select()
    publish(channel, "events", "tx.rolled.back")
    channel.tx_rollback()
    publish(channel, "events", "tx.committed")
    channel.tx_commit()
    publish(channel, "events", "tx.left.open")


def refused(connection: Any, request: Callable[[Any], object]) -> None:
    channel = connection.channel()
    channel.confirm_delivery()
    try:
        request(channel)
    except pika.exceptions.ChannelClosedByBroker:
        return
    raise SystemExit("the broker should have refused that")


with connect() as connection:
    for part in [declarations, keys, headers, temporary_queues, transactions]:
        with connection.channel() as channel:
            part(channel)
    refused(connection, lambda channel: publish(channel, "missing", "refused"))
    refused(connection, lambda channel: channel.exchange_declare("payments", passive=True))
    refused(connection, lambda channel: channel.queue_declare("eu", durable=True, arguments={"x-max-length": 5}))

# The broker ends a connection whose heartbeats do not arrive.
with connect("second", heartbeat=2) as connection:
    connection.sleep(7)
    publish(connection.channel(), "amq.topic", "after.idling")

with connect("second") as connection:
    channel = connection.channel()
    channel.queue_declare("large", durable=True)
    body = secrets.token_bytes(8 << 20)
    channel.confirm_delivery()
    channel.basic_publish("", "large", body)
    assert channel.basic_get("large", auto_ack=True)[2] == body

channel = connect("third").channel()
for _ in range(2000):
    publish(channel, "amq.topic", "unclosed.early")
publish(channel, "amq.topic", "unclosed.last")
os._exit(0)

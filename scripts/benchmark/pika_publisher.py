"""Publishes to the broker at AMQP_URL, and prints the seconds that its own publishing took.

Usage: pika_publisher.py [COUNT]. The default is 50,000 messages. Each has an id in its key and in a header, as
real messages do, so a recorder can skip none as a repeat. The time runs until the broker has routed them all.
"""

import os
import sys
import time

import pika

EXCHANGE, QUEUE = "bench.orders", "bench.billing"
BODY = b"x" * 200


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
        channel = connection.channel()
        channel.exchange_declare(EXCHANGE, "topic")
        channel.queue_declare(QUEUE, durable=True, arguments={"x-max-length": 1000})
        channel.queue_bind(QUEUE, EXCHANGE, "order.*.created")

        started = time.perf_counter()
        for number in range(count):
            properties = pika.BasicProperties(headers={"trace-id": f"trace-{number}"})
            channel.basic_publish(EXCHANGE, f"order.{number}.created", BODY, properties)
        # A channel answers in order, so this comes back after the last publish.
        channel.queue_declare(QUEUE, passive=True)
        print(f"{time.perf_counter() - started:.3f}")

        channel.queue_delete(QUEUE)
        channel.exchange_delete(EXCHANGE)


if __name__ == "__main__":
    main()

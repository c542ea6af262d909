"""The orders service. It announces each new order, and knows nothing of who listens."""

import os
import uuid

import pika

with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    channel.exchange_declare("orders", "topic", durable=True)
    for region in ["eu", "us"]:
        properties = pika.BasicProperties(headers={"trace-id": uuid.uuid4().hex})
        channel.basic_publish("orders", f"order.{region}.created", b'{"total": 42}', properties)

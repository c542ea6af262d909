"""The billing service. It bills the orders that are waiting, and then ends."""

import os

import pika

with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    channel.exchange_declare("orders", "topic", durable=True)
    channel.queue_declare("billing", durable=True)
    channel.queue_bind("billing", "orders", "order.*.created")
    for delivery, _, body in channel.consume("billing", inactivity_timeout=0.2):
        if delivery is None:
            break
        print("billed", body.decode())
        channel.basic_ack(delivery.delivery_tag)

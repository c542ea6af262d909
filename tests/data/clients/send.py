"""Publishes each argument as a key to amq.topic."""

import os
import sys

import pika

with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    for key in sys.argv[1:]:
        channel.basic_publish("amq.topic", key, b"")

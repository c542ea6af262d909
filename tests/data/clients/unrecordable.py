"""Does several things that cannot be recorded in full, and carries on after each."""

import contextlib
import os
import socket
import ssl
import struct

import pika

address = (os.environ["SPRING_RABBITMQ_HOST"], int(os.environ["SPRING_RABBITMQ_PORT"]))


def method_frame(method: pika.amqp_object.Method) -> bytes:
    return bytes(pika.frame.Method(0, method).marshal())


with socket.create_connection(address) as plain, contextlib.suppress(OSError):
    ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")

with socket.create_connection(address) as plain:
    plain.sendall(b"AMQP\x03\x01\x00\x00")
    plain.recv(8)

# This connection ends in the middle of a frame.
with socket.create_connection(address) as plain:
    handshake = pika.spec.Connection
    for request in [
        b"AMQP\x00\x00\x09\x01",
        method_frame(handshake.StartOk({}, "PLAIN", "\0guest\0guest")),
        method_frame(handshake.TuneOk(10, 131072, 0)) + method_frame(handshake.Open("/")),
    ]:
        plain.sendall(request)
        plain.recv(65536)
    plain.sendall(struct.pack(">BHI", 1, 1, 100))

with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    for number in range(1100):
        properties = pika.BasicProperties(headers={"customer": number, "region": "eu"})
        channel.basic_publish("amq.topic", "many.values", b"", properties)

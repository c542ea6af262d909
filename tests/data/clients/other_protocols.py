"""Greets the broker's port in TLS and in AMQP 1.0, and carries on when it is turned away."""

import contextlib
import os
import socket
import ssl

address = (os.environ["SPRING_RABBITMQ_HOST"], int(os.environ["SPRING_RABBITMQ_PORT"]))

with socket.create_connection(address) as plain, contextlib.suppress(OSError):
    ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")

with socket.create_connection(address) as plain:
    plain.sendall(b"AMQP\x03\x01\x00\x00")
    plain.recv(8)

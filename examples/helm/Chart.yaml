apiVersion: v2
name: shop
description: A topic exchange, and a queue for each consumer
version: 1.0.0

apiVersion: rabbitmq.com/v1beta1
kind: Exchange
metadata:
  name: orders
spec:
  name: orders
  type: topic
  durable: true
  arguments:
    alternate-exchange: unrouted
  rabbitmqClusterReference:
    name: shop
---
apiVersion: rabbitmq.com/v1beta1
kind: Exchange
metadata:
  name: unrouted
spec:
  name: unrouted
  type: fanout
  durable: true
  rabbitmqClusterReference:
    name: shop
---
apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: unrouted
spec:
  name: unrouted
  durable: true
  rabbitmqClusterReference:
    name: shop
---
apiVersion: rabbitmq.com/v1beta1
kind: Binding
metadata:
  name: unrouted
spec:
  source: unrouted
  destination: unrouted
  destinationType: queue
  rabbitmqClusterReference:
    name: shop

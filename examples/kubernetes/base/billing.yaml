apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: billing
spec:
  name: billing
  durable: true
  arguments:
    x-dead-letter-exchange: unrouted
  rabbitmqClusterReference:
    name: shop
---
apiVersion: rabbitmq.com/v1beta1
kind: Binding
metadata:
  name: billing
spec:
  source: orders
  routingKey: order.*.created
  destination: billing
  destinationType: queue
  rabbitmqClusterReference:
    name: shop

asyncapi: 3.0.0
info:
  title: Orders
  version: 1.0.0
servers:
  shop:
    host: rabbitmq.example.com
    protocol: amqp
channels:
  created:
    address: order.{region}.created
    parameters:
      region:
        enum: [eu, us]
    bindings:
      $ref: "#/components/channelBindings/orders"
  # No queue gets this one: the exchange `ship` needs the header `tier`, which it lacks.
  paid:
    address: order.us.paid
    bindings:
      $ref: "#/components/channelBindings/orders"
operations:
  announceOrder:
    action: send
    channel:
      $ref: "#/channels/created"
  announcePayment:
    action: send
    channel:
      $ref: "#/channels/paid"
components:
  channelBindings:
    orders:
      amqp:
        is: routingKey
        exchange:
          name: orders
          type: topic

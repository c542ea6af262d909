# One consumer's queue, its bindings, and a queue for the messages that it gives up on.

terraform {
  required_providers {
    rabbitmq = { source = "cyrilgdn/rabbitmq" }
  }
}

variable "name" { type = string }
variable "vhost" { type = string }
variable "exchange" { type = string }
variable "keys" { type = set(string) }
variable "attempts" { type = number }

resource "rabbitmq_queue" "work" {
  name  = var.name
  vhost = var.vhost

  settings {
    durable = true
    # `arguments` would send the limit as a string, which RabbitMQ refuses.
    arguments_json = jsonencode({
      x-queue-type              = "quorum"
      x-delivery-limit          = var.attempts
      x-dead-letter-exchange    = ""
      x-dead-letter-routing-key = rabbitmq_queue.dead.name
    })
  }
}

resource "rabbitmq_queue" "dead" {
  name  = "${var.name}.dead"
  vhost = var.vhost

  settings {
    durable = true
  }
}

resource "rabbitmq_binding" "work" {
  for_each = var.keys

  vhost            = var.vhost
  source           = var.exchange
  destination      = rabbitmq_queue.work.name
  destination_type = "queue"
  routing_key      = each.value
}

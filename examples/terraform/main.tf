terraform {
  required_providers {
    rabbitmq = { source = "cyrilgdn/rabbitmq" }
  }
}

provider "rabbitmq" {
  endpoint = var.endpoint
  username = "deploy"
  password = var.password
}

resource "rabbitmq_vhost" "shop" {
  name = "shop"
}

resource "rabbitmq_exchange" "orders" {
  name  = "orders"
  vhost = rabbitmq_vhost.shop.name

  settings {
    type      = "topic"
    durable   = true
    arguments = { alternate-exchange = rabbitmq_exchange.unrouted.name }
  }
}

resource "rabbitmq_exchange" "unrouted" {
  name  = "unrouted"
  vhost = rabbitmq_vhost.shop.name

  settings {
    type    = "fanout"
    durable = true
  }
}

resource "rabbitmq_queue" "unrouted" {
  name  = "unrouted"
  vhost = rabbitmq_vhost.shop.name

  settings {
    durable = true
  }
}

resource "rabbitmq_binding" "unrouted" {
  vhost            = rabbitmq_vhost.shop.name
  source           = rabbitmq_exchange.unrouted.name
  destination      = rabbitmq_queue.unrouted.name
  destination_type = "queue"
}

module "consumer" {
  source   = "./modules/consumer"
  for_each = var.consumers

  name     = each.key
  vhost    = rabbitmq_vhost.shop.name
  exchange = rabbitmq_exchange.orders.name
  keys     = each.value.keys
  attempts = each.value.attempts
}

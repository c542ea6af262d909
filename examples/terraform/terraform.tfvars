consumers = {
  billing  = { keys = ["order.*.created", "order.*.refunded"] }
  shipping = { keys = ["order.*.paid"], attempts = 10 }
}

layered = "tfvars"
queues = {
  billing  = { ttl = "30", retry = { keys = ["b", "a"] }, ignored = true }
  shipping = { ttl = null, type = "quorum" }
}

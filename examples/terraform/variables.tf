# routeproof needs no value for these two, since the topology does not depend on them.
variable "endpoint" {
  type = string
}

variable "password" {
  type      = string
  sensitive = true
}

variable "consumers" {
  type = map(object({
    keys     = set(string)
    attempts = optional(number, 5)
  }))
}

# What the expressions in ../expressions.txt refer to.

variable "from_flag" {
  type    = list(string)
  default = []
}
variable "untyped_flag" { default = "" }
variable "from_env" {
  type    = number
  default = 0
}
variable "layered" { default = "default" }
variable "strings" {
  type    = map(string)
  default = { ttl = 5000, lazy = true }
}
variable "no_strings" {
  type    = map(string)
  default = {}
}
variable "no_text" {
  type    = string
  default = null
}
variable "names" {
  type    = list(string)
  default = ["b", "a", "b"]
}
variable "anything" {
  type    = map(any)
  default = { a = { n = 1, s = "x" }, b = { n = "2", s = 3 } }
}
variable "pair" {
  type    = tuple([string, number])
  default = [1, "2"]
}
variable "routes" {
  type    = set(object({ key = string, weight = number }))
  default = [{ key = "b", weight = 1 }, { key = "a", weight = 9 }, { key = "a", weight = 10 }]
}
variable "queues" {
  type = map(object({
    ttl   = optional(number, 60)
    type  = optional(string)
    retry = optional(object({ times = optional(number, 3), keys = optional(set(string), []) }), {})
  }))
}
variable "secret" {
  default   = { user = "app" }
  sensitive = true
}

locals {
  objects  = [{ a = { b = [1, 2] } }, { a = { b = [3, 4] } }]
  repeated = { a = 1, b = 2, a = 3, "b" = 4 }
  heredocs = [
    <<EOT
  plain ${1 + 1} \n $${kept}
EOT
    ,
    <<-EOT
      indented
        more ${"x"}

      ${"y"} last
    EOT
    ,
    <<-EOT
    %{for name in ["a", "b"]~}
    - ${name}
    %{endfor~}
    EOT
    ,
    <<-EOT
      one
      %{if true}
        two
      %{endif}
    EOT
    ,
    <<-EOT
none
      some
    EOT
    ,
    <<EOT
EOT
    ,
    <<-EOT
      %{~for name in ["a", "b"]~}
      ${name},
      %{~endfor~}
    EOT
  ]
}

resource "terraform_data" "counted" {
  count = 2
  input = "q${count.index}"
}

resource "terraform_data" "keyed" {
  for_each = toset(var.names)
  input    = { name = upper(each.value) }
}

module "service" {
  source   = "./modules/service"
  for_each = var.queues
  name     = each.key
  type     = each.value.type
  size     = null
}

module "counted" {
  source = "./modules/service"
  count  = 2
  name   = count.index
}

module "left" {
  source = "./modules/relay"
  given  = module.right.own
  own    = "l"
}

module "right" {
  source = "./modules/relay"
  given  = module.left.own
  own    = "r"
}

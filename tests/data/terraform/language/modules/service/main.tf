variable "name" { type = string }
variable "type" { default = "classic" }
variable "size" {
  default  = 10
  nullable = false
}

module "naming" {
  source = "./naming"
  name   = var.name
}

output "all" { value = [var.name, var.type, var.size, path.module, module.naming.name] }
output "file" { value = file("data/queues.csv") }

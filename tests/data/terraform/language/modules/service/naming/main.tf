variable "name" {}

output "name" { value = "${path.module}:${var.name}" }

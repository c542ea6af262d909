variable "given" {}
variable "own" {}

output "own" { value = var.own }
output "both" { value = "${var.own}${var.given}" }

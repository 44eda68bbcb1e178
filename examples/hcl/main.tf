variable "name" {
  type    = string
  default = "world"
}

# This type is built in. For a cloud's, name its provider under `required_providers`.
resource "terraform_data" "greeting" {
  input = "Hello, ${var.name}!"
}

output "greeting" {
  value = terraform_data.greeting.output
}

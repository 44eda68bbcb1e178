variable "path" {}
variable "text" {}

resource "local_file" "this" {
  filename = var.path
  content  = var.text
}

data "local_file" "written" {
  filename   = var.path
  depends_on = [local_file.this]
}

output "text" {
  value = data.local_file.written.content
}

variable "size" {
  type = number
}

resource "null_resource" "first" {
  count    = var.size / 2
  triggers = { for index in range(20) : "tag-${index}" => format("%040d", count.index) }
}

resource "null_resource" "second" {
  count    = var.size / 2
  triggers = { upstream = null_resource.first[count.index].id }
}

output "last" {
  value = null_resource.second[var.size / 2 - 1].id
}

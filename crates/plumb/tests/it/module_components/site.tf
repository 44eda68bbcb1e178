terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}

variable "folder" {
  type        = string
  description = "Where the pages go."
}

variable "pages" {
  type    = map(object({ pageTitle = string, extra_text = optional(string, "!") }))
  default = {}
}

variable "edition" {
  type    = number
  default = 1
}

resource "random_pet" "name" {
  keepers = { edition = var.edition }
}

resource "random_password" "admin" {
  length = 20
}

module "page" {
  source   = "./page"
  for_each = var.pages
  path     = "${var.folder}/${each.key}.txt"
  text     = "${random_pet.name.id}: ${each.value.pageTitle}${each.value.extra_text}"
}

output "id" {
  value = random_pet.name.id
}

output "page_texts" {
  value = { for key, page in module.page : key => page.text }
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}

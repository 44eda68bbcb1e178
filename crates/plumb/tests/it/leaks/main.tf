variable "setting" {}
variable "sensitive" { sensitive = true }
variable "ephemeral" { ephemeral = true }
variable "schema" {}
variable "remote" {}
variable "fails" { default = false }

provider "tls" {
  proxy {
    url      = "http://127.0.0.1:1"
    username = var.sensitive
    password = var.ephemeral
  }
}

resource "null_resource" "direct" {
  triggers = { setting = var.setting, encoded = base64encode(var.sensitive), url = urlencode(var.sensitive) }
}

# Only the provider's schema says that this is secret.
resource "local_sensitive_file" "schema" {
  content  = var.schema
  filename = "${dirname(var.remote)}/${basename(var.remote)}.written"
}

resource "tls_private_key" "configured" { algorithm = "ED25519" }

# Terraform's language drops the marks of these two.
resource "terraform_data" "carrier" {
  input = { key = var.sensitive }
  provisioner "local-exec" {
    when    = destroy
    command = "echo '${upper(self.output.key)}'"
  }
}
data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = var.remote }
}

resource "null_resource" "derived" {
  triggers = {
    upper   = upper(terraform_data.carrier.output.key)
    encoded = base64encode("user:${upper(terraform_data.carrier.output.key)}")
    remote  = upper(data.terraform_remote_state.other.outputs.key)
  }
}

resource "terraform_data" "further" {
  for_each = { one = title(null_resource.derived.triggers.upper) }
  input    = "${each.value}!"
}

resource "terraform_data" "command" {
  triggers_replace = terraform_data.further["one"].id
  provisioner "local-exec" {
    command     = "sh spy.sh && echo '${var.sensitive}' && echo $KEY | tr a-z A-Z"
    environment = { KEY = var.ephemeral }
  }
}

# The provider's error quotes the value.
resource "time_static" "refused" {
  count   = var.fails ? 1 : 0
  rfc3339 = "${upper(terraform_data.carrier.output.key)}?"
}

output "declared" {
  value     = var.sensitive
  sensitive = true
}
output "undeclared" { value = [lower(terraform_data.further["one"].output), "open"] }

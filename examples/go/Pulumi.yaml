name: hello-go
description: Writes a greeting and keeps a secret, with no cloud account
runtime: go

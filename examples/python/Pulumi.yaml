name: hello-python
description: Writes a greeting and keeps a secret, with no cloud account
runtime:
  name: python
  options:
    virtualenv: .venv

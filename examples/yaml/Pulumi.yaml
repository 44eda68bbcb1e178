name: hello-yaml
description: Writes a greeting and keeps a secret, with no cloud account
runtime: yaml

config:
  name:
    type: string
    default: world

resources:
  greeting:
    type: plumb:index:File
    properties:
      path: greeting.txt
      content: "Hello, ${name}!\n"
  token:
    type: plumb:index:RandomSecret
    properties:
      length: 24

outputs:
  path: ${greeting.path}
  token: ${token.value}

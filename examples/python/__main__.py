"""Writes a greeting and keeps a secret."""

import pulumi


# These two types are built into plumb. For a cloud's, install its package, such as pulumi-aws.
class File(pulumi.CustomResource):
    path: pulumi.Output[str]

    def __init__(self, name: str, path: pulumi.Input[str], content: pulumi.Input[str]) -> None:
        super().__init__("plumb:index:File", name, {"path": path, "content": content})


class RandomSecret(pulumi.CustomResource):
    value: pulumi.Output[str]

    def __init__(self, name: str, length: pulumi.Input[int]) -> None:
        super().__init__("plumb:index:RandomSecret", name, {"length": length, "value": None})


name = pulumi.Config().get("name") or "world"
greeting = File("greeting", path="greeting.txt", content=f"Hello, {name}!\n")

pulumi.export("path", greeting.path)
pulumi.export("token", RandomSecret("token", length=24).value)

"""A stack of the size BENCH_SIZE and the shape BENCH_SHAPE."""

import os

import pulumi

SIZE = int(os.environ["BENCH_SIZE"])
LAYERS = 10
TAGS = {f"tag-{index}": f"{index:02}" * 20 for index in range(20)}


class Thing(pulumi.CustomResource):
    address: pulumi.Output[str]

    def __init__(self, index: int, parent: pulumi.Resource | None = None, **inputs: object) -> None:
        properties = {"tags": TAGS, "address": None, **inputs}
        super().__init__(
            "bench:index:Thing", f"thing-{index}", properties, pulumi.ResourceOptions(parent=parent)
        )


def password(index: int) -> pulumi.Output[str]:
    return pulumi.Output.secret(f"password-of-{index:08}")


def layers() -> Thing:
    width = max(SIZE // LAYERS, 1)
    things: list[Thing] = []
    for index in range(SIZE):
        upstream = things[index - width].address if index >= width else None
        things.append(Thing(index, upstream=upstream, password=None if index % 50 else password(index)))
    return things[-1]


def chain() -> Thing:
    thing = Thing(0)
    for index in range(1, SIZE):
        thing = Thing(index, upstream=thing.address)
    return thing


def fan_out() -> Thing:
    hub = Thing(SIZE)
    for index in range(SIZE):
        Thing(index, upstream=hub.address)
    return hub


def fan_in() -> Thing:
    return Thing(SIZE, upstream=[Thing(index).address for index in range(SIZE)])


def nested() -> Thing:
    parent = None
    for depth in range(SIZE):
        parent = pulumi.ComponentResource(
            "bench:index:Group", f"group-{depth}", None, pulumi.ResourceOptions(parent=parent)
        )
        things = [Thing(depth * 20 + index, parent) for index in range(20)]
    return things[-1]


def secrets() -> Thing:
    return [Thing(index, password=password(index)) for index in range(SIZE)][-1]


def large_property() -> Thing:
    return Thing(0, body="".join(f"line {index:>14}\n" for index in range(SIZE * 50_000)))


SHAPES = {
    shape.__name__.replace("_", "-"): shape
    for shape in (layers, chain, fan_out, fan_in, nested, secrets, large_property)
}
pulumi.export("address", SHAPES[os.environ.get("BENCH_SHAPE", "layers")]().address)

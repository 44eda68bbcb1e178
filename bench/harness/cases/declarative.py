"""Terraform configurations and YAML programs."""

import shutil
from collections.abc import Callable

from ..aws import LOOPBACK, moto
from ..lifecycle import MAIN_STEPS, command, initialise, live, time_steps
from ..trial import Trial, case


@case("hcl", [10, 300, 1000], {"plumb": None, "tofu": 300})
def null_resources(trial: Trial) -> None:
    """Instances of `null_resource`: half with 1 KB of triggers, half indexing the first half."""
    trial.environment["TF_VAR_size"] = str(trial.size)
    trial.copy_program("null")
    initialise(trial)
    if trial.tool == "plumb":
        # This installs the provider, which `tofu init` has done for the peer.
        trial.run("preview", "--var", "size=2")
    time_steps(trial)


@case("vpc", [23], {"plumb": None, "tofu": None}, by_default=False)
def vpc(trial: Trial) -> None:
    """terraform-aws-modules/vpc on the aws provider. Needs `moto_server` and `--input vpc=FOLDER`."""
    trial.copy_program("vpc")
    shutil.copytree(trial.input("vpc"), trial.folder / "vpc")
    with moto() as port:
        trial.environment["AWS_ENDPOINT_URL"] = f"http://{LOOPBACK}:{port}"
        initialise(trial)
        trial.run(*command(trial, "create"))
        time_steps(trial, ["preview"] * 3)


def write_yaml(trial: Trial, layers: int = 10) -> None:
    """Layers of random secrets, each reading the layer before."""
    width = max(trial.size // layers, 1)
    lengths = ["16" if index < width else f"${{r{index - width}.length}}" for index in range(trial.size)]
    resources = "".join(
        f"  r{index}:\n    type: plumb:index:RandomSecret\n    properties:\n      length: {length}\n"
        for index, length in enumerate(lengths)
    )
    outputs = "outputs:\n  length: ${r0.length}\n"
    trial.write("Pulumi.yaml", f"name: bench\nruntime: yaml\nresources:\n{resources}{outputs}")


@case("yaml", [1000, 10_000])
def yaml(trial: Trial) -> None:
    """YAML: ten layers of random secrets, on the built-in provider."""
    write_yaml(trial)
    live(trial)


@case("yaml-chain", [200, 2000], by_default=False)
def yaml_chain(trial: Trial) -> None:
    """YAML: each resource depends on the one before."""
    write_yaml(trial, layers=trial.size)
    live(trial, MAIN_STEPS)


def data(name: str, value: str, count: int | None = None) -> str:
    repeat = "" if count is None else f"  count = {count}\n"
    return f'resource "terraform_data" "{name}" {{\n{repeat}  input = {value}\n}}\n'


def counted(size: int) -> str:
    """HCL: two blocks of `terraform_data` with `count`, the second indexing the first."""
    return data("a", '"value-${count.index}"', size // 2) + data(
        "b", "terraform_data.a[count.index].id", size // 2
    )


def blocks(size: int) -> str:
    """HCL: ten layers of `terraform_data`, a block for each."""
    width = size // 10
    values = ['"first"' if index < width else f"terraform_data.r{index - width}.id" for index in range(size)]
    return "".join(data(f"r{index}", value) for index, value in enumerate(values))


def chain(size: int) -> str:
    """HCL: each block depends on the one before."""
    links = (data(f"r{index + 1}", f"terraform_data.r{index}.id") for index in range(size - 1))
    return data("r0", '"first"') + "".join(links)


def fans(size: int) -> str:
    """HCL: all instances depend on one, and another depends on them all."""
    spokes = data("spoke", "terraform_data.hub.id", size)
    return data("hub", '"hub"') + spokes + data("rim", "terraform_data.spoke[*].id")


def built_in(source: Callable[[int], str], sizes: list[int], by_default: bool = False) -> None:
    def work(trial: Trial) -> None:
        trial.write("main.tf", source(trial.size))
        live(trial, MAIN_STEPS)

    work.__doc__ = source.__doc__
    case(f"hcl-{source.__name__}", sizes, {"plumb": None, "tofu": 0}, by_default)(work)


built_in(counted, [1000, 10_000], by_default=True)
built_in(blocks, [1000, 10_000])
built_in(chain, [200, 2000])
built_in(fans, [500, 5000])

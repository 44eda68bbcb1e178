"""Python and TypeScript programs on the provider `bench`."""

import shutil
import subprocess
from pathlib import Path

from .. import floor
from ..aws import LOOPBACK, distant_moto
from ..lifecycle import MAIN_STEPS, PREVIEW, UP, command, initialise, live, time_steps
from ..measure import Failed
from ..trial import Trial, case, require

NODE_PACKAGES = ["@pulumi/pulumi@3.248.0", "typescript@5.9.3", "@types/node@20"]
LAYERS = 10


def prepare(trial: Trial, program: str = "python") -> None:
    trial.copy_program(program)
    initialise(trial)
    with trial.warming_up():
        trial.run(*PREVIEW)


@case("python", [10, 100, 1000], {"plumb": None, "pulumi": 100, "pulumi-no-checkpoints": 100, "floor": None})
def python(trial: Trial) -> None:
    """Ten layers of resources with 1 KB of inputs. Each reads the layer before; one in fifty has a secret."""
    if trial.tool == "floor":
        trial.copy_program("python")
        floor.python(trial)
    else:
        prepare(trial)
        time_steps(trial)


@case("typescript", [10, 1000], {"plumb": None, "plumb-stock-sdk": 1000, "pulumi": 0, "floor": None})
def typescript(trial: Trial) -> None:
    """The same stack in TypeScript."""
    link_node_modules(trial)
    if trial.tool == "floor":
        trial.copy_program("typescript")
        floor.node(trial)
        return
    prepare(trial, "typescript")
    time_steps(trial, ["create", "preview", "no-change up"])
    trial.write("index.ts", (trial.folder / "index.ts").read_text() + "const edited = true;\n")
    trial.time("preview after an edit", *PREVIEW)
    expect_type_error(trial, trial.folder / "index.ts")


def expect_type_error(trial: Trial, program: Path, *flags: str) -> None:
    """A fast preview counts only if it still checks types."""
    program.write_text(program.read_text() + 'const mistyped: number = "";\n')
    try:
        trial.run(*PREVIEW, *flags)
    except Failed as failure:
        if "TS2322" not in str(failure):
            raise
    else:
        raise Failed("a type error did not stop the preview")


def link_node_modules(trial: Trial) -> None:
    installed = trial.settings.cache / "-".join(NODE_PACKAGES).replace("/", "-")
    if not installed.exists():
        staging = trial.scratch / "npm"
        flags = ["--prefix", str(staging), "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(
            [require("npm"), "install", *flags, *NODE_PACKAGES], check=True, stdout=subprocess.DEVNULL
        )
        shutil.move(staging, installed)
    (trial.folder / "node_modules").symlink_to(installed / "node_modules")


@case("latency", [100], {"plumb": None, "pulumi": 100})
def latency(trial: Trial) -> None:
    """The Python stack on a provider that takes 200 ms for each change."""
    trial.environment["BENCH_LATENCY_MS"] = "200"
    prepare(trial)
    # The tools' default limits differ, and one below a layer's width would be all that is measured.
    unlimited = ("--parallel", str(trial.size))
    for step in ("create", "destroy"):
        trial.time(step, *command(trial, step), *unlimited)["critical path s"] = 0.2 * LAYERS


@case("s3", [100], {"plumb": None, "pulumi": 100}, by_default=False)
def s3(trial: Trial) -> None:
    """The Python stack with its state on S3, 30 ms away. Needs `moto_server`."""
    with distant_moto(0.03) as relay:
        options = f"endpoint=http://{LOOPBACK}:{relay.server_port}&s3ForcePathStyle=true&region=us-east-1"
        trial.environment["PULUMI_BACKEND_URL"] = f"s3://state?{options}"
        prepare(trial)
        for step in ("create", "no-change up"):
            relay.writes.clear()
            notes = trial.time(step, *command(trial, step))
            notes |= {"writes": len(relay.writes), "MB written": sum(relay.writes) / 1e6}


@case("target", [1000])
def target(trial: Trial) -> None:
    """`--target` on one resource of the Python stack."""
    prepare(trial)
    trial.run(*UP)
    one = ("--target", f"urn:pulumi:dev::bench::bench:index:Thing::thing-{trial.size - 1}")
    for step in ("preview", "refresh", "destroy"):
        trial.time(step, *command(trial, step), *one)


def shape(name: str, sizes: list[int], description: str) -> None:
    def work(trial: Trial) -> None:
        trial.environment["BENCH_SHAPE"] = name
        trial.copy_program("python")
        live(trial, MAIN_STEPS)

    work.__doc__ = description
    case(name, sizes, {"plumb": None, "pulumi": 0}, by_default=False)(work)


# The Python SDK looks for cycles recursively, and fails on a chain of 1,000.
shape("chain", [90, 900], "Python: each resource depends on the one before.")
shape("fan-out", [500, 5000], "Python: all resources depend on one.")
shape("fan-in", [500, 5000], "Python: one resource depends on all.")
shape("nested", [5, 50], "Python: components nested this deep, with twenty resources in each.")
shape("secrets", [500, 5000], "Python: each resource has a secret of its own.")
shape("large-property", [2, 20], "Python: one property of this many megabytes.")

"""A TypeScript program whose dependencies have 2,900 files of declarations."""

import os
import runpy
import shutil
from pathlib import Path

from ..lifecycle import PREVIEW, UP
from ..trial import Trial, case
from .programs import expect_type_error


@case("eks", [58], {"plumb": None, "plumb-stock-sdk": None}, by_default=False)
def eks(trial: Trial) -> None:
    """A cluster from `@pulumi/eks`, on stand-in providers. Needs `--input eks=FOLDER`."""
    # The folder's script installs the packages and the stand-ins, and serves the cluster's health check.
    world = runpy.run_path(str(trial.input("eks") / "run"))["World"](trial.scratch / "world", trial.binary)
    trial.environment |= {name: value for name, value in world.env.items() if os.environ.get(name) != value}
    try:
        time_previews(trial, world.project)
    finally:
        world.api.shutdown()


def time_previews(trial: Trial, project: Path) -> None:
    there = ("--cwd", str(project))
    trial.run("stack", "init", "dev", *there)
    trial.run("config", "set", "aws:region", "us-west-2", *there)
    trial.run(*UP, *there)
    for cache in (Path(trial.environment[name]) for name in ("PLUMB_CACHE_DIR", "TMPDIR")):
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir()
    trial.time("preview, no caches", *PREVIEW, *there)
    program = project / "index.ts"
    original = program.read_text()
    for size in ("small", "medium", "large"):
        program.write_text(original.replace("t2.small", f"t3.{size}"))
        trial.time("preview after an edit", *PREVIEW, *there)
        trial.time("preview, unchanged", *PREVIEW, *there)
    expect_type_error(trial, program, *there)

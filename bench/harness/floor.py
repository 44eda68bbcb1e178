"""Runs a program against the monitor that does nothing, started with the launchers that plumb uses."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .trial import REPOSITORY, Trial, require

LAUNCHERS = REPOSITORY / "crates/plumb-pulumi/launchers"
# The same as plumb's default.
PARALLEL = max(4 * len(os.sched_getaffinity(0)), 16)


def python(trial: Trial) -> None:
    with idle_monitor(trial) as address:
        settings = {"monitor": address, "engine": address, "project": "bench", "stack": "dev"}
        launch = {"entry": ".", "debug": False, "shortcuts": True}
        trial.environment["PLUMB_LAUNCH"] = json.dumps(
            launch | {"settings": settings | {"parallel": PARALLEL, "dry_run": False}}
        )
        time(trial, require("python3"), "-u", str(LAUNCHERS / "run_program.py"))


def node(trial: Trial) -> None:
    cache = trial.scratch / "cache"
    cache.mkdir()
    trial.environment |= {
        "PLUMB_LAUNCH": json.dumps({"cache": str(cache), "debug": False, "nodeOptions": None}),
        "NODE_OPTIONS": f"--require {json.dumps(str(LAUNCHERS / 'preload.js'))}",
        "PULUMI_NODEJS_TYPESCRIPT": "true",
    }
    with idle_monitor(trial) as address:
        flags = [f"--monitor={address}", f"--engine={address}", f"--parallel={PARALLEL}"]
        names = ["--project=bench", "--stack=dev", f"--pwd={trial.folder}"]
        time(trial, require("node"), "node_modules/@pulumi/pulumi/cmd/run", *flags, *names, ".")


def time(trial: Trial, program: str, *arguments: str) -> None:
    """The program does the same work in each of these steps, so one run stands for all three."""
    with trial.warming_up():
        trial.run(*arguments, program=program)
    cost = trial.run(*arguments, program=program)
    for step in ("create", "preview", "no-change up"):
        trial.record(step, cost)


@contextmanager
def idle_monitor(trial: Trial) -> Iterator[str]:
    with subprocess.Popen([trial.built("idle-monitor")], stdout=subprocess.PIPE, text=True) as monitor:
        assert monitor.stdout
        try:
            yield f"127.0.0.1:{monitor.stdout.readline().strip()}"
        finally:
            monitor.kill()

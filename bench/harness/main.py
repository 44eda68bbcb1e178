"""Runs plumb beside its peers, and prints what each step costs.

Build first:  cargo build --release
Examples:     bench/run
              bench/run python:10,1000 hcl:3000 --slow --json results.json --plot scaling.svg
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from . import cases  # noqa: F401
from .measure import Failed
from .plot import plot
from .results import HEADER, Results, medians, table
from .trial import CASES, REPOSITORY, Case, Sample, Settings, Trial

# A trial is repeated only while its rounds have taken less than this many seconds.
PATIENCE = 20


def main() -> None:
    arguments = parse_arguments()
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "plumb-bench"
    cache.mkdir(parents=True, exist_ok=True)
    inputs = {
        name: Path(path).resolve() for name, _, path in (text.partition("=") for text in arguments.input)
    }
    settings = Settings(
        arguments.plumb.resolve(),
        arguments.pulumi,
        arguments.tofu,
        inputs,
        arguments.skip,
        arguments.limit,
        cache,
    )
    results = Results.load(arguments.json) if arguments.json and arguments.json.exists() else Results({}, [])
    setup = describe(settings)
    for name, text in setup.items():
        if (earlier := results.setup.get(name, text)) != text:
            sys.exit(f"error: `{arguments.json}` is for {name} {earlier}, not {text}; give --json a new file")
    results.setup |= setup
    print(*(f"{name}: {text}" for name, text in results.setup.items()), "", HEADER, sep="\n", flush=True)
    failures = 0
    for case, size in selected(arguments):
        samples: list[Sample] = []
        for tool in tools(case, size, arguments):
            try:
                repeat(settings, case, size, tool, arguments, samples)
            except Failed as failure:
                print(f"error: {case.name}:{size} with {tool}: {failure}", file=sys.stderr)
                failures += 1
        print(table(medians(samples)), flush=True)
        results.add(medians(samples))
        if arguments.json:
            results.save(arguments.json)
    if arguments.plot:
        arguments.plot.write_text(plot(results.rows))
    sys.exit(1 if failures else 0)


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(
        f" {'*' if case.by_default else ' '} {case.name}:{','.join(map(str, case.sizes))}\n"
        f"      {case.work.__doc__}"
        for case in CASES.values()
    )
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"cases (* is the default set):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", type=parse_case, metavar="CASE[:SIZE,..]")
    add("--plumb", type=Path, default=REPOSITORY / "target/release/plumb", metavar="PATH")
    add("--pulumi", default="pulumi", metavar="PATH")
    add("--tofu", default="tofu", metavar="PATH")
    add("--tools", type=lambda text: text.split(","), help="run only these, at any size, such as plumb,floor")
    add("--slow", action="store_true", help="also run the peers at sizes that take them minutes")
    add("--skip", action="append", default=[], metavar="STEP", help="leave out a step, such as destroy")
    add("--rounds", type=int, default=3, help="repeat a quick case this often, and keep each step's median")
    add("--limit", type=float, default=900, metavar="SECONDS", help="give up on a command after this long")
    add(
        "--input", action="append", default=[], metavar="NAME=PATH", help="a file or folder that a case needs"
    )
    add("--json", type=Path, metavar="FILE", help="add the results to this file")
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw time against size as SVG, with what --json held before",
    )
    add("--keep", action="store_true", help="leave each trial's folder, for profiling")
    return parser.parse_args()


def parse_case(text: str) -> tuple[Case, list[int]]:
    name, _, sizes = text.partition(":")
    if name not in CASES:
        raise argparse.ArgumentTypeError(f"there is no case `{name}`; the cases are {', '.join(CASES)}")
    return CASES[name], [int(size) for size in sizes.split(",")] if sizes else [*CASES[name].sizes]


def selected(arguments: argparse.Namespace) -> Iterator[tuple[Case, int]]:
    chosen = arguments.cases or [(case, case.sizes) for case in CASES.values() if case.by_default]
    return ((case, size) for case, sizes in chosen for size in sizes)


def tools(case: Case, size: int, arguments: argparse.Namespace) -> list[str]:
    if arguments.tools:
        return [tool for tool in case.tools if tool in arguments.tools]
    return [
        tool for tool, most in case.tools.items() if most is None or size <= most or (most and arguments.slow)
    ]


def repeat(
    settings: Settings, case: Case, size: int, tool: str, arguments: argparse.Namespace, samples: list[Sample]
) -> None:
    started = time.monotonic()
    for _ in range(arguments.rounds):
        # The system's temporary folder may be in memory, where a sync costs nothing.
        scratch = Path(tempfile.mkdtemp(prefix=f"{case.name}-{size}-{tool}-", dir=settings.cache))
        try:
            case.work(Trial(settings, case.name, size, tool, scratch, samples=samples))
        finally:
            if arguments.keep:
                print(f"kept {scratch}", file=sys.stderr)
            else:
                shutil.rmtree(scratch)
        if time.monotonic() - started > PATIENCE:
            break


def describe(settings: Settings) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    setup = {"hardware": f"{len(os.sched_getaffinity(0))} cores of {processor}, {platform.system()}"}
    programs = {"plumb": str(settings.plumb), "pulumi": settings.pulumi, "tofu": settings.tofu}
    for name, program in programs.items():
        if shutil.which(program):
            environment = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true", "CHECKPOINT_DISABLE": "1"}
            said = subprocess.run(
                [program, "version"], capture_output=True, text=True, env=environment
            ).stdout
            setup[name] = said.partition("\n")[0]
    return setup

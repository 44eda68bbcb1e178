"""What a case is, and what it is given to work with."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .measure import Cost, Failed, measure

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Settings:
    plumb: Path
    """The other binaries of its build are looked for beside it."""
    pulumi: str
    tofu: str
    inputs: Mapping[str, Path]
    """Files from elsewhere that some cases need, by name."""
    skipped_steps: Sequence[str]
    limit: float
    cache: Path


@dataclass(frozen=True)
class Sample:
    case: str
    size: int
    step: str
    tool: str
    cost: Cost
    notes: dict[str, float]


@dataclass
class Trial:
    """One tool's turn at one case, in a fresh folder with a backend and a home of its own."""

    settings: Settings
    case: str
    size: int
    tool: str
    """`plumb`, `pulumi`, `tofu` or `floor`, or a variant such as `pulumi-no-checkpoints`."""
    scratch: Path
    environment: dict[str, str] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.folder.mkdir()
        self.backend.mkdir()
        self.environment |= os.environ | {
            "PATH": os.pathsep.join([str(self.settings.plumb.parent), os.environ["PATH"]]),
            "PULUMI_BACKEND_URL": f"file://{self.backend}",
            "PULUMI_HOME": str(self.scratch / "home"),
            "PULUMI_CONFIG_PASSPHRASE": "bench",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PLUMB_CACHE_DIR": str(self.scratch / "cache"),
            "CHECKPOINT_DISABLE": "1",
            "AWS_ACCESS_KEY_ID": "bench",
            "AWS_SECRET_ACCESS_KEY": "bench",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "BENCH_SIZE": str(self.size),
            **VARIANTS.get(self.tool, {}),
        }
        if self.tool.startswith("pulumi"):
            self.prefer_bundled_plugins()
        elif self.tool == "plumb-stock-sdk":
            self.keep_ts_node_cache()

    def prefer_bundled_plugins(self) -> None:
        """`pulumi` would take a language host on PATH, which may be another version's, before its own."""
        links = self.scratch / "bin"
        links.mkdir()
        for plugin in Path(self.binary).resolve().parent.glob("pulumi-*"):
            (links / plugin.name).symlink_to(plugin)
        self.environment["PATH"] = os.pathsep.join([str(links), self.environment["PATH"]])

    def keep_ts_node_cache(self) -> None:
        """plumb switches that cache off, since it loses type errors. Under `pulumi` it is on."""
        script = self.scratch / "cache.js"
        script.write_text("delete process.env.TS_NODE_CACHE;\n")
        self.environment["NODE_OPTIONS"] = f"--require {json.dumps(str(script))}"

    @property
    def folder(self) -> Path:
        return self.scratch / "project"

    @property
    def backend(self) -> Path:
        return self.scratch / "backend"

    @property
    def binary(self) -> str:
        paths = {
            "plumb": str(self.settings.plumb),
            "pulumi": self.settings.pulumi,
            "tofu": self.settings.tofu,
        }
        return require(paths[self.tool.partition("-")[0]])

    def built(self, name: str) -> str:
        """Another binary of plumb's build."""
        return require(self.settings.plumb.parent / name)

    def input(self, name: str) -> Path:
        if name not in self.settings.inputs:
            raise Failed(f"it needs `--input {name}=PATH`")
        return self.settings.inputs[name]

    def copy_program(self, name: str) -> None:
        shutil.copytree(REPOSITORY / "bench/programs" / name, self.folder, dirs_exist_ok=True)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """Shrinks the program, for a run that only fills caches."""
        self.environment["BENCH_SIZE"] = "1"
        yield
        self.environment["BENCH_SIZE"] = str(self.size)

    def run(self, *arguments: str, program: str | None = None) -> Cost:
        """Runs the tool, or another program, and records nothing."""
        return measure(
            [program or self.binary, *arguments], self.folder, self.environment, self.settings.limit
        )

    def time(self, step: str, *arguments: str, program: str | None = None) -> dict[str, float]:
        """Runs the tool as one row of the results. Figures put in the returned notes are shown with it."""
        if step in self.settings.skipped_steps:
            return {}
        return self.record(step, self.run(*arguments, program=program))

    def record(self, step: str, cost: Cost) -> dict[str, float]:
        self.samples.append(Sample(self.case, self.size, step, self.tool, cost, {}))
        return self.samples[-1].notes


VARIANTS = {
    "pulumi-no-checkpoints": {"PULUMI_SKIP_CHECKPOINTS": "true"},
    "plumb-stock-sdk": {"PLUMB_NO_SDK_SHORTCUTS": "1"},
}


def require(program: str | Path) -> str:
    found = shutil.which(program)
    if found is None:
        raise Failed(f"`{program}` was not found")
    return os.path.abspath(found)


Work = Callable[[Trial], None]


@dataclass(frozen=True)
class Case:
    name: str
    work: Work
    sizes: Sequence[int]
    tools: Mapping[str, int | None]
    """Each tool, with the largest size that it runs at unless asked for by name."""
    by_default: bool


CASES: dict[str, Case] = {}


def case(
    name: str, sizes: Sequence[int], tools: Mapping[str, int | None] | None = None, by_default: bool = True
) -> Callable[[Work], Work]:
    """Registers a case. Its function is called for each size and tool, and its docstring describes it."""

    def register(work: Work) -> Work:
        CASES[name] = Case(name, work, sizes, tools or {"plumb": None}, by_default)
        return work

    return register

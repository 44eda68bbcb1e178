"""Samples reduced to rows, and rows as a table and as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from .measure import Cost
from .trial import Sample

HEADER = """\
| case             | step                  | tool                  |  wall s |   CPU s | engine CPU s | engine MB | wall / plumb's | notes |
|------------------|-----------------------|-----------------------|--------:|--------:|-------------:|----------:|---------------:|-------|"""  # noqa: E501


@dataclass
class Results:
    setup: dict[str, str]
    """The hardware and the tools' versions."""
    rows: list[Sample]

    def save(self, path: Path) -> None:
        rows = ",\n".join(json.dumps(asdict(row)) for row in self.rows)
        head = json.dumps({"setup": self.setup}, indent=1).removesuffix("\n}")
        path.write_text(f'{head},\n "rows": [\n{rows}\n]}}\n')

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        rows = [Sample(**row | {"cost": Cost(**row["cost"])}) for row in saved["rows"]]
        return cls(saved["setup"], rows)

    def add(self, rows: Iterable[Sample]) -> None:
        """A new row takes the place of an old one that measured the same thing."""
        self.rows = list({key(row): row for row in [*self.rows, *rows]}.values())


def key(sample: Sample) -> tuple[str, int, str, str]:
    return sample.case, sample.size, sample.step, sample.tool


def medians(samples: Iterable[Sample]) -> list[Sample]:
    """For each thing measured, the sample with the middle wall time. Of two, the faster counts: only
    slow tools stop at two rounds, and the slower would count against them."""
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(key(sample), []).append(sample)
    ordered = (sorted(group, key=lambda sample: sample.cost.wall) for group in groups.values())
    return [group[(len(group) - 1) // 2] for group in ordered]


def table(rows: Sequence[Sample]) -> str:
    steps: dict[object, list[Sample]] = {}
    for row in rows:
        steps.setdefault(key(row)[:3], []).append(row)
    return "\n".join(line(row, group) for group in steps.values() for row in group)


def line(row: Sample, same_step: Sequence[Sample]) -> str:
    plumb = next((other for other in same_step if other.tool == "plumb"), row)
    ratio = "" if plumb is row else f"{row.cost.wall / plumb.cost.wall:.2f}x"
    cost = row.cost
    # The floor has no engine, and what is timed inside a process has only wall time.
    cpu = f"{cost.cpu:.2f}" if cost.cpu else ""
    has_engine = cost.cpu and row.tool != "floor"
    engine_cpu, memory = (
        (f"{cost.engine_cpu:.2f}", f"{cost.engine_megabytes:.0f}") if has_engine else ("", "")
    )
    notes = ", ".join(f"{value:.4g} {name}" for name, value in row.notes.items())
    return (
        f"| {f'{row.case}:{row.size}':16} | {row.step:21} | {row.tool:21} | {cost.wall:7.3f} | {cpu:>7} "
        f"| {engine_cpu:>12} | {memory:>9} | {ratio:>14} | {notes} |"
    )

"""Time against stack size, on logarithmic axes, as SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .trial import Sample

CASES = {"python": "Python", "hcl": "HCL"}
STEPS = ("create", "preview", "destroy")
COLOURS = {"plumb": "#0b7a55", "pulumi": "#8a3391", "pulumi-no-checkpoints": "#c58bd0", "tofu": "#c27c00"}
WIDTH, HEIGHT, LEFT, TOP, GAP = 220, 170, 56, 64, 76


@dataclass(frozen=True)
class Axis:
    """From one power of ten to another."""

    low: int
    high: int

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        low = math.floor(math.log10(min(values)))
        return cls(low, max(math.ceil(math.log10(max(values))), low + 1))

    def share(self, value: float) -> float:
        return (math.log10(value) - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1)]


def plot(rows: Sequence[Sample]) -> str:
    rows = [row for row in rows if row.case in CASES and row.step in STEPS and row.tool in COLOURS]
    cases = [case for case in CASES if any(row.case == case for row in rows)]
    parts = [*legend([tool for tool in COLOURS if any(row.tool == tool for row in rows)])]
    for down, case in enumerate(cases):
        own = [row for row in rows if row.case == case]
        sizes, seconds = Axis.around([row.size for row in own]), Axis.around([row.cost.wall for row in own])
        for across, step in enumerate(STEPS):
            corner = f"{LEFT + across * (WIDTH + GAP)} {TOP + down * (HEIGHT + GAP)}"
            parts += [
                f'<g transform="translate({corner})">',
                *frame(f"{CASES[case]}: {step}", sizes, seconds),
            ]
            parts += [*curves([row for row in own if row.step == step], sizes, seconds), "</g>"]
    width, height = LEFT + len(STEPS) * (WIDTH + GAP) - GAP // 2, TOP + len(cases) * (HEIGHT + GAP) - GAP // 3
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        'font-size="11" fill="#333"><title>Wall time against the number of resources</title>'
        '<rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def legend(tools: Sequence[str]) -> Iterator[str]:
    left = LEFT
    for tool in tools:
        yield f'<circle cx="{left}" cy="18" r="5" fill="{COLOURS[tool]}"/>'
        yield f'<text x="{left + 10}" y="22" font-size="13">{tool}</text>'
        left += 40 + 7 * len(tool)


def frame(title: str, sizes: Axis, seconds: Axis) -> Iterator[str]:
    yield f'<text y="-10" font-size="13" font-weight="bold">{title}</text>'
    for size in sizes.ticks():
        x = sizes.share(size) * WIDTH
        yield f'<path d="M{x:.1f} 0V{HEIGHT}" stroke="#e3e3e3"/>'
        yield f'<text x="{x:.1f}" y="{HEIGHT + 15}" text-anchor="middle">{size:,.0f}</text>'
    for time in seconds.ticks():
        y = (1 - seconds.share(time)) * HEIGHT
        yield f'<path d="M0 {y:.1f}H{WIDTH}" stroke="#e3e3e3"/>'
        yield f'<text x="-6" y="{y + 4:.1f}" text-anchor="end">{time:g} s</text>'
    yield f'<text x="{WIDTH / 2}" y="{HEIGHT + 30}" text-anchor="middle" fill="#666">resources</text>'


def curves(rows: Sequence[Sample], sizes: Axis, seconds: Axis) -> Iterator[str]:
    for tool, colour in COLOURS.items():
        own = sorted((row.size, row.cost.wall) for row in rows if row.tool == tool)
        points = [(sizes.share(size) * WIDTH, (1 - seconds.share(wall)) * HEIGHT) for size, wall in own]
        if points:
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
            yield from (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points)
